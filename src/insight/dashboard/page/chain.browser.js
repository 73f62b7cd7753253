import { byId, element, keyOf, leftOut, listed, signed, tree } from "./elements.browser.js";
import { Feed } from "./feed.browser.js";

/** The panel that shows one certificate's chain and history. */
export class ChainPanel {
  /** A Challenge or a copy can change while its Certificate does not. */
  #chain = new Feed(byId("chain-body"), 10_000);
  #history = new Feed(byId("history"), 60_000);
  #key = "";

  /** Shows the certificate `namespace/name`, or closes for "". */
  show(key) {
    if (key === this.#key) return;
    this.#key = key;
    byId("chain").hidden = !key;
    byId("chain-title").textContent = key;
    if (key) {
      const path = key.split("/").map(encodeURIComponent).join("/");
      this.#chain.show(`/chain/${path}`, explanation);
      this.#history.show(`/history/${path}`, historyOf);
    } else {
      this.#chain.stop();
      this.#history.stop();
    }
  }

  /** Hears of the certificates that have changed. */
  notice(keys) {
    if (!keys.includes(this.#key)) return;
    this.#chain.reload();
    this.#history.reload();
  }
}

function explanation({ fault, findings, chains, unseen }) {
  const verdict = fault
    ? element(
        "div",
        `verdict ${fault.state}`,
        element(
          "h3",
          "",
          `${fault.state === "broken" ? "First broken link" : "Waiting for"}: ${fault.kind} ${keyOf(fault)}`,
        ),
        element("p", "", fault.cause),
        element("p", "", element("b", "", "Next: "), ...withCode(fault.next ?? "")),
      )
    : element("div", "verdict ok", element("h3", "", "No link is broken"));
  const others = findings
    .slice(1)
    .flatMap(({ health, message }) =>
      health === "problem" ? element("p", "", element("b", "", "Also: "), message) : [],
    );
  const links = tree(chains, (link) =>
    signed(link.state, element("b", "", link.kind), ` ${keyOf(link)}`, element("small", "", link.summary)),
  );
  return [verdict, ...others, links, leftOut(unseen)];
}

function withCode(text) {
  return text.split("`").map((part, index) => (index % 2 === 1 ? element("code", "", part) : part));
}

function historyOf({ unavailable, total, entries }) {
  if (unavailable || total === 0) return [element("p", "quiet", unavailable ?? "Nothing is recorded.")];
  const lines = tree(
    entries,
    ({ outcome, time, serial, notAfter, names = [], issuer, requester, decision }) =>
      signed(
        outcome === "Issued" ? "ok" : "broken",
        element("b", "", outcome),
        ` at ${time}`,
        element("small", "", serial ? `serial ${serial}, until ${notAfter}` : decision?.message),
        element("small", "", listed(names, 5)),
        element(
          "small",
          "",
          [
            `${issuer.kind} ${issuer.name}`,
            requester && `asked by ${requester}`,
            decision && `decided by ${decision.by}`,
          ]
            .filter(Boolean)
            .join(", "),
        ),
      ),
  );
  return [lines, total > entries.length && element("p", "quiet", `certloom history lists all ${total}.`)];
}
