/** One measured number. With `atLeast` or `atMost` it has a target; without, it is there for scale. */
export interface Figure {
  what: string;
  value: number;
  unit?: string;
  atLeast?: number;
  atMost?: number;
}

/** What a scenario is given. */
export interface Bench {
  /** With `--small`, sizes are cut down to check the benchmark itself, and targets are not judged. */
  small: boolean;
  /** With `--large`, `certificates/scale` holds 100,000 Certificates in place of 10,000. */
  large: boolean;
  report(figure: Figure): void;
}

/**
 * What each file in bench/ exports as `scenarios`, by name. They run one after another, and what one
 * has started through the test harness is stopped before the next.
 */
export type Scenarios = Record<string, (bench: Bench) => Promise<void>>;

/** Does `work` for 0 to `count` - 1, with `width` of them under way at a time. */
export async function inParallel(
  count: number,
  width: number,
  work: (index: number) => Promise<unknown>,
): Promise<void> {
  let next = 0;
  const lane = async () => {
    while (next < count) await work(next++);
  };
  await Promise.all(Array.from({ length: width }, lane));
}

/** How long `work` takes, in seconds. */
export async function secondsFor(work: () => unknown): Promise<number> {
  const started = performance.now();
  await work();
  return (performance.now() - started) / 1000;
}

/** The middle one of `values`. */
export function median(values: readonly number[]): number {
  return values.toSorted((a, b) => a - b)[values.length >> 1];
}
