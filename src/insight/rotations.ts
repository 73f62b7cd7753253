import type { Issuer } from "../api/cert-manager/issuer.js";
import { ROTATING } from "../api/certloom/rotation.js";
import { conditionOf } from "../api/condition.js";

/** A CA rotation in progress. */
export interface RotationSummary {
  readonly kind: string;
  readonly namespace?: string;
  readonly name: string;
  /** `Trust`, `Reissue`, `Retire`, or `Blocked`. */
  readonly step: string;
  /** How far the step has come, and what holds it up. */
  readonly message: string;
}

/** The rotation that an issuer is going through, if any. */
export function rotationOf(issuer: Issuer): RotationSummary | undefined {
  const condition = conditionOf(issuer, ROTATING);
  if (!condition || condition.status === "False") return undefined;
  const { namespace, name } = issuer.metadata;
  return {
    kind: issuer.kind,
    namespace,
    name,
    step: condition.reason ?? "",
    message: condition.message ?? "",
  };
}
