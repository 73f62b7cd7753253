import { PkiError } from "../../pki/index.js";

/** The address of a transit engine of Vault, or of a key in it. */
export interface TransitUri {
  /** Vault's URL, up to `/v1`. */
  readonly server: string;
  readonly mount: string;
  readonly key?: string;
  /** A namespace of Vault Enterprise. */
  readonly namespace?: string;
  /** Where the AppRole login is mounted. */
  readonly approle?: string;
}

const PARAMETERS = ["namespace", "approle"] as const;

/** Reads the URL that Vault's API has for a key, such as `https://vault:8200/v1/transit/keys/root`. */
export function parseTransitUri(text: string): TransitUri {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  const [, base, mount, key] =
    /^(.*?)\/v1\/([\w./-]+)\/keys(?:\/([\w.-]+)?)?$/.exec(url?.pathname ?? "") ?? [];
  if (!url || !mount || url.username || url.password) {
    throw new PkiError(
      "write the URL of a transit key, such as https://vault.example.com:8200/v1/transit/keys/root",
    );
  }
  for (const [name, value] of url.searchParams) {
    if (!PARAMETERS.some((each) => each === name) || !/^[\w-]+(\/[\w-]+)*\/?$/.test(value)) {
      throw new PkiError(`its query may have only ${PARAMETERS.join(" and ")}, each with a path`);
    }
  }
  const [namespace, approle] = PARAMETERS.map((name) => url.searchParams.get(name) ?? undefined);
  return { server: url.origin + base, mount, key, namespace, approle };
}

/** The URL of an engine, or of the key with this name in it. */
export function formatTransitUri(uri: TransitUri, key = ""): string {
  const query = PARAMETERS.flatMap((name) => (uri[name] ? [`${name}=${uri[name]}`] : [])).join("&");
  return `${uri.server}/v1/${uri.mount}/keys/${key}${query && `?${query}`}`;
}
