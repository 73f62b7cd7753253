import type { CertificateRequest } from "../api/cert-manager/certificate-request.js";
import type { Kind } from "../api/kind.js";
import type { Runtime } from "../runtime/runtime.js";
import { MINUTE, SECOND } from "../time/clock.js";
import { certificateRequests } from "./certificate-requests.js";
import { certificateSigningRequests } from "./certificate-signing-requests.js";
import { IssuerController } from "./issuer-controller.js";
import type { IssuerOptions } from "./options.js";
import { type JointWrites, RequestController } from "./request-controller.js";
import { addRevocationController } from "./revocation-controller.js";
import { secretReader } from "./secret-reads.js";
import type { Setup } from "./setup.js";
import type { IssuerObject } from "./signer.js";

/** What only the program around the controllers knows. */
export interface HostOptions {
  /** Whether the store is a cluster. A folder has no CertificateSigningRequests. */
  readonly cluster: boolean;
  /** How many milliseconds a new CertificateRequest may wait for approval before its status says so. */
  readonly approvalGrace?: number;
  /** The approvals of this process, if it has an approver. */
  readonly joint?: JointWrites<CertificateRequest>;
}

/** Throws unless the options leave something to do. Gives the first kind. */
export function requireWork(options: IssuerOptions): Kind {
  const [firstKind] = options.kinds;
  if (!firstKind) throw new Error("kinds is empty: give at least one kind of issuer");
  if (options.certificateRequests === false && options.certificateSigningRequests === false) {
    throw new Error(
      "certificateRequests and certificateSigningRequests are both off: nothing would be signed",
    );
  }
  return firstKind;
}

/** Adds an issuer's controllers to a runtime: one for each of its kinds, and one for each kind of request. */
export function addIssuerControllers<Issuer extends IssuerObject>(
  runtime: Runtime,
  typedOptions: IssuerOptions<Issuer>,
  { cluster, approvalGrace = 10 * SECOND, joint }: HostOptions,
): void {
  const options: IssuerOptions = typedOptions;
  const firstKind = requireWork(options);
  const { clusterResourceNamespace = "cert-manager", setCA = true } = options;
  const setup: Setup = {
    runtime,
    options,
    secrets: secretReader(runtime),
    events: options.events ?? runtime.events,
    fieldOwner: options.fieldOwner ?? firstKind.group,
    timeout: options.timeout ?? MINUTE,
    namespaceOf: (issuer) => issuer.metadata.namespace ?? clusterResourceNamespace,
  };

  // A process that watches one namespace has no permission to watch cluster-scoped objects.
  const clusterWide = runtime.namespace === undefined;
  const issuers = options.kinds
    .filter((kind) => kind.namespaced || clusterWide)
    .map((kind) => new IssuerController(setup, kind));

  if (options.certificateRequests ?? true) {
    new RequestController(setup, certificateRequests({ setCA, approvalGrace }), issuers, joint);
  }
  if ((options.certificateSigningRequests ?? true) && cluster && clusterWide) {
    new RequestController(setup, certificateSigningRequests(runtime.store), issuers);
  }
  if (options.revoke) addRevocationController(setup, issuers, options.revocationNamespace ?? "cert-manager");
}
