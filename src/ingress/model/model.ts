import { type Backend, consultedBy, innerName } from "./backend.js";
import { type Settled, settleClaims } from "./claims.js";
import { INNER_PORT, type Listener } from "./listener.js";
import { byAge, byPrecedence, byText } from "./precedence.js";
import { catchAll, type Fragment, type HostPattern, type HttpRoute, type Placed } from "./routing.js";

/** All that is served under one host pattern on one port. */
export interface Site extends Settled {
  readonly port: number;
  readonly host: HostPattern;
  /** The winner first. */
  readonly routes: readonly HttpRoute[];
}

/** What tells one site from all others. */
export function siteKey({ port, host }: Pick<Placed, "port" | "host">): string {
  return `${port}/${host}`;
}

/** The fragments of all sources, merged by site. It remembers which sites a change has touched. */
export class Model {
  readonly #fragments = new Map<string, Fragment>();
  /** The parts that have something on each site. */
  readonly #parts = new Map<string, Set<string>>();
  /** The fragments that hold more than sites. */
  readonly #framing = new Map<string, Fragment>();
  #changedSites = new Set<string>();
  #frameChanged = false;

  /** Replaces what a part adds. */
  set(part: string, given: Fragment | undefined): void {
    const fragment = given && withConsulted(given);
    for (const key of siteKeysOf(this.#fragments.get(part))) {
      const parts = this.#parts.get(key);
      parts?.delete(part);
      if (parts?.size === 0) this.#parts.delete(key);
      this.#changedSites.add(key);
    }
    for (const key of siteKeysOf(fragment)) {
      this.#parts.set(key, (this.#parts.get(key) ?? new Set<string>()).add(part));
      this.#changedSites.add(key);
    }
    if (fragment) this.#fragments.set(part, fragment);
    else this.#fragments.delete(part);

    if (this.#framing.delete(part)) this.#frameChanged = true;
    if (fragment?.proxy || fragment?.listeners?.length || fragment?.expected?.length) {
      this.#framing.set(part, fragment);
      this.#frameChanged = true;
    }
  }

  /** What has changed since the last call: sites by key, and whether anything else has. */
  takeChanges(): { sites: Set<string>; frame: boolean } {
    const changes = { sites: this.#changedSites, frame: this.#frameChanged };
    this.#changedSites = new Set();
    this.#frameChanged = false;
    return changes;
  }

  siteKeys(): string[] {
    return [...this.#parts.keys()];
  }

  /** A site, which is empty if nothing is served there. */
  site(key: string, listeners: ReadonlyMap<number, Listener> | undefined): Site {
    const slash = key.indexOf("/");
    const port = Number(key.slice(0, slash));
    const host = key.slice(slash + 1);
    const parts = [...(this.#parts.get(key) ?? [])].sort(byText);
    const fragments = parts.flatMap((part) => this.#fragments.get(part) ?? []);
    const gather = <T extends Placed>(pick: (fragment: Fragment) => readonly T[] | undefined): T[] =>
      fragments
        .flatMap((fragment) => pick(fragment) ?? [])
        .filter((at) => at.port === port && at.host === host);

    return {
      port,
      host,
      routes: gather((fragment) => fragment.routes).sort(byPrecedence),
      ...settleClaims(
        gather((fragment) => fragment.streams),
        gather((fragment) => fragment.tlsHosts),
        listeners?.get(port)?.protocol,
      ),
    };
  }

  get proxy(): Fragment["proxy"] {
    return [...this.#framing.values()].find((fragment) => fragment.proxy)?.proxy;
  }

  /** The listeners that sources ask for, the strongest claim to a port first. */
  get listeners(): Listener[] {
    return [...this.#framing.values()]
      .flatMap((fragment) => fragment.listeners ?? [])
      .sort((a, b) => byAge(a.owner, b.owner));
  }

  get expected(): Backend[] {
    return [...this.#framing.values()].flatMap((fragment) => fragment.expected ?? []);
  }
}

/** Adds routes to the backends that a fragment's own consult. */
function withConsulted(fragment: Fragment): Fragment {
  const { routes = [] } = fragment;
  const inner = routes
    .flatMap(({ backends }) => backends.flatMap(({ backend }) => consultedBy(backend.policies)))
    .map((backend) =>
      catchAll({ port: INNER_PORT, host: innerName(backend), owner: backend.owner }, backend, 0),
    );
  return inner.length > 0 ? { ...fragment, routes: [...routes, ...inner] } : fragment;
}

function siteKeysOf({ routes = [], streams = [], tlsHosts = [] }: Fragment = {}): Set<string> {
  return new Set([...routes, ...streams, ...tlsHosts].map(siteKey));
}
