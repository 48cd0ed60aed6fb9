// One visit in full, which follows that visit for as long as it is open.

import { $, fill, latestOnly, setText } from "./dom.js";
import { complain, tell } from "./notice.js";
import { link, remember } from "./place.js";
import { change, rowsOf, site } from "./server.js";
import { openSheet } from "./sheet.js";
import { notThisPerson, thisIs } from "./teach.js";
import { doubt, drawSubject, where } from "./visit.js";
import { counted, span } from "./words.js";

const CAUSES = {
  corrected: "The name was withdrawn", offline: "The camera went offline",
  ended: "The source ended", model: "The person was renamed or removed", lost: "Contact was lost",
  scenery: "It never moved, and is taken for a picture",
};
const dialog = $("#details");
const newest = latestOnly();
let shownId;

export function showDetails(visit) {
  shownId = visit.id;
  remember({ visit: visit.id });
  draw(visit);
  if (!dialog.open) dialog.showModal();
}

/** Open the visit that a URL names, if it still exists. */
export async function showDetailsOf(id) {
  if (!id) return dialog.close();
  const [visit] = await rowsOf([id]).catch(() => []);
  if (visit) showDetails(visit);
}

export async function refreshDetails() {
  if (!dialog.open) return;
  const id = shownId;
  const rows = await newest(rowsOf([id]));
  if (!rows || !dialog.open || id !== shownId) return;
  if (rows.length) draw(rows[0]);
  // One that has only just arrived is not saved yet.
  else if (!site.cameras.some((camera) => camera.faces.some((face) => face.id === id))) dialog.close();
}

function likeness(visit) {
  if (visit.score == null) return {};
  const score = visit.score.toFixed(2);
  if (visit.state === "known") return { Likeness: `${score}, enough for this name` };
  return { "Nearest enrolled face": visit.state === "stranger" ? `${score}, ruled out` : `${score}, not named` };
}

function draw(visit) {
  drawSubject(dialog, visit);
  const date = (unixTime) => new Date(unixTime * 1000).toLocaleString();
  const facts = {
    Camera: where(visit),
    [visit.live ? "Arrived" : "Replayed"]: date(visit.started),
    "Last seen": visit.cause ? date(visit.started + visit.duration) : "Still in view",
    Stayed: span(visit.duration),
    "Ended because": visit.cause !== "gone" && (CAUSES[visit.cause] ?? visit.cause),
    "Unsure because": doubt(visit),
    ...likeness(visit),
    "Named by": visit.taught && visit.name && "A user of this page",
    Corrected: visit.corrected && "It first had a wrong name",
  };
  fill($("dl", dialog), "#fact", Object.entries(facts).filter(([, fact]) => fact), ([term]) => term, (row, [term, fact]) => {
    setText($("dt", row), term);
    setText($("dd", row), fact);
  });
  const teachable = site.model && visit.snapshot_bytes;
  offer("#this-is", teachable, () => thisIs(visit));
  offer("#not-this", teachable && visit.name, () => notThisPerson(visit));
  offer("#delete", true, () => remove(visit));
  offer("#erase", visit.name, () => erase(visit.name));
  offer("#their-visits", visit.name, () => { location.hash = link({ view: "history", person: visit.name }); });
  $("#no-picture").hidden = !site.model || teachable;
}

function offer(button, wanted, act) {
  Object.assign($(button), { hidden: !wanted, onclick: act });
}

async function remove(visit) {
  dialog.close();
  await change("delete", { visit: visit.id }).then((done) => tell("The visit is deleted.", done), complain);
}

function erase(name) {
  openSheet({
    title: `Erase all visits of ${name}?`, action: "Erase the visits", danger: true,
    text: "Their visits and snapshots go for good. They stay enrolled, so their next visit is recorded. " +
      (site.model ? "To remove them altogether, use Forget on the People page." : "To remove them altogether, run edgeface forget on each device."),
    async act() {
      const { erased } = await change("erase", { name });
      dialog.close();
      tell(`Erased ${counted(erased, "visit")}.`);
    },
  });
}

$(".close", dialog).onclick = () => dialog.close();
dialog.onclose = () => dialog.open || remember({ visit: "" });
