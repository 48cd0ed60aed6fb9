// Where the reader is: a view and its settings, kept in the URL as #view?key=value.

export function here() {
  const [, view, query] = location.hash.match(/^#?([^?]*)\??(.*)/);
  return { view: view || "live", ...Object.fromEntries(new URLSearchParams(query)) };
}

export function link({ view, ...settings }) {
  const query = String(new URLSearchParams(Object.entries(settings).filter(([, value]) => value)));
  return `#${view}${query && "?"}${query}`;
}

/** Note a change within the view. Back then leads to the view before, and not through each key. */
export function remember(settings) {
  const hash = link({ ...here(), ...settings });
  if (hash !== location.hash) history.replaceState(null, "", location.href.split("#")[0] + hash);
}
