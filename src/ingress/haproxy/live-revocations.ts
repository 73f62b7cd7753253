import type { Admin } from "./admin.js";
import type { ProxyFile } from "./files.js";
import { clientHostsMap, type Layout, revokedMap } from "./layout.js";
import { crlFileOf, listNameOf, type RevokedList, readRevokedList } from "./revoked-clients.js";
import type { RenderedSite } from "./site.js";

/** How much of a map goes into one command, which must fit HAProxy's buffer. */
const LONGEST_PAYLOAD = 12_000;

function* payloadsOf(lines: readonly string[]): Generator<string> {
  let payload = "";
  for (const line of lines) {
    if (payload && payload.length + line.length > LONGEST_PAYLOAD) {
      yield payload;
      payload = "";
    }
    payload += `${line}\n`;
  }
  if (payload) yield payload;
}

/** The maps of revoked client certificates that a running HAProxy holds. */
export class LiveRevocations {
  readonly #admin: Admin;
  readonly #layout: Layout;
  /** The sites that verify clients, as the maps have them. */
  readonly #sites: Map<string, RenderedSite>;
  /** The lists that the map holds, by the path of their file. Each is read when it is first needed. */
  #lists: Map<string, RevokedList | undefined>;

  constructor(admin: Admin, layout: Layout, sites: readonly RenderedSite[]) {
    this.#admin = admin;
    this.#layout = layout;
    this.#sites = new Map(sites.filter(listNameOf).map((site) => [site.key, site]));
    this.#lists = new Map(this.#files().map(({ path }) => [path, undefined]));
  }

  /** Whether a site still verifies clients with this file. */
  uses(path: string): boolean {
    return this.#files().some((file) => file.path === path);
  }

  /**
   * Applies a site's CRLs to its clients. Returns whether they newly list a compromised CA. The maps cannot
   * refuse resumed sessions under such a CA, because a session does not remember its chain.
   */
  async update(key: string, site: RenderedSite | undefined): Promise<{ revokesCa: boolean }> {
    const before = this.#sites.get(key);
    const [oldName, name] = [listNameOf(before), listNameOf(site)];
    if (name === oldName) return { revokesCa: false };

    const file = crlFileOf(site);
    if (file && !this.#lists.has(file.path)) await this.#replaceLists([...this.#files(), file]);
    const map = clientHostsMap(this.#layout);
    await this.#admin.run(name ? [oldName ? "set" : "add", "map", map, key, name] : ["del", "map", map, key]);
    if (site && name) this.#sites.set(key, site);
    else this.#sites.delete(key);

    return { revokesCa: before !== undefined && this.#revokedCas(site) > this.#revokedCas(before) };
  }

  #files(): ProxyFile[] {
    return [...this.#sites.values()].flatMap((site) => crlFileOf(site) ?? []);
  }

  #list(file: ProxyFile): RevokedList {
    const list = this.#lists.get(file.path) ?? readRevokedList(file);
    if (this.#lists.has(file.path)) this.#lists.set(file.path, list);
    return list;
  }

  #revokedCas(site: RenderedSite | undefined): number {
    const file = crlFileOf(site);
    return file ? this.#list(file).compromisedCas : 0;
  }

  /**
   * Replaces the whole map in one step. Deleting lines one by one would make HAProxy scan the map for each.
   */
  async #replaceLists(files: readonly ProxyFile[]): Promise<void> {
    const lists = new Map<string, RevokedList>();
    for (const file of files) if (!lists.has(file.path)) lists.set(file.path, this.#list(file));

    const map = revokedMap(this.#layout);
    const answer = await this.#admin.ask(["prepare", "map", map]);
    const [, version] = /^New version created: (\d+)/.exec(answer) ?? [];
    if (!version) throw new Error(`HAProxy answered "prepare map" with: ${answer}`);
    for (const payload of payloadsOf([...lists.values()].flatMap(({ lines }) => lines))) {
      await this.#admin.run(["add", "map", `@${version}`, map], undefined, payload);
    }
    await this.#admin.run(["commit", "map", `@${version}`, map]);
    this.#lists = lists;
  }
}
