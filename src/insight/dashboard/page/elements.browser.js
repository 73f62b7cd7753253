/** The sign of each state, so that colour is never the only way to tell. */
export const SIGNS = { ok: "✓", waiting: "…", broken: "✕", unknown: "?" };

/**
 * Makes an element. Strings among the children become text, never markup.
 * @param {string} tag
 * @param {string} className
 * @param {...(Node | string | undefined | false)} children
 */
export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children.filter(Boolean));
  return made;
}

/** @param {string} id */
export function byId(id) {
  return document.getElementById(id);
}

/** @param {{ namespace?: string, name: string }} object */
export function keyOf({ namespace, name }) {
  return namespace ? `${namespace}/${name}` : name;
}

/** The state whose sign and colour a health has. */
export const STATES = { healthy: "ok", waiting: "waiting", problem: "broken" };

/** A state's sign beside some words. */
export function signed(state, ...words) {
  const sign = element("span", `sign ${state}`, SIGNS[state]);
  sign.role = "img";
  sign.ariaLabel = state;
  return element("div", "link", sign, element("div", "", ...words));
}

/** Nested lists of items that have `children`. */
export function tree(items, draw) {
  const branches = items.map((item) =>
    element("li", "", draw(item), item.children?.length > 0 && tree(item.children, draw)),
  );
  return element("ul", "tree", ...branches);
}

/** `1 root`, `2 roots`. */
export function counted(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

/** The first few of many words. */
export function listed(words, most) {
  const more = words.length > most ? ` and ${words.length - most} more` : "";
  return words.slice(0, most).join(", ") + more;
}

/** The note on what the user has no right to read. */
export function leftOut(unseen) {
  return (
    unseen.length > 0 && element("p", "quiet", `Left out, as you may not read them: ${unseen.join(", ")}`)
  );
}

/** Sets the text of a live region. A screen reader reads one aloud at each write, even of the same words. */
export function announce(id, text) {
  if (byId(id).textContent !== text) byId(id).textContent = text;
}
