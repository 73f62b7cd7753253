import { byId, element, keyOf, SIGNS } from "./elements.browser.js";

/** A Challenge or a copy can change while its Certificate does not. */
const REFRESH = 10_000;
/** A held arrow key asks only for the row that it stops at. */
const SETTLE = 120;

/** The panel that shows one certificate's chain. */
export class ChainPanel {
  /** The certificate that is shown, as `namespace/name`. */
  key;
  #timer;
  #request;
  #drawn;

  open(key) {
    if (key !== this.key) {
      this.key = key;
      this.#drawn = undefined;
      byId("chain-title").textContent = key;
      byId("chain-body").replaceChildren(element("p", "quiet", "Following the chain…"));
      byId("chain").hidden = false;
    }
    this.#loadAfter(SETTLE);
  }

  close() {
    this.key = undefined;
    this.#loadAfter(undefined);
    byId("chain").hidden = true;
  }

  #loadAfter(delay) {
    clearTimeout(this.#timer);
    this.#request?.abort();
    if (delay !== undefined) this.#timer = setTimeout(() => this.#load(), delay);
  }

  async #load() {
    if (document.hidden) return this.#loadAfter(REFRESH / 10);
    this.#request = new AbortController();
    const { signal } = this.#request;
    try {
      const response = await fetch(`/chain/${this.key}`, { signal });
      const text = await response.text();
      if (!response.ok) throw new Error(text);
      if (text !== this.#drawn) byId("chain-body").replaceChildren(...explanation(JSON.parse(text)));
      this.#drawn = text;
    } catch (error) {
      if (signal.aborted) return;
      this.#drawn = undefined;
      byId("chain-body").replaceChildren(
        element("p", "verdict broken", `The chain cannot be shown: ${error.message}`),
      );
    }
    this.#loadAfter(REFRESH);
  }
}

function explanation({ fault, chains, unseen }) {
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
  const leftOut = unseen.length > 0 ? `Left out, as you may not read them: ${unseen.join(", ")}` : "";
  return [verdict, tree(chains), element("p", "quiet", leftOut)];
}

function withCode(text) {
  return text.split("`").map((part, index) => (index % 2 === 1 ? element("code", "", part) : part));
}

function tree(links) {
  const items = links.map((link) => {
    const sign = element("span", `sign ${link.state}`, SIGNS[link.state]);
    sign.role = "img";
    sign.ariaLabel = link.state;
    const words = element(
      "div",
      "",
      element("b", "", link.kind),
      ` ${keyOf(link)}`,
      element("small", "", link.summary),
    );
    return element(
      "li",
      "",
      element("div", "link", sign, words),
      link.children.length > 0 && tree(link.children),
    );
  });
  return element("ul", "tree", ...items);
}
