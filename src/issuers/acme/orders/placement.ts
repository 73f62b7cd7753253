import { AcmeError } from "../../../acme/acme-error.js";
import type { AcmeClient, Fetched, NewOrder } from "../../../acme/client.js";
import type { Authorization, ServerOrder } from "../../../acme/messages.js";
import { optionalStep } from "../../../acme/optional-step.js";
import type { Order, OrderAuthorization, OrderStatus } from "../../../api/acme/order.js";
import { keyOf, type ObjectRef } from "../../../api/object.js";
import type { Cache, Index } from "../../../runtime/cache.js";
import type { Clock } from "../../../time/clock.js";
import { newOrderFor } from "./new-order.js";

/** An account's list holds the orders that are still open, and at some servers all that it ever had. */
const MOST_CANDIDATES = 500;
/** The search only saves a second order, so it is given up at a server that will not show its orders. */
const MOST_UNREAD = 10;

/**
 * Places each Order at its server once. An order may have been placed although its URL was never stored:
 * the process ended, or the answer was lost. Unless that is ruled out, the account's orders are searched first.
 */
export class Placement {
  readonly #clock: Clock;
  readonly #withUrl: Index<Order>;
  readonly #neverPlaced = new Set<string>();
  /** Orders at which the server itself failed. They are placed again without `replaces`, which may be the cause. */
  readonly #failedAtServer = new Set<string>();
  /** Orders that the server has made, until their URL is stored. */
  readonly #placed = new Map<string, Fetched<ServerOrder>>();

  constructor(orders: Cache<Order>, clock: Clock) {
    this.#clock = clock;
    this.#withUrl = orders.index(({ status }) => (status?.url ? [status.url] : []));
    orders.subscribe((before, after) => {
      if (!before || (after && !after.status?.url)) return;
      this.#neverPlaced.delete(keyOf(before.metadata));
      this.#failedAtServer.delete(keyOf(before.metadata));
      this.#placed.delete(keyOf(before.metadata));
    });
  }

  /** Notes that this process is about to create an Order. */
  expect(ref: ObjectRef): void {
    this.#neverPlaced.add(keyOf(ref));
  }

  /** Another leader may place an Order before this process leads again, so none is known to be new. */
  endTerm(): void {
    this.#neverPlaced.clear();
  }

  /** Whether this process made an Order, and knows that the server has none for it. */
  isNew(ref: ObjectRef): boolean {
    return this.#neverPlaced.has(keyOf(ref));
  }

  /** The server's order for an Order that has no URL yet. */
  async place(order: Order, client: AcmeClient): Promise<Fetched<ServerOrder>> {
    const key = keyOf(order.metadata);
    const wanted = newOrderFor(order, this.#clock.now());
    const earlier =
      this.#placed.get(key) ?? (this.#neverPlaced.has(key) ? undefined : await this.#find(wanted, client));

    this.#neverPlaced.delete(key);
    try {
      const replaces = this.#failedAtServer.has(key) ? undefined : wanted.replaces;
      const placed = earlier ?? (await client.newOrder({ ...wanted, replaces }));
      this.#placed.set(key, placed);
      return placed;
    } catch (error) {
      if (error instanceof AcmeError && error.status < 500) this.#neverPlaced.add(key);
      if (error instanceof AcmeError && error.status === 500) this.#failedAtServer.add(key);
      throw error;
    }
  }

  async #find(wanted: NewOrder, client: AcmeClient): Promise<Fetched<ServerOrder> | undefined> {
    const isFree = (url: string): boolean =>
      this.#withUrl(url).length === 0 && ![...this.#placed.values()].some((placed) => placed.url === url);

    const listed = (await optionalStep(() => client.orderUrls())) ?? [];
    let unread = 0;
    for (const url of listed.filter(isFree).reverse().slice(0, MOST_CANDIDATES)) {
      const candidate = await optionalStep(() => client.order(url));
      if (!candidate && ++unread > MOST_UNREAD) break;
      if (candidate && isOpenFor(wanted, candidate) && isFree(url)) return candidate;
    }
    return undefined;
  }
}

function isOpenFor(wanted: NewOrder, { status, identifiers, profile }: ServerOrder): boolean {
  const namesOf = (list: NewOrder["identifiers"]) =>
    String(list.map(({ value }) => value.toLowerCase()).sort());
  return (
    (status === "pending" || status === "ready") &&
    namesOf(identifiers) === namesOf(wanted.identifiers) &&
    (!wanted.profile || wanted.profile === profile)
  );
}

/** A new order as an Order's status holds it. */
export function placedStatus({ url, finalize, status, authorizations }: Fetched<ServerOrder>): OrderStatus {
  return {
    url,
    finalizeURL: finalize,
    state: status === "pending" ? "pending" : "ready",
    reason: undefined,
    authorizations: authorizations.map((url) => ({ url })),
  };
}

/** An authorization as an Order's status holds it. */
export function authorizationStatus(authorization: Fetched<Authorization>): OrderAuthorization {
  const { url, identifier, wildcard = false, status, challenges } = authorization;
  return {
    url,
    identifier: identifier.value,
    wildcard,
    initialState: status === "valid" || status === "pending" ? status : "invalid",
    // A token becomes part of a path, so nothing but base64url will do (RFC 8555 §8.3).
    challenges: (challenges ?? []).flatMap(({ type, url, token }) =>
      token && /^[\w-]+$/.test(token) ? [{ type, url, token }] : [],
    ),
  };
}
