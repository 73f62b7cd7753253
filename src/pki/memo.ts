const mostResults = 512;
/** The length of all keys together. A result is about as large as the text that it was read from. */
const mostText = 2 ** 20;

/**
 * Remembers what a pure function gave, by `keyOf` its argument. The same few OIDs and roots come
 * with every certificate; input that never repeats merely empties the memory from time to time.
 * Results are shared, so they must not be changed.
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
