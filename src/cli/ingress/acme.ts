import { Option } from "commander";
import { type ObjectRef, refOf } from "../../api/object.js";
import { AcmeSigner } from "../../ingress/acme/signer.js";
import type { Runtime } from "../../runtime/runtime.js";
import { flagValue } from "../exit.js";
import { booleanFlag } from "../flags/boolean-flag.js";
import { durationFlag } from "../flags/value-flags.js";

/** The values of `acmeServerFlags`. */
export interface AcmeServerFlags {
  readonly acmeServer: boolean;
  readonly acmeCheckPeriod: number;
  readonly acmeFailInitialDuration: number;
  readonly acmeFailMaxDuration: number;
  readonly acmeElectionId?: ObjectRef;
  readonly acmeSecretKeyName: ObjectRef;
  readonly acmeTokenConfigmapName: ObjectRef;
  readonly acmeTrackTlsAnnotation: boolean;
}

function parseRef(text: string): ObjectRef {
  if (!/^([a-z0-9-]+\/)?[a-z0-9.-]+$/.test(text)) throw new Error("Write NAME or NAMESPACE/NAME.");
  return refOf(text);
}

function refFlag(name: string, description: string, byDefault?: string): Option {
  const option = new Option(`--${name} <[namespace/]name>`, description).argParser(flagValue(parseRef));
  return byDefault ? option.default({ name: byDefault }, byDefault) : option;
}

/** haproxy-ingress's flags for its own ACME client. */
export function acmeServerFlags(): Option[] {
  return [
    booleanFlag("acme-server", "get certificates for Ingresses with cert-signer: acme", false),
    booleanFlag("acme-track-tls-annotation", "and for those with kubernetes.io/tls-acme", false),
    durationFlag("acme-check-period", "the longest time between two looks at a certificate", "24h"),
    durationFlag("acme-fail-initial-duration", "the wait after a first failed order", "5m"),
    durationFlag("acme-fail-max-duration", "the longest wait between failed orders", "8h"),
    refFlag("acme-secret-key-name", "the Secret with the account's key", "acme-private-key"),
    refFlag(
      "acme-token-configmap-name",
      "the ConfigMap through which replicas share tokens",
      "acme-validation-tokens",
    ),
    refFlag("acme-election-id", "the start of the Lease's name, unless --election-id is given"),
  ];
}

/** Starts the ingress controller's own ACME client. `namespace` is for the names that have none. */
export function setUpAcmeServer(
  runtime: Runtime,
  flags: AcmeServerFlags,
  namespace: string,
  isServing: () => boolean,
): AcmeSigner {
  const first = flags.acmeFailInitialDuration;
  return new AcmeSigner(runtime, {
    accountKey: { namespace, ...flags.acmeSecretKeyName },
    tokens: { namespace, ...flags.acmeTokenConfigmapName },
    tracksTlsAnnotation: flags.acmeTrackTlsAnnotation,
    checkPeriod: flags.acmeCheckPeriod,
    failures: { first, longest: Math.max(first, flags.acmeFailMaxDuration) },
    isServing,
  });
}
