import { ChainPanel } from "./chain.browser.js";
import { byId, element, keyOf } from "./elements.browser.js";
import { List } from "./list.browser.js";
import { axisLabels } from "./timeline.browser.js";

const URGENCY = { broken: 0, waiting: 1, ok: 2 };
const REDRAW = 5000;

const rows = new Map();
let sorted = [];
const search = byId("search");
const panel = new ChainPanel();
const list = new List({
  onOpen: (row) => panel.open(keyOf(row)),
  onMove: (row) => panel.key && panel.open(keyOf(row)),
});

/** Takes in what the server tells. What sorting and searching need is worked out once a row. */
function update({ namespace, changed, removed, rotations, outage }) {
  for (const key of removed) rows.delete(key);
  for (const row of changed) {
    const key = keyOf(row);
    const words = [key, ...row.names, row.secret, row.issuer, row.reason, row.message]
      .join(" ")
      .toLowerCase();
    rows.set(key, { ...row, key, words, expiry: Date.parse(row.notAfter) || 0 });
  }
  sorted = [...rows.values()].sort(
    (a, b) => URGENCY[a.state] - URGENCY[b.state] || a.expiry - b.expiry || (a.key < b.key ? -1 : 1),
  );

  const problems = sorted.filter(({ state }) => state === "broken").length;
  document.title = problems > 0 ? `(${problems}) Certloom` : "Certloom";
  byId("scope").textContent = namespace ? `namespace ${namespace}` : "all namespaces";
  if (outage) showConnection("Out of date", `The cluster or state folder cannot be read: ${outage}.`);
  else showConnection("Live");
  showRotations(rotations);
  showRows();
  if (removed.includes(panel.key) || changed.some((row) => keyOf(row) === panel.key)) panel.open(panel.key);
}

function showRows() {
  const terms = search.value.toLowerCase().split(/\s+/);
  const found = sorted.filter(({ words }) => terms.every((term) => words.includes(term)));
  let shown = found;
  for (const input of byId("filters").elements) {
    const members = found.filter(({ state }) => !input.value || state === input.value);
    input.nextElementSibling.textContent = members.length.toLocaleString("en");
    if (input.checked) shown = members;
  }

  list.show(shown);
  announce("shown", `${shown.length.toLocaleString("en")} of ${rows.size.toLocaleString("en")} certificates`);
  byId("empty").hidden = shown.length > 0;
  byId("empty").textContent = rows.size > 0 ? "No certificate matches." : "There are no Certificates yet.";
}

function showRotations(rotations) {
  byId("rotations").hidden = rotations.length === 0;
  byId("rotations").replaceChildren(
    ...rotations.map((rotation) =>
      element(
        "p",
        "rotation",
        element("b", "", `CA rotation of ${rotation.kind} ${keyOf(rotation)}`),
        element("span", rotation.step === "Blocked" ? "step broken" : "step", rotation.step),
        element("span", "", rotation.message),
      ),
    ),
  );
}

function showConnection(word, trouble) {
  byId("connection").className = trouble ? "broken" : "ok";
  byId("outage").hidden = !trouble;
  announce("connection", word);
  announce("outage", trouble ? `${trouble} The list shows what was last known.` : "");
}

/** A screen reader reads a live region aloud at each write, even of the same words. */
function announce(id, text) {
  if (byId(id).textContent !== text) byId(id).textContent = text;
}

function closePanel() {
  panel.close();
  byId("list").focus();
}

function narrow() {
  byId("list").scrollTop = 0;
  showRows();
}

search.addEventListener("input", narrow);
byId("filters").addEventListener("change", narrow);
byId("close").addEventListener("click", closePanel);

search.addEventListener("keydown", (event) => {
  if (event.key !== "ArrowDown" && event.key !== "Enter") return;
  event.preventDefault();
  const first = list.enter();
  if (first && (event.key === "Enter" || panel.key)) panel.open(keyOf(first));
});

document.addEventListener("keydown", (event) => {
  if (event.target === search) return;
  if (event.key === "Escape") closePanel();
  if (event.key === "/") {
    event.preventDefault();
    search.focus();
    search.select();
  }
});

// After each connection the server tells everything anew.
const updates = new EventSource("/updates");
updates.addEventListener("open", () => rows.clear());
updates.addEventListener("error", () =>
  showConnection("Disconnected", "certloom dashboard does not answer."),
);
updates.addEventListener("message", ({ data }) => update(JSON.parse(data)));

byId("axis").append(...axisLabels());
setInterval(() => list.draw(), REDRAW);
