// The address holds all of a page's state, so that any view can be shared and the back button works.

export const FILTERS = ["subject", "source", "rating", "attribute", "period", "from", "to"];
export const NO_SUBJECT = "(none)";

export const parameters = () => new URLSearchParams(location.search);
export const pageName = () => location.pathname.split("/").pop();

/** The address of a page with the present filters, and changes to them. Null removes a parameter. */
export function address(page, changes = {}, kept = FILTERS) {
  const query = new URLSearchParams([...parameters()].filter(([name]) => kept.includes(name)));
  if (changes.from || changes.to) query.delete("period");
  for (const [name, values] of Object.entries(changes)) {
    query.delete(name);
    for (const value of [values].flat()) if (value != null && value !== "") query.append(name, value);
  }
  return `./${page}${String(query) ? `?${query}` : ""}`;
}

/** The present page, with everything else kept. */
export const here = (changes) => address(pageName(), changes, [...parameters().keys()]);
export const texts = (changes) => address("texts", changes);
export const during = ({ from, to }) => ({ from, to });
export const about = (subject) => ({ subject: subject ?? NO_SUBJECT });

export function go(target) {
  history.pushState(null, "", target);
  dispatchEvent(new Event("popstate"));
}

export async function load(target) {
  // A page opened as user:password@host may not fetch relative addresses.
  const response = await fetch(new URL(target, location.origin + location.pathname));
  if (response.ok) return response.json();
  const { error } = await response.json().catch(() => ({}));
  throw new Error(error ?? `The server answered with status ${response.status}.`);
}
