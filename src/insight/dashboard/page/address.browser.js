/** What the page shows, each with its value when the address does not say. */
const DEFAULTS = { view: "certificates", q: "", health: "", chain: "" };

/** The view, search, filter and open chain, as the address has them. */
export function readAddress() {
  const parameters = new URLSearchParams(location.search);
  return Object.fromEntries(
    Object.entries(DEFAULTS).map(([name, value]) => [name, parameters.get(name) ?? value]),
  );
}

/** The address of a state. What it leaves out has its default. */
export function addressOf(state) {
  const set = Object.entries(state).filter(([name, value]) => value !== DEFAULTS[name]);
  return set.length > 0 ? `?${new URLSearchParams(set)}` : location.pathname;
}

/** Changes the address. Another view or a newly opened chain is a step that Back undoes. */
export function writeAddress(changes) {
  const before = readAddress();
  const after = { ...before, ...changes };
  const isStep = after.view !== before.view || (after.chain && !before.chain);
  history[isStep ? "pushState" : "replaceState"]({}, "", addressOf(after));
}

/** Puts the plain list behind a shared address that opens a chain, so that Back closes it there too. */
export function enterAddress() {
  const { chain } = readAddress();
  if (!chain || history.state) return;
  writeAddress({ chain: "" });
  writeAddress({ chain });
}
