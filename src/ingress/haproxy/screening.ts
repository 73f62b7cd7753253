import type { Warn } from "../model/routing.js";
import { checkFiles } from "./check.js";
import type { Layout } from "./layout.js";
import type { Piece } from "./pieces.js";

/** Verdicts are forgotten, and found again as needed, once there are this many. */
const MOST_VERDICTS = 50_000;

/** Finds the pieces that HAProxy refuses, so that they can be left out of a configuration that it takes. */
export class Screening {
  /** The reason for each refusal; empty for a piece that passed. */
  readonly #verdicts = new Map<string, string>();
  readonly #unchecked = new Map<string, Piece>();
  #base: ReadonlyMap<string, string> = new Map();
  #wary = false;
readonly #layout: Layout;
readonly #warn: Warn;


  constructor(
    layout: Layout,
    warn: Warn,
  ) {
this.#layout = layout;
this.#warn = warn;}

  /** Sets the files of a configuration with no sites, to which pieces are added to check them. */
  standOn(base: ReadonlyMap<string, string>): void {
    this.#base = base;
    this.#verdicts.clear();
  }

  /** Whether a piece may be used. One that has not been checked may, until `run` has said otherwise. */
  accepts(piece: Piece): boolean {
    return this.refusalOf(piece) === undefined;
  }

  /** Why a piece may not be used, if it may not. Its owner is told. */
  refusalOf(piece: Piece): string | undefined {
    const verdict = this.#verdicts.get(piece.id);
    if (verdict === undefined && (this.#wary || !piece.trusted)) this.#unchecked.set(piece.id, piece);
    if (!verdict) return undefined;

    const message = `HAProxy refuses ${piece.what}, so ${piece.outcome}: ${verdict}`;
    this.#warn(piece.owner, "RefusedByProxy", message);
    return message;
  }

  /** Has the next `run` check the trusted pieces too. */
  beWary(): void {
    this.#wary = true;
  }

  /** Checks the pieces that `accepts` let pass unchecked, and says whether any was refused. */
  async run(): Promise<boolean> {
    const pieces = [...this.#unchecked.values()];
    this.#unchecked.clear();
    this.#wary = false;
    if (this.#verdicts.size > MOST_VERDICTS) {
      for (const [id, verdict] of this.#verdicts) if (!verdict) this.#verdicts.delete(id);
    }
    await this.#bisect(pieces);
    return pieces.some(({ id }) => this.#verdicts.get(id));
  }

  async #bisect(pieces: readonly Piece[]): Promise<void> {
    if (pieces.length === 0) return;
    const reason = await checkFiles(this.#filesWith(pieces), this.#layout);
    if (reason === undefined || pieces.length === 1) {
      for (const { id } of pieces) this.#verdicts.set(id, reason ?? "");
      return;
    }
    const half = Math.ceil(pieces.length / 2);
    await this.#bisect(pieces.slice(0, half));
    await this.#bisect(pieces.slice(half));
  }

  #filesWith(pieces: readonly Piece[]): Map<string, string> {
    const { configFile } = this.#layout;
    const samples = pieces.map((piece, index) => piece.sample(`_sample_${index}`));
    const files = new Map(this.#base);
    for (const { path, content } of samples.flatMap((sample) => sample.files)) files.set(path, content);
    const sections = new Set(samples.flatMap((sample) => sample.sections));
    return files.set(configFile, [this.#base.get(configFile), ...sections].join("\n"));
  }
}
