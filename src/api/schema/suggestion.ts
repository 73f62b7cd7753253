/** The fewest insertions, deletions, changes and swaps of neighbours that turn one word into another. */
export function editDistance(from: string, to: string): number {
  let older: number[] = [];
  let previous = Array.from({ length: to.length + 1 }, (_, column) => column);

  for (let row = 1; row <= from.length; row++) {
    const current = [row];
    for (let column = 1; column <= to.length; column++) {
      const same = from[row - 1] === to[column - 1];
      const swapped = from[row - 1] === to[column - 2] && from[row - 2] === to[column - 1];
      current[column] = Math.min(
        (previous[column] ?? Infinity) + 1,
        (current[column - 1] ?? Infinity) + 1,
        (previous[column - 1] ?? Infinity) + (same ? 0 : 1),
        swapped ? (older[column - 2] ?? Infinity) + 1 : Infinity,
      );
    }
    [older, previous] = [previous, current];
  }
  return previous[to.length] ?? Infinity;
}

/** The word in `known` that `word` is most likely a misspelling of, if any is close enough. */
export function closestWord(word: string, known: readonly string[]): string | undefined {
  const typed = word.toLowerCase();
  const tolerance = Math.min(3, Math.ceil(typed.length / 4));

  const near = known
    .filter((candidate) => Math.abs(candidate.length - typed.length) <= tolerance)
    .map((candidate) => ({ candidate, distance: editDistance(typed, candidate.toLowerCase()) }))
    .filter(({ distance }) => distance <= tolerance)
    .sort((a, b) => a.distance - b.distance);
  if (near[0]) return near[0].candidate;

  return typed.length < 3 ? undefined : known.find((candidate) => candidate.toLowerCase().startsWith(typed));
}
