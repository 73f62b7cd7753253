import { DAY, HOUR, MINUTE, timestamp } from "../../src/time/clock.js";
import { gateway, https } from "../gateway/objects.js";
import { ingress } from "../harness/haproxy.js";
import type { Manifest } from "../harness/index.js";
import { bundle } from "../trust/objects.js";

const START = Date.now();
export const after = (milliseconds: number) => timestamp(new Date(START + milliseconds));

export const condition = (type, status, reason = type, since = 0) => ({
  type,
  status,
  reason,
  message: "as the operator says",
  lastTransitionTime: after(since),
});
export const READY = condition("Ready", "True");

/** The status of a Certificate that is issued and has `left` until its end. */
export const issued = (left = 60 * DAY, renewsIn = left - 30 * DAY) => ({
  conditions: [READY],
  notBefore: after(left - 90 * DAY),
  notAfter: after(left),
  renewalTime: after(renewsIn),
});

const besideReady = (...more) => ({ status: { conditions: [READY, ...more] } });
const blocked = (reason) =>
  besideReady(condition("Issuing", "True"), condition("IssuanceBlocked", "True", reason));
const notReady = (reason, ...more) => ({
  status: { conditions: [condition("Ready", "False", reason), ...more] },
});
const each = (reasons: string[], make) => reasons.map((reason) => ({ reason, ...make(reason) }));

/** One state of the Certificate `web`, as it differs from a sound one, and the verdict that it must get. */
export interface Case {
  /** None if it is healthy. */
  reason?: string;
  /** If not the certificate's own end. */
  expires?: string;
  namespace?: string;
  spec?: Manifest;
  annotations?: Manifest;
  status?: Manifest;
  /** The issuer's conditions. */
  issuer?: Manifest[];
  /** The annotations of its Secret, or `false` for no Secret. */
  secret?: Manifest | false;
  /** Other objects, each with its status. */
  objects?(namespace: string): Manifest[];
}

/** States that an operator leaves behind, with at least one for each reason. */
export const cases: Case[] = [
  {},
  { issuer: [READY, condition("CRLPublished", "False", "NoCRLSign")] },
  { issuer: [READY, condition("CRLPublished", "False", "NotStored")] },
  { issuer: [READY, condition("Rotating", "True", "Trust")] },
  { spec: { renewal: { policy: "Disabled" } } },
  { secret: { "certloom.dev/chain-expires": after(40 * DAY) }, expires: after(40 * DAY) },

  ...each(["InvalidSpec", "ClusterIssuerRefused", "DuplicateSecretName", "KeystoreFailed"], notReady),
  ...each(["Revoked", "KeyCompromised"], (reason) => notReady(reason, condition("Issuing", "True"))),
  ...each(["Denied", "Failed"], (reason) => besideReady(condition("Issuing", "False", reason))),
  ...each(["CannotRegenerateKey", "SecretImmutable", "SecretHoldsCA", "SecretRefused"], blocked),
  ...each(["RequestRefused", "RateLimited", "NotYetValid", "AwaitingPolicy", "KeyUnavailable"], blocked),
  {
    reason: "Revoked",
    ...notReady("IssuerNotReady", condition("Revoked", "True"), condition("Issuing", "True")),
    issuer: [condition("Ready", "False")],
  },
  { reason: "NotReady", ...notReady("OfAnotherProgram") },
  { reason: "Pending", status: { conditions: [] } },
  { reason: "SecretMissing", secret: false },
  { reason: "Expired", status: issued(-MINUTE) },
  { reason: "Expired", secret: { "certloom.dev/chain-expires": after(-DAY) }, expires: after(-DAY) },
  { reason: "CAExpiring", secret: { "certloom.dev/chain-expires": after(2 * DAY) }, expires: after(2 * DAY) },
  { reason: "CAChanged", ...besideReady(condition("CAChanged", "True")) },

  { reason: "Issuing", ...besideReady(condition("Issuing", "True")) },
  { reason: "IssuanceStuck", ...besideReady(condition("Issuing", "True", "Renewing", -HOUR)) },
  { reason: "RenewalOverdue", status: issued(20 * DAY) },
  { reason: "RenewalDenied", ...besideReady(condition("RenewalDenied", "True")) },
  {
    reason: "RenewalDisabled",
    spec: { renewal: { policy: "Disabled" } },
    status: { ...issued(9 * MINUTE), renewalTime: undefined },
  },

  { reason: "IssuerNotFound", spec: { issuerRef: { name: "gone" } } },
  { reason: "IssuerNotReady", issuer: [condition("Ready", "False")] },
  { reason: "IssuerNotChecked", issuer: [] },
  { reason: "CARevoked", issuer: [READY, condition("CARevoked", "True", "KeyCompromised")] },
  { reason: "RotationBlocked", issuer: [READY, condition("Rotating", "Unknown", "Blocked")] },
  { reason: "CRLNotPublished", issuer: [READY, condition("CRLPublished", "False", "Failed")] },

  { reason: "ServedByMisconfigured", ...besideReady(condition("Served", "Unknown", "Misconfigured")) },
  { reason: "ServersUnchecked", ...besideReady(condition("Served", "Unknown", "Unreachable")) },
  {
    reason: "Stale",
    ...besideReady(condition("Served", "False", "Stale")),
    annotations: {
      "certloom.dev/served-check": JSON.stringify({ serial: "1", staleExpires: after(DAY), faults: [] }),
    },
    expires: after(DAY),
  },
  { reason: "WrongName", objects: () => [ingress("web", { "shop.test": "web" }, { tls: "web" })] },
  {
    reason: "ReferenceNotGranted",
    objects: (namespace) => [
      {
        ...gateway([https("web.test", [{ name: "web", namespace }])]),
        metadata: { name: "edge", namespace: "edge" },
      },
    ],
  },
  {
    reason: "ListenerNotAccepted",
    objects: () => [
      {
        ...gateway([https("web.test", [{ name: "web" }])]),
        status: { conditions: [condition("Accepted", "False")] },
      },
    ],
  },
  {
    reason: "BundleNotSynced",
    namespace: "cert-manager",
    objects: () => [
      {
        ...bundle("roots", [{ secret: { name: "web", key: "ca.crt" } }], { configMap: { key: "ca.pem" } }),
        status: { conditions: [condition("Synced", "False")] },
      },
    ],
  },
  {
    reason: "CopyFailed",
    objects: (namespace) => [
      {
        apiVersion: "certloom.dev/v1alpha1",
        kind: "SecretSync",
        metadata: { name: "spread" },
        spec: { secret: { namespace, name: "web" }, namespaceSelector: {} },
        status: {
          conflicts: [{ source: `${namespace}/web`, copy: "occupied/web", message: "it is another's" }],
        },
      },
    ],
  },
].map((one, index) => ({ namespace: `case-${index}`, ...one }));
