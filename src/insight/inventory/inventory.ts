import type { Kind } from "../../api/kind.js";
import { workloadKinds } from "../../api/kubernetes/apps.js";
import { ConfigMap } from "../../api/kubernetes/core.js";
import { keyOf } from "../../api/object.js";
import { normalSerial } from "../../authority/history/entry.js";
import { describeKey } from "../../pki/index.js";
import { timestamp } from "../../time/clock.js";
import { judgedKinds, type OperatorNamespaces, Overview } from "../health/overview.js";
import { ListedSource } from "../objects/listed-source.js";
import type { Lookup } from "../objects/lookup.js";
import { type FoundCertificate, findCertificates, rootHolderKinds } from "./find-certificates.js";
import { loadUsers } from "./users.js";
import { type Weakness, weaknessesOf } from "./weaknesses.js";

/** One certificate. `inventory -o json` prints these. One that cannot be read has only its place. */
export interface InventoryEntry
  extends Pick<FoundCertificate, "kind" | "namespace" | "name" | "field" | "managedBy"> {
  readonly subject?: string;
  readonly issuer?: string;
  readonly names?: readonly string[];
  readonly serial?: string;
  readonly fingerprint?: string;
  readonly isCA?: boolean;
  readonly key?: string;
  readonly notBefore?: string;
  readonly notAfter?: string;
  /** When it, or a CA of its chain, ends. */
  readonly expires?: string;
  readonly usedBy: readonly string[];
  readonly weaknesses: readonly Weakness[];
}

/** Every certificate in a scope, soonest expiry first. */
export interface Inventory {
  readonly certificates: readonly InventoryEntry[];
  /** What the user may not read, and the list may therefore lack. */
  readonly unseen: string[];
}

/** Every kind that an inventory reads. */
export const inventoryKinds: readonly Kind[] = [
  ...judgedKinds,
  ConfigMap,
  ...rootHolderKinds,
  ...workloadKinds,
];

/** Takes the inventory of one namespace, or of all and of what is outside them. */
export async function takeInventory(
  lookup: Lookup,
  scope: OperatorNamespaces & { readonly namespace?: string },
  now: Date,
): Promise<Inventory> {
  const source = new ListedSource(lookup);
  const overview = await Overview.load(source, { ...scope, operator: "unknown" });
  const [all, usersOf] = await Promise.all([findCertificates(source, overview), loadUsers(source, overview)]);

  const order = (entry: InventoryEntry): string =>
    `${entry.expires ?? ""} ${entry.kind} ${keyOf(entry)} ${entry.field}`;
  const certificates = all
    .map((found) => ({ ...describeFound(found, now), usedBy: usersOf(found) }))
    .sort((a, b) => (order(a) < order(b) ? -1 : 1));
  return { certificates, unseen: [...lookup.unseen].sort() };
}

/** All that the inventory says of a certificate, but for who uses it. */
export function describeFound(found: FoundCertificate, now: Date): Omit<InventoryEntry, "usedBy"> {
  const { certificate, chain, ...place } = found;
  const weaknesses = weaknessesOf(found, now);
  if (!certificate) return { ...place, weaknesses };
  const { subject, issuer, names, serial, fingerprint, isCA, key, notBefore, notAfter } = certificate;
  return {
    ...place,
    subject,
    issuer,
    names,
    serial: normalSerial(serial),
    fingerprint,
    isCA,
    key: describeKey(key),
    notBefore: timestamp(notBefore),
    notAfter: timestamp(notAfter),
    expires: timestamp((chain?.firstToExpire ?? certificate).notAfter),
    weaknesses,
  };
}
