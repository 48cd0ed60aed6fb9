// Returning strangers: unnamed visits that show one face.

import { $, fill, setText } from "./dom.js";
import { link } from "./place.js";
import { get, site } from "./server.js";
import { thisIs } from "./teach.js";
import { drawFace, lastSeen, where } from "./visit.js";
import { counted, moment } from "./words.js";

const PAGE = 24;
const MOST_PLACES = 3;
let limit = PAGE;
// Cards keep the order in which they were first shown, so that none moves from under a finger.
let order = new Map();

export function enter() {
  order = new Map();
}

export async function refresh() {
  const { groups, total } = await get("strangers", { limit });
  for (const group of groups) if (!order.has(group.stranger)) order.set(group.stranger, order.size);
  groups.sort((a, b) => order.get(a.stranger) - order.get(b.stranger));
  $("#groups").dataset.empty = site.model?.groups
    ? "Nobody unnamed has been seen twice. This needs devices that run with --snapshots."
    : "This model's encoder cannot tell strangers apart. SFace can.";
  fill($("#groups"), "#group", groups, (group) => group.stranger, drawGroup);
  $("#more-groups").hidden = total <= limit;
}

function drawGroup(card, group) {
  fill($(".faces", card), "#face", group.pictures, (visit) => visit.id, drawFace);
  setText($("h3", card), `Seen ${counted(group.visits, "time")}`);
  setText($(".last", card), lastSeen(group.latest));
  setText($(".first", card), moment(group.first_seen));
  const places = group.places.slice(0, MOST_PLACES).map((place) => `${where(place)} (${place.visits})`);
  if (group.places.length > MOST_PLACES) places.push(`and ${group.places.length - MOST_PLACES} more`);
  setText($(".places", card), places.join("\n"));
  $("a", card).href = link({ view: "history", stranger: group.stranger });
  $("button", card).onclick = () => thisIs(group.pictures[0]);
}

$("#more-groups").onclick = () => {
  limit += PAGE;
  document.dispatchEvent(new Event("changed"));
};
