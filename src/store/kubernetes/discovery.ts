import { apiVersionOf, type Kind } from "../../api/kind.js";
import { failedWith } from "../store-error.js";
import type { ApiClient } from "./client.js";
import { apiPath } from "./paths.js";

/** Which APIs a cluster serves. */
export class Discovery {
  readonly #client: ApiClient;
  readonly #asking = new Map<string, Promise<string[]>>();
  readonly #chosen = new WeakMap<Kind, string>();

  constructor(client: ApiClient) {
    this.#client = client;
  }

  /** Asks the server for the best `apiVersion` at which it serves `kind`. */
  async servedVersion(kind: Kind): Promise<string | undefined> {
    for (const version of kind.versions) {
      const apiVersion = apiVersionOf(kind, version);
      if ((await this.#resources(apiVersion)).includes(kind.plural)) {
        this.#chosen.set(kind, apiVersion);
        return apiVersion;
      }
    }
    this.forget(kind);
    return undefined;
  }

  /** The `apiVersion` to send a request to. It asks only where there is a choice that is not yet made. */
  async versionToUse(kind: Kind): Promise<string> {
    if (kind.versions.length === 1) return apiVersionOf(kind);
    return this.#chosen.get(kind) ?? (await this.servedVersion(kind)) ?? apiVersionOf(kind);
  }

  /** Drops the choice for a kind whose version has gone. */
  forget(kind: Kind): void {
    this.#chosen.delete(kind);
  }

  /** Kinds of one group that ask together share a request. */
  #resources(apiVersion: string): Promise<string[]> {
    const asking =
      this.#asking.get(apiVersion) ?? this.#ask(apiVersion).finally(() => this.#asking.delete(apiVersion));
    this.#asking.set(apiVersion, asking);
    return asking;
  }

  async #ask(apiVersion: string): Promise<string[]> {
    try {
      const { resources } = await this.#client.json<{ resources?: { name: string }[] | null }>({
        what: `discover ${apiVersion}`,
        method: "GET",
        path: apiPath(apiVersion),
      });
      return (resources ?? []).map(({ name }) => name);
    } catch (error) {
      if (failedWith(error, "Unserved", "NotFound")) return [];
      throw error;
    }
  }
}
