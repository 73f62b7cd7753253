import type { Warn } from "../model/routing.js";
import { checkFiles } from "./check.js";
import type { ConfigUnit } from "./config-units.js";
import type { Layout } from "./layout.js";

/** At this size the cache of results is emptied. Units are then checked again as needed. */
const MOST_VERDICTS = 50_000;

/** Finds the units that HAProxy refuses, so that the rest of the configuration can be loaded without them. */
export class Screening {
  /** The reason for each refusal; empty for a unit that passed. */
  readonly #verdicts = new Map<string, string>();
  readonly #unchecked = new Map<string, ConfigUnit>();
  #base: ReadonlyMap<string, string> = new Map();
  #checksTrusted = false;
  readonly #layout: Layout;
  readonly #warn: Warn;

  constructor(layout: Layout, warn: Warn) {
    this.#layout = layout;
    this.#warn = warn;
  }

  /** Sets the files of a configuration with no sites, to which units are added to check them. */
  standOn(base: ReadonlyMap<string, string>): void {
    this.#base = base;
    this.#verdicts.clear();
  }

  /** Whether a unit may be used. An unchecked unit is accepted until `run` finds that HAProxy refuses it. */
  accepts(unit: ConfigUnit): boolean {
    return this.refusalOf(unit) === undefined;
  }

  /** Why a unit may not be used, if it may not. Its owner is told. */
  refusalOf(unit: ConfigUnit): string | undefined {
    const verdict = this.#verdicts.get(unit.id);
    if (verdict === undefined && (this.#checksTrusted || !unit.trusted)) this.#unchecked.set(unit.id, unit);
    if (!verdict) return undefined;

    const message = `HAProxy refuses ${unit.what}, so ${unit.outcome}: ${verdict}`;
    this.#warn(unit.owner, "RefusedByProxy", message);
    return message;
  }

  /** Makes the next `run` check the trusted units too. */
  recheckAll(): void {
    this.#checksTrusted = true;
  }

  /** Checks the units that `accepts` let pass unchecked, and says whether any was refused. */
  async run(): Promise<boolean> {
    const units = [...this.#unchecked.values()];
    this.#unchecked.clear();
    this.#checksTrusted = false;
    if (this.#verdicts.size > MOST_VERDICTS) {
      for (const [id, verdict] of this.#verdicts) if (!verdict) this.#verdicts.delete(id);
    }
    await this.#bisect(units);
    return units.some(({ id }) => this.#verdicts.get(id));
  }

  async #bisect(units: readonly ConfigUnit[]): Promise<void> {
    if (units.length === 0) return;
    const reason = await checkFiles(this.#filesWith(units), this.#layout);
    if (reason === undefined || units.length === 1) {
      for (const { id } of units) this.#verdicts.set(id, reason ?? "");
      return;
    }
    const half = Math.ceil(units.length / 2);
    await this.#bisect(units.slice(0, half));
    await this.#bisect(units.slice(half));
  }

  #filesWith(units: readonly ConfigUnit[]): Map<string, string> {
    const { configFile } = this.#layout;
    const samples = units.map((unit, index) => unit.sample(`_sample_${index}`));
    const files = new Map(this.#base);
    for (const { path, content } of samples.flatMap((sample) => sample.files)) files.set(path, content);
    const sections = new Set(samples.flatMap((sample) => sample.sections));
    return files.set(configFile, [this.#base.get(configFile), ...sections].join("\n"));
  }
}
