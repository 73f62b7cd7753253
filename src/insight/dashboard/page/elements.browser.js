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
