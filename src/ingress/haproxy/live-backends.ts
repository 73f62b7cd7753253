import type { Admin } from "./admin.js";
import type { RenderedBackend, Server } from "./backend.js";
import type { Configuration } from "./configuration.js";

/** A server of the running HAProxy. One that is retired takes no new traffic, and is deleted once it has none. */
interface LiveServer {
  readonly name: string;
  weight: number;
  retired: boolean;
  /**
   * When a retired server was first seen without connections, and its total count of connections at that
   * time.
   */
  quiet?: { readonly since: number; readonly total: string };
}

/**
 * A request that waits to try a server again is not counted among its connections, and HAProxy 2.6
 * crashes if the server is deleted meanwhile. That wait is at most a second.
 */
const QUIET_BEFORE_DELETION = 1500;

/** A backend section of the running HAProxy. */
interface Slot {
  readonly id: string;
  readonly name: string;
  readonly shape: string;
  readonly wasSpare: boolean;
  /** Keyed by the parts of a server that cannot change while it runs. */
  readonly servers: Map<string, LiveServer>;
  /** The keys of the sites that route to it. */
  readonly users: Set<string>;
}

const identityOf = ({ name, words }: Server): string => `${name} ${words.join(" ")}`;

/**
 * The backends of a running HAProxy. It cannot add backends at run time, so new ones use empty spare
 * backends.
 */
export class LiveBackends {
  readonly #slots = new Map<string, Slot>();
  readonly #spares: Map<string, string[]>;
  readonly #untidy = new Set<Slot>();
  #renamed = 0;
  readonly #admin: Admin;

  constructor(admin: Admin, { backends, spares, sites }: Configuration) {
    this.#admin = admin;
    this.#spares = new Map([...spares].map(([shape, names]) => [shape, [...names]]));
    for (const [id, { name, backend }] of backends) {
      const live = (server: Server): [string, LiveServer] => [
        identityOf(server),
        { name: server.name, weight: server.weight, retired: false },
      ];
      const servers = new Map(backend.servers.map(live));
      this.#slots.set(id, { id, name, shape: backend.shape.id, wasSpare: false, servers, users: new Set() });
    }
    for (const site of sites) {
      for (const id of site.backends.keys()) this.#slots.get(id)?.users.add(site.key);
    }
  }

  nameOf(id: string): string | undefined {
    return this.#slots.get(id)?.name;
  }

  /** The keys of the sites that route to a backend. */
  usersOf(id: string): ReadonlySet<string> {
    return this.#slots.get(id)?.users ?? new Set();
  }

  /** Whether there are spares for those of these backends that do not run yet. */
  haveRoomFor(backends: Iterable<RenderedBackend>): boolean {
    const shapes = [...backends].filter(({ id }) => !this.#slots.has(id)).map(({ shape }) => shape.id);
    return shapes.every(
      (shape) => shapes.filter((other) => other === shape).length <= (this.#spares.get(shape)?.length ?? 0),
    );
  }

  /** Makes a backend serve a site with these servers. New servers are added before old ones are removed. */
  async use(backend: RenderedBackend, site: string): Promise<void> {
    const slot = this.#slots.get(backend.id) ?? this.#takeSpare(backend);
    const wanted = new Map(backend.servers.map((server) => [identityOf(server), server]));
    slot.users.add(site);

    for (const [identity, server] of wanted) {
      const live = slot.servers.get(identity) ?? (await this.#add(slot, server, backend));
      const path = `${slot.name}/${live.name}`;
      if (live.weight !== server.weight)
        await this.#admin.run(["set", "weight", path, String(server.weight)]);
      if (live.retired) await this.#admin.run(["enable", "server", path]);
      live.weight = server.weight;
      live.retired = false;
    }
    await this.#retire(slot, (identity) => !wanted.has(identity));
  }

  /** Notes that a site no longer routes to a backend. */
  async release(id: string, site: string): Promise<void> {
    const slot = this.#slots.get(id);
    if (!slot?.users.delete(site) || slot.users.size > 0) return;
    this.#untidy.add(slot);
    await this.#retire(slot, () => true);
  }

  /** Deletes the retired servers that have no connection left, and frees the spares that are empty again. */
  async tidy(): Promise<void> {
    for (const slot of this.#untidy) {
      for (const [identity, { name }] of await this.#unused(slot)) {
        const answer = await this.#admin.ask(["del", "server", `${slot.name}/${name}`]);
        if (answer.includes("Server deleted")) slot.servers.delete(identity);
      }
      if ([...slot.servers.values()].some(({ retired }) => retired)) continue;

      this.#untidy.delete(slot);
      if (slot.wasSpare && slot.users.size === 0) {
        this.#slots.delete(slot.id);
        this.#spares.get(slot.shape)?.push(slot.name);
      }
    }
  }

  /** The retired servers of a backend that no request can still be using. */
  async #unused(slot: Slot): Promise<[string, LiveServer][]> {
    if (![...slot.servers.values()].some(({ retired }) => retired)) return [];
    // The 4 asks for servers. The columns are pxname, svname, qcur, qmax, scur, smax, slim and stot.
    const report = await this.#admin.ask(["show", "stat", slot.name, "4", "-1"]);
    const rows = new Map(
      report
        .split("\n")
        .map((line) => line.split(",", 8))
        .map((row) => [row[1], row]),
    );
    const now = performance.now();

    return [...slot.servers].filter(([, server]) => {
      const { 4: current, 7: total = "" } = rows.get(server.name) ?? [];
      if (!server.retired || current !== "0") server.quiet = undefined;
      else if (server.quiet?.total !== total) server.quiet = { since: now, total };
      return server.quiet !== undefined && now - server.quiet.since > QUIET_BEFORE_DELETION;
    });
  }

  #takeSpare({ id, shape }: RenderedBackend): Slot {
    const name = this.#spares.get(shape.id)?.shift();
    if (!name) throw new Error("no spare backend is left");
    const slot: Slot = { id, name, shape: shape.id, wasSpare: true, servers: new Map(), users: new Set() };
    this.#slots.set(id, slot);
    return slot;
  }

  async #add(slot: Slot, server: Server, { shape }: RenderedBackend): Promise<LiveServer> {
    const { words, weight } = server;
    const isTaken = [...slot.servers.values()].some(({ name }) => name === server.name);
    const name = isTaken ? `${server.name}.${++this.#renamed}` : server.name;
    const path = `${slot.name}/${name}`;

    await this.#admin.run(
      ["add", "server", path, ...words, "weight", String(weight)],
      /New server registered/,
    );
    const live = { name, weight, retired: true };
    slot.servers.set(identityOf(server), live);

    if (words.includes("check")) await this.#admin.run(["enable", "health", path]);
    if (words.includes("agent-check")) await this.#admin.run(["enable", "agent", path]);
    if (shape.lines.some((line) => /^cookie .* dynamic\b/.test(line))) {
      await this.#admin.run(["enable", "dynamic-cookie", "backend", slot.name]);
    }
    return live;
  }

  async #retire(slot: Slot, isOld: (identity: string) => boolean): Promise<void> {
    for (const [identity, server] of slot.servers) {
      if (server.retired || !isOld(identity)) continue;
      const path = `${slot.name}/${server.name}`;
      // An agent check could enable the server again.
      if (identity.includes(" agent-check")) await this.#admin.run(["disable", "agent", path]);
      await this.#admin.run(["disable", "server", path]);
      server.retired = true;
      server.quiet = undefined;
      this.#untidy.add(slot);
    }
  }
}
