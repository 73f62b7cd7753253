/**
 * State that belongs to one term of leadership. The function that this returns takes the signal of a
 * reconcile or a task, and gives that term's own state, made on first use.
 *
 * Keep here whatever a reconcile remembers of its own work. Another replica may lead between two
 * terms, so what an earlier term knew can be wrong. And a reconcile can outlive its term, so it must
 * have no way to change what the next term knows.
 */
export function perTerm<T extends object>(create: (term: AbortSignal) => T): (term: AbortSignal) => T {
  const states = new WeakMap<AbortSignal, T>();
  return (term) => {
    const state = states.get(term) ?? create(term);
    states.set(term, state);
    return state;
  };
}
