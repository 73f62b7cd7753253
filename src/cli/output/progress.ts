import { printable } from "./print.js";

const REDRAW_INTERVAL = 100;
const CLEAR_LINE = "\r\x1b[K";

/** One line that tells a person how far long work has come. */
export interface ProgressLine {
  /** Shows `label: done/total`. */
  update(done: number, total: number): void;
  /** Takes the line away, so that other output can follow. A later `update` brings it back. */
  clear(): void;
}

/** Where progress is drawn. */
export type Terminal = Pick<NodeJS.WriteStream, "isTTY" | "columns" | "write">;

/** Shows progress on a terminal. In a pipe or a log it writes nothing. */
export function showProgress(label: string, terminal: Terminal = process.stderr): ProgressLine {
  if (!terminal.isTTY || process.env.TERM === "dumb")
    return { update: () => undefined, clear: () => undefined };

  const start = performance.now();
  let drawnAt = Number.NEGATIVE_INFINITY;
  let counts = "";
  let ticker: NodeJS.Timeout | undefined;

  const draw = (): void => {
    drawnAt = performance.now();
    const line = `${printable(label)}: ${counts} (${Math.floor((drawnAt - start) / 1000)}s)`;
    // Keep it to one row: a line that wraps cannot be erased.
    terminal.write(CLEAR_LINE + line.slice(0, (terminal.columns || 80) - 1));
  };

  return {
    update(done, total) {
      counts = `${done}/${total}`;
      ticker ??= setInterval(draw, 5 * REDRAW_INTERVAL).unref();
      if (performance.now() - drawnAt >= REDRAW_INTERVAL) draw();
    },
    clear() {
      if (ticker) terminal.write(CLEAR_LINE);
      clearInterval(ticker);
      ticker = undefined;
    },
  };
}
