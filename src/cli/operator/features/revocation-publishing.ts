import { Option } from "commander";
import { ClusterIssuer, Issuer } from "../../../api/cert-manager/issuer.js";
import { ConfigMap, Secret } from "../../../api/kubernetes/core.js";
import { parseRevocationUrl } from "../../../authority/revocation/urls.js";
import { addRevocationPublishing } from "../../../revocation/publish/index.js";
import { type ListenAddress, parseListenAddress } from "../../../runtime/health-server.js";
import { SECOND } from "../../../time/clock.js";
import { flagValue, UsageError } from "../../exit.js";
import { durationFlag } from "../../flags/value-flags.js";
import type { OperatorFeature } from "../feature.js";

interface Flags {
  readonly revocationListen?: ListenAddress;
  readonly revocationUrl?: string;
  readonly crlDuration: number;
}

/** The dates of a CRL are whole seconds, and it is signed again after a third of its life. */
const SHORTEST_CRL = 6 * SECOND;

/** The CRLs of CA issuers, and the server of CRLs and OCSP answers. */
export const revocationPublishingFeature: OperatorFeature<Flags> = {
  kinds: [Issuer, ClusterIssuer, Secret, ConfigMap],

  flags: () => [
    new Option("--revocation-listen <host:port>", "serve the CRLs of CA issuers, and OCSP").argParser(
      flagValue(parseListenAddress),
    ),
    new Option(
      "--revocation-url <url>",
      "where clients reach that server; new certificates name it",
    ).argParser(flagValue(parseRevocationUrl)),
    durationFlag("crl-duration", "how long a CRL is valid; it is renewed after a third of that", "72h"),
  ],

  setUp(runtime, { revocationListen, revocationUrl, crlDuration }, { authority, clusterResourceNamespace }) {
    if (crlDuration < SHORTEST_CRL) throw new UsageError("--crl-duration must be at least 6s");
    addRevocationPublishing(runtime, authority.cas, {
      clusterResourceNamespace,
      duration: crlDuration,
      listen: revocationListen,
      url: revocationUrl,
    });
  },
};
