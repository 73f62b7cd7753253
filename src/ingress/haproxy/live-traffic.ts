import type { Admin } from "./admin.js";
import type { Configuration } from "./configuration.js";
import { type Layout, namesMap } from "./layout.js";
import { namesEntry, type TrafficNames, trafficKey } from "./traffic-names.js";

export const STATUS_CLASSES = ["1xx", "2xx", "3xx", "4xx", "5xx", "other"] as const;

/** The columns of `show stat` that only grow. */
const COUNTED = ["stot", "bin", "bout", ...STATUS_CLASSES.map((code) => `hrsp_${code}` as const)] as const;
export type Counts = Record<(typeof COUNTED)[number], number>;

/** The traffic counted under one set of names, summed over all workers so far. */
export interface Total {
  readonly names: TrafficNames;
  readonly isHttp: boolean;
  readonly counts: Counts;
}

/** A backend's row of `show stat`, by column. */
export type StatRow = (column: string) => string;

/** A backend section of the running HAProxy. */
interface Section {
  names: TrafficNames;
  /** Its counts at the last reading. */
  counts?: Counts;
}

function countsOf(value: (column: keyof Counts) => number): Counts {
  return Object.fromEntries(COUNTED.map((column) => [column, value(column)])) as Counts;
}

/**
 * Adds one worker's counters to totals that survive reloads. HAProxy's own counters are per backend section,
 * restart at a reload, and continue when a spare is reused for another route.
 */
export class LiveTraffic {
  readonly #sections: Map<string, Section>;
  /** Missing if no log or snippet reads it. */
  readonly #map: string | undefined;
  readonly #admin: Admin;

  constructor(
    admin: Admin,
    layout: Layout,
    { names, files }: Configuration,
    readonly totals: Map<string, Total>,
  ) {
    this.#admin = admin;
    this.#sections = new Map([...names].map(([section, own]) => [section, { names: own }]));
    this.#map = files.has(namesMap(layout)) ? namesMap(layout) : undefined;
  }

  namesOf(section: string): TrafficNames | undefined {
    return this.#sections.get(section)?.names;
  }

  /** Reports a section's traffic under these names from now on. */
  async rename(section: string, backendName: string, names: TrafficNames): Promise<void> {
    const known = this.#sections.get(section);
    if (known && trafficKey(known.names) === trafficKey(names)) return;
    if (known) await this.read(section);
    this.#sections.set(section, { names, counts: known?.counts });
    if (this.#map)
      await this.#admin.run([
        known ? "set" : "add",
        "map",
        this.#map,
        section,
        namesEntry(backendName, names),
      ]);
  }

  /** Brings the totals up to date, and gives the rows by section. It reads all sections unless given one. */
  async read(only = "-1"): Promise<Map<string, StatRow>> {
    // The 2 asks for backends, without their servers.
    const [heading = "", ...lines] = (await this.#admin.ask(["show", "stat", only, "2", "-1"])).split("\n");
    const columns = new Map(heading.split(",").map((column, index) => [column, index]));
    const rows = new Map<string, StatRow>();
    for (const line of lines) {
      const name = line.slice(0, line.indexOf(","));
      const section = this.#sections.get(name);
      if (!section) continue;
      const cells = line.split(",");
      const row: StatRow = (column) => cells[columns.get(column) ?? -1] ?? "";
      rows.set(name, row);
      if (Number(row("stot")) > 0) this.#count(section, row);
    }
    return rows;
  }

  #count(section: Section, row: StatRow): void {
    const { names, counts: before } = section;
    const now = countsOf((column) => Number(row(column)));
    const total = this.totals.get(trafficKey(names));
    const counts = countsOf((column) => {
      const growth = now[column] - (before?.[column] ?? 0);
      // Counts fall when somebody clears them.
      return (total?.counts[column] ?? 0) + (growth < 0 ? now[column] : growth);
    });
    this.totals.set(trafficKey(names), { names, counts, isHttp: total?.isHttp || row("mode") === "http" });
    section.counts = now;
  }
}
