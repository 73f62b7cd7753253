import { ClusterIssuer, Issuer } from "../../api/cert-manager/issuer.js";
import { CA_REVOKED, CRL_PUBLISHED } from "../../api/certloom/crl.js";
import { alreadySays, type Condition, conditionOf, transition } from "../../api/condition.js";
import type { Runtime } from "../../runtime/runtime.js";

/** Each condition has its own field owner, since an apply removes what its owner no longer names. */
const fieldOwners = { [CRL_PUBLISHED]: "certloom-crls", [CA_REVOKED]: "certloom-revoked-cas" } as const;

/** Sets one of an issuer's conditions, or without a state removes it. Tells whether it wrote. */
export async function setIssuerCondition(
  { store, clock }: Runtime,
  issuer: Issuer,
  type: keyof typeof fieldOwners,
  state?: Pick<Condition, "status" | "reason" | "message">,
): Promise<boolean> {
  const { metadata, status } = issuer;
  const kind = metadata.namespace ? Issuer : ClusterIssuer;
  if (!state) {
    if (!conditionOf(issuer, type)) return false;
    const conditions = status?.conditions?.filter((each) => each.type !== type);
    const patch = { metadata: { resourceVersion: metadata.resourceVersion }, status: { conditions } };
    await store.patch(kind, metadata, patch, { subresource: "status" });
    return true;
  }

  const condition: Condition = { type, ...state, observedGeneration: metadata.generation };
  // Scripts read `conditions[0]`, so `Ready` must come first.
  if (!conditionOf(issuer, "Ready") || alreadySays(issuer, condition)) return false;
  const fields = { status: { conditions: [transition(issuer, condition, clock.now())] } };
  await store.apply(kind, metadata, fields, { fieldOwner: fieldOwners[type], subresource: "status" });
  return true;
}
