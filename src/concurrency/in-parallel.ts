import pLimit from "p-limit";

/** Does `work` for each item, `width` at a time. */
export async function inParallel<T>(
  items: Iterable<T>,
  width: number,
  work: (item: T) => Promise<void>,
): Promise<void> {
  await pLimit(width).map(items, work);
}
