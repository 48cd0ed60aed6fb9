// One visit in full, and the way to erase its person.

import { $, ask } from "./dom.js";
import { doubt, drawSubject, place, span } from "./visit.js";

const CAUSES = {
  gone: "Left the view", corrected: "The name was withdrawn", offline: "The camera went offline",
  ended: "The source ended", model: "The model changed", lost: "Contact was lost",
  scenery: "It never moved, and is taken for a picture",
};
const dialog = $("#details");

export function showDetails(visit) {
  drawSubject(dialog, visit, $("h3", dialog));
  const facts = {
    Camera: place(visit),
    [visit.live ? "Arrived" : "Replayed"]: new Date(visit.started * 1000).toLocaleString(),
    Stayed: visit.cause ? span(visit.duration) : "Still in view",
    Ended: CAUSES[visit.cause] ?? visit.cause,
    "Unsure because": doubt(visit),
    "Match score": visit.score?.toFixed(2),
    Corrected: visit.corrected && "It first had a wrong name",
  };
  const cell = (tag, textContent) => Object.assign(document.createElement(tag), { textContent });
  $("dl", dialog).replaceChildren(
    ...Object.entries(facts).flatMap(([term, fact]) => (fact ? [cell("dt", term), cell("dd", fact)] : [])),
  );
  $("#erase").hidden = !visit.name;
  $("#erase").onclick = () => erase(visit.name);
  dialog.showModal();
}

async function erase(name) {
  if (!confirm(`Erase every visit and snapshot of ${name}? This cannot be undone.`)) return;
  $("#erase").disabled = true;
  try {
    const request = { method: "POST", headers: { "X-Edgeface": "1" }, body: JSON.stringify({ name }), signal: null };
    await ask("erase", {}, request);
    dialog.close();
    document.dispatchEvent(new Event("erased"));
  } catch (error) {
    alert(`The erasure did not finish: ${error.message}`);
  }
  $("#erase").disabled = false;
}
