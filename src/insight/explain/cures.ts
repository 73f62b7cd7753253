/** What to do about a cause that issuers and servers put into words. The first that matches is given. */
const CURES: readonly (readonly [RegExp, string])[] = [
  [
    /Rate limited|rateLimited|Asked to wait/,
    "Wait: it is tried again when the limit ends. Deleting or renewing only uses up more of it. Try changes on the CA's staging server.",
  ],
  [
    /BADSIG|BADKEY|BADTIME|NOTAUTH|TSIG/,
    "The DNS server does not accept the TSIG key. Compare tsigKeyName, tsigAlgorithm and the Secret in tsigSecretSecretRef with the server's key file, and check both clocks.",
  ],
  [
    /did not add TXT.*REFUSED/,
    "Let the key update TXT records in the zone's update policy, or correct rfc2136.nameserver.",
  ],
  [
    /well-known\/acme-challenge.*\b40[134]\b|not the challenge's answer/,
    "Another server or route answers /.well-known/acme-challenge/. Check that the name's DNS record points at your ingress controller, and that the solver names that controller's class.",
  ],
  [
    /GET http\S+ failed|acme:error:connection/,
    "Port 80 of the name cannot be reached. Check its A and AAAA records, the load balancer and the firewall.",
  ],
  [/acme:error:caa/, "A CAA record forbids this CA. Add one that names it, or use another issuer."],
  [
    /rejectedIdentifier/,
    "The CA does not issue for this name. Take it out of the Certificate, or use another issuer.",
  ],
  [
    /externalAccountRequired/,
    "Set spec.acme.externalAccountBinding to the key ID and key that the CA gave you.",
  ],
  [/\b(no|none)\b.*\bsolver/i, "Give the issuer a solver for this name. A wildcard needs DNS-01."],
  [
    /DNS-01 self-check|acme:error:dns/,
    "The record is not seen at the zone's nameservers. Check the zone's delegation; with split DNS, set --dns01-recursive-nameservers.",
  ],
  [
    /self[- ]signed certificate|unable to (verify|get local issuer)/,
    "The server's own certificate is not trusted. Put its root into the issuer's caBundle.",
  ],
  [
    /ECONNREFUSED|ENOTFOUND|ETIMEDOUT|ENETUNREACH|EAI_AGAIN/,
    "Check the server's address in the issuer, and that the operator can reach it.",
  ],
  [
    /Secret .*(does not exist|not found)/,
    "Create that Secret, or correct its name. A ClusterIssuer's Secrets are in the --cluster-resource-namespace.",
  ],
];

/** The advice for a cause, or `otherwise`. */
export function cureFor(cause: string, otherwise: string): string {
  return CURES.find(([pattern]) => pattern.test(cause))?.[1] ?? otherwise;
}
