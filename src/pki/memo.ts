const mostResults = 512;
/**
 * The limit on the total length of all keys. It bounds memory too, since a result is about as large as its
 * key.
 */
const mostText = 2 ** 20;

/**
 * Caches the results of a pure function, keyed by `keyOf` its argument. This helps because the same few OIDs
 * and roots come with every certificate. The cache is emptied when it is full. Results are shared, so they
 * must not be changed.
 */
export function memo<Argument, Result>(
  keyOf: (argument: Argument) => string,
  compute: (argument: Argument) => Result,
): (argument: Argument) => Result {
  const results = new Map<string, Result>();
  let text = 0;
  return (argument) => {
    const key = keyOf(argument);
    const known = results.get(key);
    if (known !== undefined) return known;

    const result = compute(argument);
    if (results.size === mostResults || text > mostText) {
      results.clear();
      text = 0;
    }
    results.set(key, result);
    text += key.length;
    return result;
  };
}
