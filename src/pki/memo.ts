const capacity = 512;

/**
 * Remembers what a pure function gave, by `keyOf` its argument. The same few OIDs and roots come
 * with every certificate; input that never repeats merely empties the memory from time to time.
 */
export function memo<Argument, Result>(
  keyOf: (argument: Argument) => string,
  compute: (argument: Argument) => Result,
): (argument: Argument) => Result {
  const results = new Map<string, Result>();
  return (argument) => {
    const key = keyOf(argument);
    const known = results.get(key);
    if (known !== undefined) return known;

    const result = compute(argument);
    if (results.size === capacity) results.clear();
    results.set(key, result);
    return result;
  };
}
