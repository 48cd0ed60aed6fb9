// How a visit is put into words and pictures, wherever it is shown.

import { $, setText, setTone } from "./dom.js";

const REASONS = {
  pending: "Checking", small: "Too far away", dark: "Too dark", blurred: "Blurred",
  turned: "Turned away", covered: "Face covered", unclear: "Hard to make out", ambiguous: "No clear match",
};
const CLOCK = new Intl.DateTimeFormat([], { timeStyle: "short" });
const CALENDAR = new Intl.DateTimeFormat([], { month: "short", day: "numeric" });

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

export const place = (visit) => `${visit.camera} · ${visit.device}`;

export function span(seconds) {
  const s = Math.round(seconds);
  if (s < 60) return `${s} s`;
  if (s < 3600) return `${Math.floor(s / 60)} min`;
  return `${Math.floor(s / 3600)} h ${Math.floor((s % 3600) / 60)} min`;
}

export function moment(unixTime) {
  const date = new Date(unixTime * 1000);
  const isToday = date.toDateString() === new Date().toDateString();
  return isToday ? CLOCK.format(date) : `${CALENDAR.format(date)}, ${CLOCK.format(date)}`;
}

function initials(visit) {
  if (visit.state !== "known") return visit.state === "stranger" ? "!" : "?";
  return (title(visit).match(/(?<=^|\s)[\p{L}\p{N}]/gu) ?? ["•"]).slice(0, 2).join("").toUpperCase();
}

/** Set the colour, the avatar and the name within an element. */
export function drawSubject(element, visit, name = $(".name", element)) {
  setTone(element, visit.state);
  setText(name, title(visit));
  setText($(".avatar span", element), initials(visit));
  const picture = $(".avatar img", element);
  // The size changes with each better snapshot, and so makes the browser fetch it.
  const source = visit.snapshot_bytes ? `api/snapshots/${visit.id}?${visit.snapshot_bytes}` : "";
  if (picture.dataset.source === source) return;
  picture.dataset.source = source;
  picture.hidden = !source;
  picture.onerror = () => { picture.hidden = true; delete picture.dataset.source; };
  if (source) picture.src = source;
  else picture.removeAttribute("src");
}
