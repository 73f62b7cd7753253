import { byId, element, keyOf, SIGNS } from "./elements.browser.js";
import { fromNow, lifeBar } from "./timeline.browser.js";

const ROW_HEIGHT = 52;
const ROWS_BEYOND_VIEW = 5;

/** The certificates. Only the rows in view are in the document, so their number does not matter. */
export class List {
  #box = byId("list");
  #canvas = byId("rows");
  #rows = [];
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
  show(rows) {
    this.#rows = rows;
    this.#canvas.style.height = `${rows.length * ROW_HEIGHT}px`;
    this.draw();
  }

  /** Takes the keyboard, at the first row. */
  enter() {
    this.#box.focus();
    return this.#rows.length > 0 ? this.#select(0) : undefined;
  }

  draw() {
    const { scrollTop, clientHeight } = this.#box;
    const first = Math.max(0, Math.floor(scrollTop / ROW_HEIGHT) - ROWS_BEYOND_VIEW);
    const end = Math.ceil((scrollTop + clientHeight) / ROW_HEIGHT) + ROWS_BEYOND_VIEW;
    const now = Date.now();
    const lines = this.#rows.slice(first, end).map((row, offset) => this.#line(row, first + offset, now));

    // Replacing rows that look the same would drop a click or a text selection that is under way.
    const drawn = lines
      .map((line) => `${line.dataset.index} ${line.ariaSelected} ${line.ariaSetSize} ${line.textContent}`)
      .join();
    if (drawn === this.#drawn) return;
    this.#drawn = drawn;
    this.#canvas.replaceChildren(...lines);

    const active = lines.find((line) => line.ariaSelected === "true");
    if (active) this.#box.setAttribute("aria-activedescendant", active.id);
    else this.#box.removeAttribute("aria-activedescendant");
  }

  #indexAfter(key) {
    const index = this.#rows.findIndex((row) => keyOf(row) === this.#selected);
    const page = Math.floor(this.#box.clientHeight / ROW_HEIGHT);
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
    const top = index * ROW_HEIGHT;
    const { scrollTop, clientHeight } = this.#box;
    this.#selected = keyOf(this.#rows[index]);
    this.#box.scrollTop = Math.min(top, Math.max(scrollTop, top + ROW_HEIGHT - clientHeight));
    this.draw();
    return this.#rows[index];
  }

  #line(row, index, now) {
    const cell = (className, main, detail) => {
      const small = element("small", "", detail);
      small.title = detail ?? "";
      return element("span", className, main, small);
    };
    const renewal =
      Date.parse(row.renewalTime) > now ? `renews ${fromNow(row.renewalTime, now)}` : "renewal is due";
    const line = element(
      "div",
      `row columns ${row.state}`,
      cell(
        "",
        element("span", "", element("span", "quiet", `${row.namespace}/`), element("b", "", row.name)),
        row.names.join(", "),
      ),
      cell(
        "",
        element("span", "status", element("span", "sign", SIGNS[row.state]), row.reason),
        row.message ?? row.issuer,
      ),
      lifeBar(row, now),
      cell(
        "expiry",
        element("span", "", row.notAfter ? fromNow(row.notAfter, now) : "not issued"),
        row.renewalTime && renewal,
      ),
    );
    line.id = `row-${index}`;
    line.role = "option";
    line.ariaSelected = String(keyOf(row) === this.#selected);
    line.ariaPosInSet = String(index + 1);
    line.ariaSetSize = String(this.#rows.length);
    line.dataset.index = String(index);
    line.style.top = `${index * ROW_HEIGHT}px`;
    line.style.height = `${ROW_HEIGHT}px`;
    return line;
  }
}
