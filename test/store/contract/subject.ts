import type { Kind } from "../../../src/api/kind.js";
import type { Store } from "../../../src/store/store.js";

/** A store under test. */
export interface Subject {
  store: Store;
  namespace(): Promise<string>;
}

/** Gives a test the store and an empty namespace. */
export type Fresh = () => Promise<{ store: Store; namespace: string }>;

/** A kind that no store serves. */
export const Unicorn: Kind = {
  group: "myth.test",
  versions: ["v1"],
  kind: "Unicorn",
  plural: "unicorns",
  namespaced: true,
};

export const certificateSpec = { secretName: "tls", dnsNames: ["a.test"], issuerRef: { name: "ca" } };

/** The reason for which a call fails. */
export function failureOf(call: Promise<unknown>): Promise<string> {
  return call.then(
    () => "no failure",
    (error) => error.reason ?? String(error),
  );
}
