// Whatever a device sends reaches the page through textContent alone, so it stays text.

export const $ = (selector, root = document) => root.querySelector(selector);

export function setText(element, text) {
  if (element.textContent !== String(text)) element.textContent = text;
}

export function setTone(element, tone) {
  if (element.dataset.tone !== tone) element.dataset.tone = tone;
}

/** Make a parent's children match the items, reusing elements so that pictures and focus stay. */
export function fill(parent, template, items, keyOf, draw) {
  const keys = new Set(items.map(keyOf));
  const kept = new Map();
  for (const child of [...parent.children]) {
    if (keys.has(child.dataset.key)) kept.set(child.dataset.key, child);
    else child.remove();
  }
  let next = parent.firstElementChild;
  for (const item of items) {
    const child = kept.get(keyOf(item)) ?? document.importNode($(template).content.firstElementChild, true);
    if (!child.dataset.key) child.dataset.key = keyOf(item);
    if (child === next) next = next.nextElementSibling;
    else parent.insertBefore(child, next);
    draw(child, item);
  }
}

/** Ask the dashboard. The origin is spelt out because fetch refuses a page URL with a password. */
export async function ask(path, parameters = {}, options = {}) {
  const url = new URL(`api/${path}?${new URLSearchParams(parameters)}`, location.origin + location.pathname);
  const response = await fetch(url, { signal: AbortSignal.timeout(5000), ...options });
  if (!response.ok) throw new Error(await response.text());
  return response;
}

export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
