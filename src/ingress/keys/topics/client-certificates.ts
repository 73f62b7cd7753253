import { respondingBackend } from "../../model/backend.js";
import { catchAll, type TlsHost } from "../../model/routing.js";
import { authorityOf } from "../../sources/certificates.js";
import { type Context, key, Refusal, type Topic } from "../key.js";
import { secretOfKey } from "../references.js";
import { objectName, oneOf } from "../values.js";

const authTlsSecret = key({
  name: "auth-tls-secret",
  scope: "host",
  type: objectName,
  guards: true,
  meaning: "A Secret whose `ca.crt`, and `ca.crl` if it has one, verify clients' certificates.",
});
const verifyClient = key({
  name: "auth-tls-verify-client",
  scope: "host",
  type: oneOf("on", "optional", "off"),
  default: "on",
  guards: true,
  meaning: "Whether a client must show a certificate.",
});

/** What the keys ask of clients' certificates, if anything. */
export function clientAuthorityOf(context: Context): TlsHost["clientAuthority"] {
  const verify = context.settings.get(verifyClient);
  const authority = verify === "off" ? undefined : secretOfKey(authTlsSecret, "ca", context, authorityOf);
  return authority && { authority, verify: verify === "on" ? "required" : "optional" };
}

export const clientCertificates: Topic = {
  title: "Client certificates",
  keys: [authTlsSecret, verifyClient],

  host(host, context) {
    const clientAuthority = clientAuthorityOf(context);
    if (!clientAuthority) return;
    if (!host.tls)
      throw new Refusal(host.owner, `auth-tls-secret needs ${host.name} to be listed under spec.tls`);
    host.tls.clientAuthority = clientAuthority;
  },

  route(_route, backend, { tls }) {
    if (!tls?.clientAuthority) return;
    // The handshake goes by the server name, so another host's name must not lead to this one's routes.
    backend.lines.guard.push(
      "http-request deny deny_status 421 if { ssl_fc } !{ ssl_fc_sni,lower,strcmp(txn.host) eq 0 }",
    );
    if (tls.clientAuthority.verify === "required")
      backend.lines.guard.push("http-request deny unless { ssl_c_used }");
  },

  /** A request that fell through to a wildcard's routes would bring a certificate from this host's CA. */
  served({ routes }, { tls, name, owner, httpsPorts }) {
    if (!tls?.clientAuthority) return;
    for (const port of httpsPorts)
      routes.push(catchAll({ port, host: name, owner }, respondingBackend(404), 3));
  },
};
