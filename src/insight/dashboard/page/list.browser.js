import { byId, element, listed, SIGNS, STATES } from "./elements.browser.js";
import { fromNow, lifeBar } from "./timeline.browser.js";

/** For a row that has not been drawn yet. */
const USUAL_HEIGHT = 52;
const ROWS_BEYOND_VIEW = 5;
const MOST_NAMES = 4;

/** The certificates. Only the rows in view are in the document, each as high as its text needs. */
export class List {
  #box = byId("list");
  #canvas = byId("rows");
  #rows = [];
  /** The measured heights, by row. */
  #heights = new WeakMap();
  /** Where each row begins, and last where the list ends. */
  #tops = [0];
  #selected;
  #drawn = "";

  /** @param {{ onMove(row): void, onOpen(row): void }} listeners */
  constructor({ onMove, onOpen }) {
    this.#box.addEventListener("scroll", () => this.draw());
    new ResizeObserver(() => this.draw()).observe(this.#box);

    this.#box.addEventListener("click", ({ target }) => {
      const index = target.closest("[role=option]")?.dataset.index;
      if (index) onOpen(this.#select(Number(index)));
    });
    this.#box.addEventListener("keydown", (event) => {
      const index = this.#indexAfter(event.key);
      if (index === undefined || this.#rows.length === 0) return;
      event.preventDefault();
      const row = this.#select(Math.max(0, Math.min(this.#rows.length - 1, index)));
      (event.key === "Enter" || event.key === " " ? onOpen : onMove)(row);
    });
  }

  /** Shows these rows. The selection stays with its certificate, wherever that moves. */
  show(rows, selected) {
    this.#rows = rows;
    this.#selected = selected || this.#selected;
    this.#layOut();
    this.draw();
  }

  /** Takes the keyboard, at the first row. */
  enter() {
    this.#box.focus();
    return this.#rows.length > 0 ? this.#select(0) : undefined;
  }

  draw() {
    const { scrollTop, clientHeight } = this.#box;
    const indexAt = (y) => this.#tops.findLastIndex((top) => top <= y);
    const first = Math.max(0, indexAt(scrollTop) - ROWS_BEYOND_VIEW);
    const rows = this.#rows.slice(first, indexAt(scrollTop + clientHeight) + 1 + ROWS_BEYOND_VIEW);
    const now = Date.now();
    const lines = rows.map((row, offset) => this.#line(row, first + offset, now));

    // Replacing rows that look the same would drop a click or a text selection that is under way.
    const drawn = lines
      .map(
        (line) =>
          `${line.dataset.index} ${line.className} ${line.ariaSelected} ${line.ariaSetSize} ${line.textContent}`,
      )
      .join();
    if (drawn !== this.#drawn) this.#canvas.replaceChildren(...lines);
    this.#drawn = drawn;
    this.#canvas.style.paddingTop = `${this.#tops[first]}px`;

    const active = lines.find((line) => line.ariaSelected === "true");
    if (active) this.#box.setAttribute("aria-activedescendant", active.id);
    else this.#box.removeAttribute("aria-activedescendant");
    if (clientHeight > 0 && this.#measure(rows)) this.draw();
  }

  /** Notes the heights of the drawn rows, and tells whether any is news. */
  #measure(rows) {
    const heights = [...this.#canvas.children].map((line) => line.offsetHeight);
    if (rows.every((row, index) => (this.#heights.get(row) ?? USUAL_HEIGHT) === heights[index])) return false;
    for (const [index, row] of rows.entries()) this.#heights.set(row, heights[index]);
    this.#layOut();
    return true;
  }

  #layOut() {
    this.#tops = [0];
    for (const row of this.#rows)
      this.#tops.push(this.#tops.at(-1) + (this.#heights.get(row) ?? USUAL_HEIGHT));
    this.#canvas.style.height = `${this.#tops.at(-1)}px`;
  }

  #indexAfter(key) {
    const index = this.#rows.findIndex((row) => row.key === this.#selected);
    const page = Math.max(1, this.#canvas.children.length - 2 * ROWS_BEYOND_VIEW);
    const moves = {
      ArrowDown: 1,
      ArrowUp: -1,
      PageDown: page,
      PageUp: -page,
      Home: -Infinity,
      End: Infinity,
      Enter: 0,
      " ": 0,
    };
    return key in moves ? index + moves[key] : undefined;
  }

  #select(index) {
    const { scrollTop, clientHeight } = this.#box;
    this.#selected = this.#rows[index].key;
    this.#box.scrollTop = Math.min(
      this.#tops[index],
      Math.max(scrollTop, this.#tops[index + 1] - clientHeight),
    );
    this.draw();
    byId(`row-${index}`)?.scrollIntoView({ block: "nearest" });
    return this.#rows[index];
  }

  #line(row, index, now) {
    const cell = (className, main, detail) => element("span", className, main, element("small", "", detail));
    const state = STATES[row.health];
    const renewal =
      Date.parse(row.renewalTime) > now ? `renews ${fromNow(row.renewalTime, now)}` : "renewal is due";
    const expiry = row.expires ? fromNow(row.expires, now) : row.namespace && "not issued";
    const line = element(
      "div",
      `row columns ${state}`,
      cell(
        "",
        element(
          "span",
          "",
          row.namespace && element("span", "quiet", `${row.namespace}/`),
          element("b", "", row.name),
        ),
        listed(row.names, MOST_NAMES),
      ),
      cell(
        "",
        element("span", "status", element("span", "sign", SIGNS[state]), row.title),
        row.message ?? row.issuer,
      ),
      lifeBar(row, now),
      cell("expiry", element("span", row.expires ? "ends" : "", expiry), row.renewalTime && renewal),
    );
    line.id = `row-${index}`;
    line.role = "option";
    line.ariaSelected = String(row.key === this.#selected);
    line.ariaPosInSet = String(index + 1);
    line.ariaSetSize = String(this.#rows.length);
    line.dataset.index = String(index);
    return line;
  }
}
