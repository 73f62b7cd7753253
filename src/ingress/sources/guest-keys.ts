/** Warnings for an Ingress that sets host-wide keys on a host which belongs to another namespace. */
import { isDeepStrictEqual } from "node:util";
import type { View } from "../inputs/source.js";
import { type Context, type IngressHost, RouteRefusal } from "../keys/key.js";
import { globalSettings } from "../keys/layers.js";
import { acme } from "../keys/topics/acme.js";
import { authTlsSecret, clientAuthorityOf } from "../keys/topics/client-certificates.js";
import { topics } from "../keys/topics.js";
import { nameOf } from "../model/claims.js";
import type { Served } from "./ingress-class.js";
import { tlsEntriesOf } from "./ingress-rules.js";

/** The host-wide keys, except ACME's. Those affect only the Ingress's own Secrets, whoever owns the host. */
const hostKeys = topics
  .filter((topic) => topic !== acme)
  .flatMap((topic) => topic.keys)
  .filter(({ scope }) => scope === "host");

function warnBoth({ ingress }: Served, { name, owner }: IngressHost, what: string, { warn }: View): void {
  const host = name || "any host";
  warn(ingress, "HostConflict", `${what} is ignored: ${host} belongs to ${nameOf(owner)}`);
  warn(owner, "HostConflict", `${nameOf(ingress)} sets ${what} for ${host}, which is ignored`);
}

/** Warns of a guest that names a certificate for a host whose owner names one. */
export function warnOfUnusedCertificate(guest: Served, host: IngressHost, view: View): void {
  if (tlsEntriesOf(guest.ingress, host.name).some(({ secretName }) => secretName))
    warnBoth(guest, host, "tls.secretName", view);
}

/** Warns of a guest's host keys. It throws a `Refusal` if they ask more of clients than the host does. */
export function checkGuestKeys(guest: Served, host: IngressHost, hostContext: Context): void {
  const { view, settings } = hostContext;
  const wished = globalSettings(view).under(guest.own, ...guest.inherited);
  for (const key of hostKeys) {
    const text = guest.own.values.get(key.name)?.trim();
    const inForce = settings.origin(key)?.values.get(key.name)?.trim() ?? key.default;
    if (text !== undefined && text !== inForce) warnBoth(guest, host, key.name, view);
  }

  const asked = wished.isLocal(authTlsSecret) && clientAuthorityOf({ view, settings: wished });
  if (!asked) return;
  const given = host.tls?.clientAuthority && clientAuthorityOf(hostContext);
  const isLaxer = asked.verify === "required" && given?.verify !== "required";
  if (isLaxer || !isDeepStrictEqual(asked.authority, given?.authority))
    throw new RouteRefusal(
      guest.ingress,
      `auth-tls-secret cannot be applied to a host of ${nameOf(host.owner)}`,
    );
}
