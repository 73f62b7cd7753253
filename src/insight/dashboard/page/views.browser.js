import { addressOf } from "./address.browser.js";
import { counted, element, keyOf, leftOut, listed, signed, tree } from "./elements.browser.js";
import { search, searchable } from "./search.browser.js";
import { fromNow } from "./timeline.browser.js";

const MOST_ENTRIES = 300;
const RENEWALS = {
  automatic: "a Certificate renews it",
  failing: "its Certificate has a problem",
  manual: "nothing here renews it",
};

/** The views beside the list of Certificates. Each makes nodes of the server's answer and the search. */
export const views = { issuers, bundles, inventory };

function ending(time) {
  return `${Date.parse(time) > Date.now() ? "expires" : "expired"} ${fromNow(time, Date.now())} (${time.slice(0, 10)})`;
}

/** The nodes for some items, or `text` if there are none; then what the user may not read. */
function orElse(items, nodes, text, { unseen }) {
  return [...(items.length > 0 ? nodes : [element("p", "quiet", text)]), leftOut(unseen)];
}

function matching(items, query, searchOf) {
  return search(
    items.map((item) => ({ ...item, search: searchOf(item) })),
    query,
  );
}

function issuers(answer, query) {
  const wordsOf = ({ key, summary, ca, children }) => [
    key,
    summary,
    ca?.subject,
    ...children.flatMap(wordsOf),
  ];
  const found = matching(answer.issuers, query, (top) => searchable([], wordsOf(top)));
  return orElse(found, [tree(found, issuer)], "No issuer is found.", answer);
}

function issuer({ kind, key, state, summary, cause, ca, rotation, certificates, problems }) {
  const link = element("a", "", counted(certificates, "Certificate"));
  link.href = addressOf({ q: `issuer:${key}` });
  return signed(
    ca?.isEnding || rotation?.step === "Blocked" ? "broken" : state,
    element("b", "", kind),
    ` ${key}`,
    element("small", "", [summary, cause].filter(Boolean).join(": ")),
    ca &&
      element(
        "small",
        "",
        `${ca.subject} in Secret ${ca.secret} ${ending(ca.expires)}; ${RENEWALS[ca.renewal]}`,
      ),
    rotation && element("small", "", `Rotation, step ${rotation.step}: ${rotation.message}`),
    element(
      "small",
      "",
      link,
      problems > 0 && element("span", "status broken", `, ${problems} with a problem`),
    ),
  );
}

function bundles(answer, query) {
  const found = matching(answer.bundles, query, ({ name, roots }) =>
    searchable(
      [name],
      roots.map(({ subject }) => subject),
    ),
  );
  const nodes = found.map((each) => ({ ...each, children: each.roots }));
  return orElse(
    found,
    [tree(nodes, (node) => (node.roots ? bundle(node) : held(node, node.subject, node.field)))],
    "No Bundle is found.",
    answer,
  );
}

function bundle({ name, state, summary, cause, targets, isEverywhere, hasPublicRoots, roots }) {
  const reach = `in every ${isEverywhere ? "" : "selected "}namespace`;
  const content = `${counted(roots.length, "root")}${hasPublicRoots ? " and the public ones" : ""}`;
  return signed(
    state,
    element("b", "", "Bundle"),
    ` ${name}`,
    element("small", "", [summary, cause].filter(Boolean).join(": ")),
    element("small", "", targets.length > 0 ? `${content}, as ${targets.join(" and ")} ${reach}` : content),
  );
}

function held({ expires, key, managedBy, usedBy = [], weaknesses }, title, detail) {
  const facts = [expires && ending(expires), key, managedBy ? `follows ${managedBy}` : RENEWALS.manual];
  return signed(
    weaknesses.length > 0 ? "broken" : "ok",
    element("b", "", title),
    element("small", "", detail),
    element("small", "", facts.filter(Boolean).join("; ")),
    usedBy.length > 0 && element("small", "", `Used by ${listed(usedBy, 10)}`),
    ...weaknesses.map(({ reason, message }) => element("small", "status broken", `${reason}: ${message}`)),
  );
}

function inventory(answer, query) {
  const weakFirst = answer.certificates.toSorted(
    (a, b) => Math.sign(b.weaknesses.length) - Math.sign(a.weaknesses.length),
  );
  const found = matching(weakFirst, query, (entry) =>
    searchable(
      [entry.name, ...(entry.names ?? []).map((name) => name.replace(/^\w+:/, ""))],
      [
        entry.kind,
        keyOf(entry),
        entry.subject,
        entry.serial,
        ...entry.usedBy,
        ...entry.weaknesses.map(({ reason }) => reason),
      ],
    ),
  );
  const lines = tree(found.slice(0, MOST_ENTRIES), (entry) =>
    held(
      entry,
      `${entry.kind} ${keyOf(entry)}`,
      `${entry.field}: ${listed([entry.subject, ...(entry.names ?? [])].filter(Boolean), 5)}`,
    ),
  );
  const more =
    found.length > MOST_ENTRIES &&
    element(
      "p",
      "quiet",
      `These are the first ${MOST_ENTRIES} of ${counted(found.length, "certificate")}. Search for others.`,
    );
  return orElse(found, [lines, more], "No certificate is found.", answer);
}
