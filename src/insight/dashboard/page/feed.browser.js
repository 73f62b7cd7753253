import { element } from "./elements.browser.js";

/** A held arrow key asks only for the row that it stops at. */
const SETTLE = 120;
const LONGEST_WAIT = 60_000;

/** A part of the page that shows the JSON at a path, and asks for it again now and then. */
export class Feed {
  #box;
  #refresh;
  #path;
  #render;
  #timer;
  #request;
  #text;

  constructor(box, refresh) {
    this.#box = box;
    this.#refresh = refresh;
  }

  /** Shows the nodes that `render` makes of the answer. For the same path, it only draws again. */
  show(path, render) {
    this.#render = render;
    if (path === this.#path) return this.#draw();
    this.#path = path;
    this.#text = undefined;
    this.#box.replaceChildren(element("p", "quiet", "Loading…"));
    this.reload();
  }

  reload() {
    this.#loadAfter(this.#path && SETTLE);
  }

  stop() {
    this.#path = undefined;
    this.#loadAfter(undefined);
    this.#box.replaceChildren();
  }

  #draw() {
    if (this.#text) this.#box.replaceChildren(...this.#render(JSON.parse(this.#text)).filter(Boolean));
  }

  #loadAfter(delay) {
    clearTimeout(this.#timer);
    this.#request?.abort();
    if (delay !== undefined) this.#timer = setTimeout(() => this.#load(), delay);
  }

  async #load() {
    if (document.hidden) return this.#loadAfter(1000);
    this.#request = new AbortController();
    const { signal } = this.#request;
    try {
      const response = await fetch(this.#path, {
        signal: AbortSignal.any([signal, AbortSignal.timeout(LONGEST_WAIT)]),
      });
      const text = await response.text();
      if (!response.ok) throw new Error(text);
      if (text !== this.#text) {
        this.#text = text;
        this.#draw();
      }
    } catch (error) {
      if (signal.aborted) return;
      this.#text = undefined;
      this.#box.replaceChildren(element("p", "verdict broken", `This cannot be shown: ${error.message}`));
    }
    this.#loadAfter(this.#text ? this.#refresh : Math.min(this.#refresh, 3000));
  }
}
