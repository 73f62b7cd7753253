/**
 * The priorities. `urgent` is for work that is already in progress, and `expiring` for certificates close to expiry.
 */
export type Priority = "urgent" | "expiring" | "ordinary";

const PRIORITIES: readonly Priority[] = ["urgent", "expiring", "ordinary"];

/** Which priority is served first on each of eight turns. Every priority has a turn, so none can starve. */
const TURNS: readonly Priority[] = [
  "urgent",
  "urgent",
  "urgent",
  "urgent",
  "urgent",
  "urgent",
  "expiring",
  "ordinary",
];

/** Where an item waits. */
export interface QueuePosition {
  /** Usually a namespace. */
  readonly tenant: string;
  readonly priority: Priority;
}

/**
 * Items that wait. Higher priorities go first. Within a priority the tenants take turns, so an item
 * waits for one item of each other tenant, however many those have.
 */
export class FairLine<T> {
  /** For each priority, the tenants in the order of their turns. */
  readonly #tenants: Record<Priority, Map<string, Set<T>>> = {
    urgent: new Map(),
    expiring: new Map(),
    ordinary: new Map(),
  };
  readonly #places = new Map<T, QueuePosition>();
  #turn = 0;

  get size(): number {
    return this.#places.size;
  }

  /** Puts an item in line. One that is there already keeps its place, unless its priority is now higher. */
  add(item: T, place: QueuePosition): void {
    const known = this.#places.get(item);
    if (known && PRIORITIES.indexOf(known.priority) <= PRIORITIES.indexOf(place.priority)) return;

    this.delete(item);
    const tenants = this.#tenants[place.priority];
    tenants.set(place.tenant, (tenants.get(place.tenant) ?? new Set<T>()).add(item));
    this.#places.set(item, place);
  }

  delete(item: T): void {
    const place = this.#places.get(item);
    if (!place) return;
    this.#places.delete(item);
    const tenants = this.#tenants[place.priority];
    const items = tenants.get(place.tenant);
    items?.delete(item);
    if (items?.size === 0) tenants.delete(place.tenant);
  }

  /** Takes out the item whose turn it is. */
  take(): T | undefined {
    if (this.size === 0) this.#turn = 0;
    for (const priority of [TURNS[this.#turn] ?? "urgent", ...PRIORITIES]) {
      const tenants = this.#tenants[priority];
      for (const [tenant, items] of tenants) {
        const [item] = items;
        tenants.delete(tenant);
        tenants.set(tenant, items);
        this.delete(item as T);
        this.#turn = (this.#turn + 1) % TURNS.length;
        return item;
      }
    }
    return undefined;
  }
}
