/** Does `work` for each item, `width` at a time. An item is taken only when its turn has come. */
export async function inParallel<T>(
  items: Iterable<T>,
  width: number,
  work: (item: T) => Promise<void>,
): Promise<void> {
  const iterator = items[Symbol.iterator]();
  const shared = { [Symbol.iterator]: () => iterator };
  const worker = async (): Promise<void> => {
    for (const item of shared) await work(item);
  };
  await Promise.all(Array.from({ length: width }, worker));
}
