// How a visit is put into words and pictures, wherever it is shown.

import { $, setPicture, setText, setTone } from "./dom.js";
import { address } from "./server.js";
import { initials, moment } from "./words.js";

const REASONS = {
  small: "Too far away", dark: "Too dark", blurred: "Blurred", turned: "Turned away", covered: "Face covered",
  unclear: "Hard to make out", ambiguous: "No sure match", rejected: "Name rejected",
  thin: "No match, but someone needs more views",
};

export function title(visit) {
  if (visit.state === "known") return visit.name ?? "Known";
  if (visit.state === "stranger") return "Stranger";
  return visit.reason === "pending" && !visit.cause ? "Checking…" : "Unsure";
}

export function doubt(visit) {
  if (visit.state !== "unsure" || !visit.reason) return "";
  if (visit.reason === "pending") return visit.cause ? "Too brief" : "";
  return REASONS[visit.reason] ?? visit.reason;
}

export const where = (visit) => `${visit.camera} · ${visit.device}`;

export const lastSeen = (visit) => (visit.cause ? moment(visit.started + visit.duration) : "In view");

export function mark(visit) {
  if (visit.state === "known") return initials(title(visit));
  return visit.state === "stranger" ? "!" : "?";
}

export function drawFace(element, visit) {
  setText($(".avatar span", element), mark(visit));
  // The size changes with each better snapshot, and so makes the browser fetch it.
  const source = visit.snapshot_bytes ? address(`snapshots/${visit.id}`, { bytes: visit.snapshot_bytes }) : "";
  setPicture($(".avatar img", element), source, { retry: true });
}

/** Set the colour, the avatar and the name within an element. */
export function drawSubject(element, visit) {
  setTone(element, visit.state);
  setText($(".name", element), title(visit));
  drawFace(element, visit);
}
