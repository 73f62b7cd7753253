import type { Admin } from "./admin.js";
import { type Configuration, type Frame, needKey, renderConfiguration, withNames } from "./configuration.js";
import { type Layout, routeMap } from "./layout.js";
import { LiveBackends } from "./live-backends.js";
import { LiveCertificates } from "./live-certificates.js";
import { LiveRevocations } from "./live-revocations.js";
import { LiveTraffic, type Total } from "./live-traffic.js";
import { boundAddresses } from "./ports.js";
import { crlFileOf } from "./revoked-clients.js";
import type { RenderedSite } from "./site.js";
import { countsTraffic, type TrafficReport } from "./traffic-metrics.js";
import { type BackendUse, namesOf, trafficKey, usesByBackend } from "./traffic-names.js";

/** One HAProxy worker process: what it serves, and the commands that change that without a reload. */
export class Worker {
  readonly frame: Frame;
  readonly ports: ReadonlySet<number>;
  readonly backends: LiveBackends;
  readonly certificates: LiveCertificates;
  readonly traffic: LiveTraffic;

  readonly #revocations: LiveRevocations;
  readonly #sites: Map<string, RenderedSite>;
  readonly #met: ReadonlySet<string>;
  readonly #layout: Layout;

  constructor(
    readonly pid: number,
    readonly admin: Admin,
    layout: Layout,
    configuration: Configuration,
    totals: Map<string, Total>,
  ) {
    this.#layout = layout;
    this.frame = configuration.frame;
    this.ports = new Set(
      boundAddresses(configuration.files.get(layout.configFile) ?? "").map(({ port }) => port),
    );
    this.backends = new LiveBackends(admin, configuration);
    this.certificates = new LiveCertificates(admin, layout, configuration);
    this.traffic = new LiveTraffic(admin, layout, configuration, totals);
    this.#revocations = new LiveRevocations(admin, layout, configuration.sites);
    this.#sites = new Map(configuration.sites.map((site) => [site.key, site]));
    this.#met = configuration.met;
  }

  /** Whether a site can be given this state without a reload. */
  canTake(key: string, site: RenderedSite | undefined): boolean {
    // Removing a port's default certificate needs a reload.
    if (!site) return !this.#sites.get(key)?.needs.some(({ type }) => type === "defaultLine");
    return (
      site.needs.every((need) => this.#met.has(needKey(site.port, need))) &&
      this.backends.haveRoomFor(site.backends.values())
    );
  }

  /** Changes a site so that every request during the change sees either the old state or the new one. */
  async apply(key: string, site: RenderedSite | undefined): Promise<void> {
    const before = this.#sites.get(key);
    // Do this first, so that revoked clients are refused even if a CRL is too large for a command.
    const { revokesCa } = await this.#revocations.update(key, site);
    if (site) {
      const backends = [...site.backends.values()];
      for (const file of [...site.files, ...backends.flatMap(({ files }) => files)])
        await this.certificates.load(file);
      for (const backend of backends) await this.backends.use(backend, key);
      await this.#renameBackends(site, key, site);
      await this.certificates.addLines(site);
    }
    await this.#changeEntries(before?.entries ?? new Map(), site?.entries ?? new Map());
    this.#sites.delete(key);
    if (site) this.#sites.set(key, site);
    if (!before) return;

    await this.certificates.removeLines(before, site);
    for (const id of before.backends.keys()) {
      if (!site?.backends.has(id)) await this.backends.release(id, key);
    }
    await this.#renameBackends(before, key, site);

    const oldCrls = crlFileOf(before);
    if (oldCrls && !this.#revocations.uses(oldCrls.path)) await this.certificates.unload(oldCrls);
    if (revokesCa)
      throw new Error("a CA was revoked as compromised, and only a reload ends its clients' sessions");
  }

  /** Reads HAProxy's counts, and forgets the totals of routes that have gone. */
  async reportTraffic(): Promise<TrafficReport> {
    const rows = await this.traffic.read();
    const backends = [...usesByBackend(this.#sites.values())].flatMap(([id, uses]) => {
      const section = this.backends.nameOf(id) ?? "";
      const [names, row] = [this.traffic.namesOf(section), rows.get(section)];
      return names && row ? [{ names, uses, row }] : [];
    });
    const { totals } = this.traffic;
    const inUse = new Set(backends.filter(countsTraffic).map(({ names }) => trafficKey(names)));
    for (const key of totals.keys()) if (!inUse.has(key)) totals.delete(key);
    return { totals: [...totals.values()], backends };
  }

  /** The files from which a new HAProxy would serve what this one does. */
  files(): ReadonlyMap<string, string> {
    return renderConfiguration(this.frame, [...this.#sites.values()], this.#layout).files;
  }

  /** Names some backends after their routes, with `site` as the state of the site `key`. */
  async #renameBackends(
    { backends }: RenderedSite,
    key: string,
    site: RenderedSite | undefined,
  ): Promise<void> {
    for (const [id, { name }] of backends) {
      const section = this.backends.nameOf(id);
      if (section && this.backends.usersOf(id).size > 0)
        await this.traffic.rename(section, name, namesOf(this.#usesOf(id, key, site)));
    }
  }

  *#usesOf(id: string, key: string, site: RenderedSite | undefined): Iterable<BackendUse> {
    for (const user of this.backends.usersOf(id)) {
      const uses = (user === key ? site : this.#sites.get(user))?.uses ?? [];
      yield* uses.filter(({ backendId }) => backendId === id);
    }
  }

  async #changeEntries(
    before: ReadonlyMap<string, string>,
    after: ReadonlyMap<string, string>,
  ): Promise<void> {
    const map = routeMap(this.#layout);
    for (const [key, value] of after) {
      if (before.get(key) === value) continue;
      const named = withNames(value, (id) => this.backends.nameOf(id));
      await this.admin.run([before.has(key) ? "set" : "add", "map", map, key, named]);
    }
    for (const key of [...before.keys()].reverse()) {
      if (!after.has(key)) await this.admin.run(["del", "map", map, key]);
    }
  }
}
