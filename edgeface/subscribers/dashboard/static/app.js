// Chooses the view, and keeps it current.

import { showPreviews } from "./cameras.js";
import { $, ask, pause, setText, setTone } from "./dom.js";
import { refreshHistory } from "./history.js";
import { drawLive, refreshRecent } from "./live.js";

// Devices send boxes ten times a second at most; half of that looks smooth with their easing.
const LIVE_MS = 200;
// For a page that shows no boxes, and for the lists, which cost a query.
const SLOW_MS = 1000;
// An erasure from the command line raises no revision, so the lists are also read this often.
const STALE_LIST_MS = 10000;

let view;
let revision;
let listed = {};

function route() {
  view = location.hash === "#history" ? "history" : "live";
  for (const name of ["live", "history"]) {
    $(`#${name}-view`).hidden = name !== view;
    $(`nav [href="#${name}"]`).ariaCurrent = String(name === view);
  }
  listed = {};
  refreshLists();
}

async function refreshLists() {
  if (document.hidden || (listed.revision === revision && Date.now() - listed.at < STALE_LIST_MS)) return;
  listed = { revision, at: Date.now() };
  await (view === "live" ? refreshRecent() : refreshHistory()).catch(() => { listed = {}; });
}

function drawLink(site) {
  document.body.classList.toggle("stale", !site);
  setTone($("#link"), site ? "good" : "bad");
  setText($("#link"), site ? "Connected" : "Disconnected");
  const problem = site
    ? site.problem && `Visits are not being saved: ${site.problem}`
    : "The dashboard does not answer, so this page is out of date. Trying again…";
  $("#problem").hidden = !problem;
  setText($("#problem"), problem ?? "");
}

async function followSite() {
  for (;;) {
    const site = await ask("live").then((answer) => answer.json()).catch(() => null);
    drawLink(site);
    if (site) {
      revision = site.revision;
      drawLive(site);
      const days = site.retention_days;
      setText($("#retention"), days ? `Visits are kept for ${days} day${days === 1 ? "" : "s"}.` : "All visits are kept.");
    }
    await pause(site && view === "live" && !document.hidden ? LIVE_MS : SLOW_MS);
  }
}

async function followLists() {
  for (;;) {
    await pause(SLOW_MS);
    await refreshLists();
  }
}

addEventListener("hashchange", route);
route();
followSite();
followLists();
showPreviews();
