// Talking to the dashboard.

import { keepSecret, secretPath } from "./secret.js";

const QUESTION_MS = 15000;

/** What the dashboard last said of the site. */
export const site = { cameras: [], model: null };
let refusal = null;

export function address(path, parameters = {}) {
  const given = Object.entries(parameters).filter(([, value]) => (value ?? "") !== "");
  // The origin is spelt out because fetch refuses a page URL with a password.
  return new URL(`${secretPath()}api/${path}?${new URLSearchParams(given)}`, location.origin + location.pathname).href;
}

function failure(text, status, question) {
  const lines = text.split("\n").map((line) => line.replace(/^the|^this|^no|^a /, (word) => word[0].toUpperCase() + word.slice(1)));
  return Object.assign(new Error(lines.map((line) => line.replace(/([^.?])$/, "$1.")).join("\n")), { status, question });
}

/** An answer can also be cut off after it has begun, as when the page is reloaded. */
function noAnswer() {
  throw failure("The dashboard does not answer");
}

export async function ask(path, parameters, options = {}) {
  // Asking on with a password that has changed would only lock this address out.
  if (refusal) throw refusal;
  const request = { headers: { "X-Edgeface": "1" }, signal: AbortSignal.timeout(QUESTION_MS), ...options };
  const response = await fetch(address(path, parameters), request).catch(noAnswer);
  if (response.status === 401) throw (refusal = failure("The password has changed", 401));
  if (!response.ok) throw failure(await response.text().catch(noAnswer), response.status, JSON.parse(response.headers.get("X-Edgeface-Question")));
  keepSecret();
  return response;
}

export const get = async (path, parameters, options) => (await ask(path, parameters, options)).json().catch(noAnswer);

export const rowsOf = async (visits) =>
  (await get("rows", {}, { method: "POST", body: JSON.stringify({ visits }) })).visits;

/** Change something. It may take as long as it needs, and every list is then read again. */
export async function change(path, given, parameters = {}) {
  const body = given instanceof FormData ? given : JSON.stringify(given);
  try {
    return await get(path, parameters, { method: "POST", body, signal: null });
  } finally {
    // Later, so that the caller can first leave a view that the change has done away with.
    setTimeout(() => document.dispatchEvent(new Event("changed")));
  }
}

/** Save a CSV with the reader's own dates. Fetched first, so that a failure stays on this page. */
export async function download(path, parameters, name) {
  const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  const answer = await ask(path, { ...parameters, zone, offset: -new Date().getTimezoneOffset() }, { signal: null });
  const sheet = await answer.blob().catch(() => {
    throw failure("The export was cut off");
  });
  const link = Object.assign(document.createElement("a"), { href: URL.createObjectURL(sheet), download: name });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60000);
}
