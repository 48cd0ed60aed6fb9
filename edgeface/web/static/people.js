// The People view: everyone who is enrolled.

import { $, fill, latestOnly, setText } from "./dom.js";
import { addPhotos, drawPortrait, sighting } from "./person.js";
import { here, link, remember } from "./place.js";
import { get } from "./server.js";
import { counted } from "./words.js";

const PAGE = 48;
const MOST_CARDS = 2000;
const newest = latestOnly();
const search = $("#find-person");
const limit = () => Math.min(parseInt(here().rows) || PAGE, MOST_CARDS);

export function enter() {
  search.value = here().text ?? "";
}

export async function refresh() {
  const found = await newest(get("people", { text: here().text, limit: limit() })).catch((error) => {
    if ($("#people").dataset.text !== search.value) $("#people").replaceChildren();
    $("#people").dataset.empty = "The people could not be loaded.";
    throw error;
  });
  if (!found) return;
  setText($("#people-count"), counted(found.total, "person", "people"));
  $("#people").dataset.text = search.value;
  $("#people").dataset.empty = search.value ? "Nobody has such a name." : "Nobody is enrolled yet. Add a person, or open a visit and say who it is.";
  fill($("#people"), "#card", found.people, (person) => person.name, (card, person) => {
    drawPortrait(card, person);
    setText($(".seen", card), sighting(person));
    setText($(".count", card), counted(person.views, "view"));
    $("a", card).href = link({ view: "person", name: person.name });
  });
  $("#more-people").hidden = found.people.length >= Math.min(found.total, MOST_CARDS);
}

function browse(settings) {
  remember(settings);
  document.dispatchEvent(new Event("changed"));
}

search.oninput = () => browse({ text: search.value, rows: "" });
$("#more-people").onclick = () => browse({ rows: limit() + PAGE });
$("#add-person").onclick = () => addPhotos();
