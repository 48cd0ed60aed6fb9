// The message at the foot of the page: what was just done, with its undoing.

import { $, setText, setTone } from "./dom.js";
import { withStorage } from "./secret.js";
import { change } from "./server.js";

// A message with nothing to read or undo soon goes, and any other when it is too late to undo.
const [PLAIN_MS, LASTING_MS] = [6000, 600000];
const KEPT = "edgeface-undo";
const notice = $("#notice");
let timer;

/** A change that can be undone is told again after a reload of this tab, until its time is up. */
export function tell(text, { notes = [], undo = null, tone = "plain", until = Date.now() + LASTING_MS } = {}) {
  keep(undo && { text, notes, undo, until });
  setTone(notice, tone);
  setText($("b", notice), text);
  setText($("small", notice), notes.join("\n"));
  $("#undo").hidden = !undo;
  $("#undo").onclick = () => {
    $("#undo").hidden = true;
    change("undo", { token: undo }).then(() => tell("Undone."), (error) => {
      // It may work once the disk has room, or the dashboard answers again.
      tell(error.message, { tone: "bad", undo: error.status === 400 ? null : undo, until });
    });
  };
  notice.hidden = false;
  clearTimeout(timer);
  timer = setTimeout(dismiss, undo || notes.length || tone !== "plain" ? until - Date.now() : PLAIN_MS);
}

export const complain = (error) => tell(error.message, { tone: "bad" });

function keep(told) {
  withStorage((storage) => (told ? storage.setItem(KEPT, JSON.stringify(told)) : storage.removeItem(KEPT)), "sessionStorage");
}

function dismiss() {
  keep(null);
  notice.hidden = true;
}

$(".close", notice).onclick = dismiss;
const kept = withStorage((storage) => JSON.parse(storage.getItem(KEPT)), "sessionStorage");
if (kept?.until > Date.now()) tell(kept.text, kept);
