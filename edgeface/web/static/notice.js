// The message at the foot of the page: what was just done, with its undoing.

import { $, setText, setTone } from "./dom.js";
import { change } from "./server.js";

// A message with nothing to read or undo soon goes, and any other when it is too late to undo.
const [PLAIN_MS, LASTING_MS] = [6000, 600000];
const notice = $("#notice");
let timer;

export function tell(text, { notes = [], undo = null, tone = "plain" } = {}) {
  setTone(notice, tone);
  setText($("b", notice), text);
  setText($("small", notice), notes.join("\n"));
  $("#undo").hidden = !undo;
  $("#undo").onclick = () => {
    $("#undo").hidden = true;
    change("undo", { token: undo }).then(() => tell("Undone."), complain);
  };
  notice.hidden = false;
  clearTimeout(timer);
  timer = setTimeout(dismiss, undo || notes.length || tone !== "plain" ? LASTING_MS : PLAIN_MS);
}

export const complain = (error) => tell(error.message, { tone: "bad" });

function dismiss() {
  notice.hidden = true;
}

$(".close", notice).onclick = dismiss;
