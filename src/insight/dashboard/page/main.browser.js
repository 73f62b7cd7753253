import { enterAddress, readAddress, writeAddress } from "./address.browser.js";
import { ChainPanel } from "./chain.browser.js";
import { announce, byId } from "./elements.browser.js";
import { Feed } from "./feed.browser.js";
import { showDisconnected, showHeading } from "./heading.browser.js";
import { List } from "./list.browser.js";
import { search, searchable } from "./search.browser.js";
import { axisLabels } from "./timeline.browser.js";
import { followUpdates } from "./updates.browser.js";
import { views } from "./views.browser.js";

const URGENCY = { problem: 0, waiting: 1, healthy: 2 };
const REDRAW = 5000;

const rows = new Map();
let sorted = [];
const searchBox = byId("search");
const panel = new ChainPanel();
const otherView = new Feed(byId("view"), 15_000);
const list = new List({
  onOpen: openChain,
  onMove: (row) => readAddress().chain && openChain(row),
});

/** Takes in what the server tells. What sorting and searching need is worked out once a row. */
function update({ isWhole, changed, removed, ...heading }) {
  showHeading(heading);
  if (!isWhole && changed.length + removed.length === 0) return;

  if (isWhole) rows.clear();
  for (const key of removed) rows.delete(key);
  for (const row of changed) {
    const names = [row.key, row.name, ...row.names, row.issuerKey && `issuer:${row.issuerKey}`];
    const texts = [row.secret, row.issuer, row.reason, row.title, row.message];
    rows.set(row.key, { ...row, search: searchable(names, texts), expiry: Date.parse(row.expires) || 0 });
  }
  sorted = [...rows.values()].sort(
    (a, b) => URGENCY[a.health] - URGENCY[b.health] || a.expiry - b.expiry || (a.key < b.key ? -1 : 1),
  );

  const problems = sorted.filter(({ health }) => health === "problem").length;
  document.title = problems > 0 ? `(${problems}) Certloom` : "Certloom";
  showRows();
  panel.notice([...removed, ...changed.map(({ key }) => key)]);
}

function showRows() {
  const { q, health, chain } = readAddress();
  const found = search(sorted, q);
  let shown = found;
  for (const input of byId("filters").elements) {
    const members = found.filter((row) => !input.value || row.health === input.value);
    input.nextElementSibling.textContent = members.length.toLocaleString("en");
    input.checked = input.value === health;
    if (input.checked) shown = members;
  }

  list.show(shown, chain);
  announce("shown", `${shown.length.toLocaleString("en")} of ${rows.size.toLocaleString("en")} certificates`);
  byId("empty").hidden = shown.length > 0;
  byId("empty").textContent = rows.size > 0 ? "No certificate matches." : "There are no Certificates yet.";
}

/** Makes the page show what its address says. */
function showAddress() {
  const { view, q, chain } = readAddress();
  const isList = !Object.hasOwn(views, view);
  if (searchBox.value !== q) searchBox.value = q;
  for (const link of byId("views").children) link.ariaCurrent = link.dataset.view === view ? "page" : null;
  for (const id of ["table", "filters", "footer"]) byId(id).hidden = !isList;
  byId("view").hidden = isList;

  if (isList) otherView.stop();
  else otherView.show(`/${view}`, (answer) => views[view](answer, q));
  panel.show(isList ? chain : "");
  showRows();
}

function go(changes) {
  writeAddress(changes);
  showAddress();
}

/** An error in a manifest has no chain. */
function openChain(row) {
  if (row.namespace) go({ chain: row.key });
}

function closeChain() {
  go({ chain: "" });
  if (document.activeElement !== searchBox) byId("list").focus();
}

function narrow(changes) {
  byId("list").scrollTop = 0;
  go(changes);
}

searchBox.addEventListener("input", () => narrow({ q: searchBox.value }));
byId("filters").addEventListener("change", ({ target }) => narrow({ health: target.value }));
byId("close").addEventListener("click", closeChain);
window.addEventListener("popstate", showAddress);

byId("views").addEventListener("click", (event) => {
  const { view } = event.target.dataset;
  if (!view || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  go({ view, q: "", chain: "" });
});

searchBox.addEventListener("keydown", (event) => {
  if (byId("table").hidden || (event.key !== "ArrowDown" && event.key !== "Enter")) return;
  event.preventDefault();
  const first = list.enter();
  if (first && (event.key === "Enter" || readAddress().chain)) openChain(first);
});

document.addEventListener("keydown", (event) => {
  if (event.key === "Escape" && readAddress().chain) {
    // In the search box, the browser would also clear the search.
    event.preventDefault();
    closeChain();
  } else if (event.key === "/" && event.target !== searchBox) {
    event.preventDefault();
    searchBox.focus();
    searchBox.select();
  }
});

byId("axis").append(...axisLabels());
enterAddress();
showAddress();
setInterval(() => list.draw(), REDRAW);
void followUpdates({ onUpdate: update, onSilence: showDisconnected });
