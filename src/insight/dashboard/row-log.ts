import { randomUUID } from "node:crypto";
import type { OperatorState } from "../health/facts.js";
import type { RotationSummary } from "../rotations.js";
import type { Row } from "./rows.js";

/** What every update tells in full. */
export interface Heading {
  /** The one namespace that is shown, if not all are. */
  readonly namespace?: string;
  readonly operator: OperatorState;
  readonly rotations: readonly RotationSummary[];
}

/** What a page is told: first everything, then what has changed. */
export interface Update extends Heading {
  /** What to ask with next. */
  readonly cursor: string;
  /** The page must drop the rows that it has. */
  readonly isWhole: boolean;
  readonly changed: readonly Row[];
  readonly removed: readonly string[];
  /** Why the store cannot be reached, so that all this may be out of date. */
  readonly outage?: string;
}

/** Past this many removals they are forgotten, and every page gets all rows anew. */
const MOST_REMOVALS = 10_000;

/** The rows of the page, each with the version in which it last changed. It keeps nothing for a page. */
export class RowLog {
  outage: string | undefined;

  #heading: Heading = { operator: "unknown", rotations: [] };
  /** Tells our cursors from those of an earlier run. */
  #epoch = randomUUID();
  #version = 0;
  readonly #rows = new Map<string, { readonly json: string; readonly version: number }>();
  readonly #removals = new Map<string, number>();

  /** Takes in the present state. `rows` has each row as JSON, by its key. */
  show(heading: Heading, rows: ReadonlyMap<string, string>): void {
    const version = ++this.#version;
    this.#heading = heading;
    for (const [key, json] of rows) {
      if (this.#rows.get(key)?.json === json) continue;
      this.#rows.set(key, { json, version });
      this.#removals.delete(key);
    }
    for (const key of this.#rows.keys()) {
      if (rows.has(key)) continue;
      this.#rows.delete(key);
      this.#removals.set(key, version);
    }
    if (this.#removals.size <= MOST_REMOVALS) return;
    this.#removals.clear();
    this.#epoch = randomUUID();
  }

  /** What has changed since an earlier update gave `cursor`. Without a cursor of ours, that is everything. */
  since(cursor = ""): Update {
    const [epoch, version] = cursor.split(".");
    const isWhole = epoch !== this.#epoch;
    const seen = isWhole ? 0 : Number(version);

    const changed: Row[] = [];
    for (const row of this.#rows.values()) if (row.version > seen) changed.push(JSON.parse(row.json));
    const removed = isWhole ? [] : [...this.#removals].flatMap(([key, at]) => (at > seen ? key : []));
    return {
      ...this.#heading,
      outage: this.outage,
      cursor: `${this.#epoch}.${this.#version}`,
      isWhole,
      changed,
      removed,
    };
  }
}
