// The history view. Its rows hold their places and stay true, and new visits are only offered.

import { $, fill, setText } from "./dom.js";
import { complain } from "./notice.js";
import { here, remember } from "./place.js";
import { drawFullRow } from "./rows.js";
import { download, get, rowsOf } from "./server.js";
import { counted, dayEnd, dayStart } from "./words.js";

const PAGE = 50;
// The most that the dashboard sends at once.
const MOST_ROWS = 2000;
const FIELDS = ["text", "person", "camera", "state", "since", "until"];
const form = $("#filters");

// Each search has a list of its own, so that no late answer to another can land in it. A deleted
// visit keeps its place as null, to which undoing returns it.
let list;

function filters() {
  const { text, person, camera, state, stranger, since, until } = here();
  return { text, person, camera, state, stranger, since: dayStart(since), until: dayEnd(until) };
}

export function enter() {
  const settings = here();
  for (const name of ["person", "camera"]) offerChoices(name, []);
  for (const name of FIELDS) form.elements[name].value = settings[name] ?? "";
  begin();
}

function begin() {
  list = { filters: filters(), rows: new Map(), loaded: false };
  $("#one-stranger").hidden = !list.filters.stranger;
}

export async function refresh() {
  const own = list;
  try {
    await (own.loaded ? update(own) : load(own));
  } catch (error) {
    // The rows of an earlier search must not pass for this one's.
    if (own === list && !own.loaded) draw("These visits could not be loaded.");
    throw error;
  }
  const { people, cameras } = await get("choices");
  offerChoices("person", people);
  offerChoices("camera", cameras);
}

/** Read as far as the URL says that the reader had got, and go back there. */
async function load(own) {
  const { rows, at } = here();
  const reached = parseFloat(at);
  const first = await get("visits", { ...own.filters, limit: Math.min(Math.max(PAGE, parseInt(rows) || 0), MOST_ROWS) });
  if (own.loaded) return;
  append(own, first);
  own.loaded = true;
  while (own === list && own.more && parseFloat(own.end) > reached && own.rows.size < MOST_ROWS) await loadOlder(own, 5 * PAGE);
  if (own !== list) return;
  draw();
  const index = [...own.rows.values()].findIndex((visit) => visit.last_seen <= reached);
  $("#visits").children[index]?.scrollIntoView();
}

async function loadOlder(own, limit) {
  append(own, await get("visits", { ...own.filters, limit, before: own.end }));
}

function append(own, { visits, more }) {
  for (const visit of visits) own.rows.set(visit.id, visit);
  Object.assign(own, { more, end: visits.at(-1)?.place ?? own.end });
}

async function update(own) {
  const ids = [...own.rows.keys()];
  const [newest, current] = await Promise.all([get("visits", own.filters), rowsOf(ids)]);
  if (own !== list) return;
  for (const id of ids) own.rows.set(id, null);
  for (const visit of current) own.rows.set(visit.id, visit);
  if (!current.length) append(own, newest);
  const isNew = (visit) => !own.rows.has(visit.id) && !(own.more && visit.last_seen <= parseFloat(own.end));
  own.waiting = newest.visits.filter(isNew).length;
  draw();
}

function draw(empty = "No visits match.") {
  $("#visits").dataset.empty = empty;
  fill($("#visits"), "#visit", [...list.rows.values()].filter(Boolean), (visit) => visit.id, drawFullRow);
  $("#more").hidden = !list.more;
  $("#newer").hidden = !list.waiting;
  if (list.waiting) setText($("#newer"), `Show ${list.waiting < PAGE ? counted(list.waiting, "new visit") : "new visits"}`);
}

/** What is chosen stays a choice, even once it has no visit left. */
function offerChoices(name, values) {
  const [select, chosen] = [form.elements[name], here()[name] ?? ""];
  const all = chosen && !values.includes(chosen) ? [chosen, ...values] : values;
  if (select.dataset.all === all.join("\n") || (select === document.activeElement && select.length > 2)) return;
  select.dataset.all = all.join("\n");
  const words = (value) => (name === "camera" ? value.split("/").reverse().join(" · ") : value);
  select.replaceChildren(select.options[0], ...all.map((value) => new Option(words(value), value)));
  select.value = chosen;
}

function search(settings) {
  remember({ ...settings, rows: "", at: "" });
  begin();
  document.dispatchEvent(new Event("changed"));
}

form.oninput = () => search(Object.fromEntries(new FormData(form)));
form.onsubmit = (event) => event.preventDefault();
$("#one-stranger button").onclick = () => search({ stranger: "" });
$("#newer").onclick = () => {
  search({});
  scrollTo(0, 0);
};
$("#export").onclick = async () => {
  $("#export").ariaBusy = "true";
  await download("visits.csv", filters(), "visits.csv").catch(complain);
  $("#export").ariaBusy = "false";
};
$("#more").onclick = () => {
  const own = list;
  // In turn, so that each click brings a page of its own.
  own.paging = Promise.resolve(own.paging).then(() => loadOlder(own, PAGE)).then(() => {
    if (own !== list) return;
    remember({ rows: own.rows.size });
    draw();
  }, complain);
};

let noting;
addEventListener("scroll", () => {
  clearTimeout(noting);
  noting = setTimeout(() => {
    if (here().view !== "history" || !list?.loaded) return;
    const top = parseFloat(getComputedStyle(document.documentElement).scrollPaddingTop);
    const rows = [...$("#visits").children];
    const index = rows.findIndex((row) => row.getBoundingClientRect().bottom > top + 1);
    remember({ at: index > 0 ? list.rows.get(rows[index].dataset.key)?.place : "" });
  }, 150);
});
