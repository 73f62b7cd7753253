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

/** The items of one tenant at one priority. */
interface Lane<T> extends QueuePosition {
  readonly items: Set<T>;
  /** Stands before the first item. A new iterator would step over every item that was taken, each time. */
  readonly front: Iterator<T>;
}

/**
 * Items that wait. Higher priorities go first. Within a priority the tenants take turns, so an item
 * waits for one item of each other tenant, however many those have.
 */
export class FairLine<T> {
  /** For each priority, the tenants in the order of their turns. */
  readonly #tenants: Record<Priority, Map<string, Lane<T>>> = {
    urgent: new Map(),
    expiring: new Map(),
    ordinary: new Map(),
  };
  readonly #places = new Map<T, Lane<T>>();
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
    const lane = tenants.get(place.tenant) ?? emptyLane<T>(place);
    tenants.set(place.tenant, lane);
    lane.items.add(item);
    this.#places.set(item, lane);
  }

  delete(item: T): void {
    const lane = this.#places.get(item);
    if (!lane) return;
    this.#places.delete(item);
    lane.items.delete(item);
    if (lane.items.size === 0) this.#tenants[lane.priority].delete(lane.tenant);
  }

  /** Takes out the item whose turn it is. */
  take(): T | undefined {
    if (this.size === 0) this.#turn = 0;
    for (const priority of [TURNS[this.#turn] ?? "urgent", ...PRIORITIES]) {
      const tenants = this.#tenants[priority];
      for (const [tenant, lane] of tenants) {
        const item: T = lane.front.next().value;
        tenants.delete(tenant);
        tenants.set(tenant, lane);
        this.delete(item);
        this.#turn = (this.#turn + 1) % TURNS.length;
        return item;
      }
    }
    return undefined;
  }
}

function emptyLane<T>({ tenant, priority }: QueuePosition): Lane<T> {
  const items = new Set<T>();
  return { tenant, priority, items, front: items.values() };
}
