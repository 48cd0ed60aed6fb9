// The history view: filters, pages of visits, and the export.

import { showDetails } from "./details.js";
import { $, ask, fill, setText } from "./dom.js";
import { doubt, drawSubject, moment, place, span } from "./visit.js";

const form = $("#filters");
let shown = [];
let pages = 0;
let latestQuestion = 0;

function filters() {
  const { text, state, since, until } = Object.fromEntries(new FormData(form));
  const unix = (day, time) => (day ? Math.max(0, new Date(`${day}T${time}`) / 1000) : "");
  return { text, state, since: unix(since, "00:00"), until: unix(until, "24:00") };
}

async function load(older) {
  const question = ++latestQuestion;
  $("#export").search = new URLSearchParams(filters());
  const before = older ? shown.at(-1).id : "";
  const { visits, more } = await (await ask("visits", { ...filters(), before })).json();
  // A slow answer to an earlier search must not replace a newer one.
  if (question !== latestQuestion) return;
  [shown, pages] = older ? [[...shown, ...visits], pages + 1] : [visits, 1];
  $("#more").hidden = !more;
  fill($("#visits"), "#visit", shown, (visit) => visit.id, drawVisit);
}

function drawVisit(row, visit) {
  drawSubject(row, visit);
  const tags = [doubt(visit), visit.corrected && "Corrected", !visit.live && "Replay"];
  setText($(".tag", row), tags.filter(Boolean).join(" · "));
  setText($(".where", row), place(visit));
  setText($(".when", row), moment(visit.started));
  setText($(".stay", row), visit.cause ? span(visit.duration) : "In view");
  $(".stay", row).classList.toggle("open", !visit.cause);
  row.onclick = () => showDetails(visit);
}

/** Someone who has paged back is reading, so their list is left as it is. */
export async function refreshHistory() {
  if (pages <= 1) await load(false);
}

form.oninput = () => load(false);
form.onsubmit = (event) => event.preventDefault();
$("#more").onclick = () => load(true);
document.addEventListener("erased", () => load(false));
addEventListener("hashchange", () => { pages = 0; });
