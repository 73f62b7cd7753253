import { Challenge } from "../../api/acme/challenge.js";
import { Order } from "../../api/acme/order.js";
import { annotations } from "../../api/cert-manager/annotations.js";
import type { Certificate } from "../../api/cert-manager/certificate.js";
import { CertificateRequest } from "../../api/cert-manager/certificate-request.js";
import { fullIssuerRef } from "../../api/cert-manager/issuer-ref.js";
import { conditionOf, isTrue } from "../../api/condition.js";
import type { Kind } from "../../api/kind.js";
import { controllerOf, type KubeObject } from "../../api/object.js";
import { POLICY_REASON, policyWaitOf } from "../../api/policy/approval.js";
import type { ExplainContext } from "./context.js";
import { cureFor } from "./cures.js";
import { broken, type Link, type LinkStatus, link, ok, waiting } from "./link.js";

const FAILED_STATES = ["invalid", "expired", "errored"];
const WAIT = "Wait a little, and ask again.";

/** A Certificate's latest request, with its Order and Challenges. */
export async function requestLink(
  context: ExplainContext,
  certificate: Certificate,
): Promise<Link | undefined> {
  const revision = ({ metadata }: KubeObject): number =>
    Number(metadata.annotations?.[annotations.certificateRevision]) || 0;
  const [latest] = (await ownedBy(context, CertificateRequest, certificate)).sort(
    (a, b) => revision(b) - revision(a),
  );
  if (!latest) return undefined;

  const renew = `certloom renew -n ${certificate.metadata.namespace} ${certificate.metadata.name}`;
  const retry = `Remove the cause. It is tried again by itself, or at once with \`${renew}\`.`;
  const orders = await Promise.all(
    (await ownedBy(context, Order, latest)).map(async (order) => {
      // Those of an Order that succeeded are history.
      const challenges = order.status?.state === "valid" ? [] : await ownedBy(context, Challenge, order);
      const children = challenges.map((challenge) => {
        const { type, wildcard, dnsName } = challenge.spec;
        const status = acmeStatus(challenge, retry);
        const summary = `${type} for ${wildcard ? "*." : ""}${dnsName}, ${status.summary}`;
        return link(Challenge.kind, challenge.metadata, { ...status, summary });
      });
      return link(Order.kind, order.metadata, acmeStatus(order, retry), children);
    }),
  );
  return link(CertificateRequest.kind, latest.metadata, requestStatus(latest, renew, retry), orders);
}

/** It lists bare metadata, since a namespace may hold thousands and one or two are wanted. */
async function ownedBy<T extends KubeObject>(
  { lookup }: ExplainContext,
  kind: Kind<T>,
  owner: KubeObject,
): Promise<T[]> {
  const all = await lookup.list(kind, { namespace: owner.metadata.namespace, metadataOnly: true });
  const owned = (all ?? []).filter((object) => controllerOf(object)?.uid === owner.metadata.uid);
  const whole = await Promise.all(owned.map(({ metadata }) => lookup.find(kind, metadata)));
  return whole.flatMap((object) => object ?? []);
}

function requestStatus(request: CertificateRequest, renew: string, retry: string): LinkStatus {
  const ready = conditionOf(request, "Ready");
  const { name, namespace } = request.metadata;
  if (ready?.status === "True") return ok("issued");

  if (isTrue(request, "Denied")) {
    const { reason, message } = conditionOf(request, "Denied") ?? {};
    const next =
      reason === POLICY_REASON
        ? "Change the Certificate so that a policy allows it, or have the policy changed. Either ends the wait."
        : `Change the Certificate so that the approver accepts it, or have its policy changed and run \`${renew}\`.`;
    return broken("denied", `It was denied: ${[reason, message].filter(Boolean).join(": ")}`, next);
  }
  if (isTrue(request, "InvalidRequest") || ready?.reason === "Failed") {
    const cause = ready?.message || conditionOf(request, "InvalidRequest")?.message || "It gives no reason";
    return broken("failed", cause, cureFor(cause, retry));
  }
  const policyWait = policyWaitOf(request);
  if (policyWait) {
    const next = "Ask an administrator to correct the policies. The request then goes on by itself.";
    return broken("waits for a policy", policyWait.message, next);
  }
  if (!isTrue(request, "Approved")) {
    const next = `Check the approver's policy and its right to approve for this issuer, or run \`certloom approve -n ${namespace} ${name}\`.`;
    return waiting("not approved", "Nobody has approved or denied it", next);
  }
  if (!ready) {
    const { kind, group, name: issuer } = fullIssuerRef(request.spec.issuerRef);
    return waiting(
      "not answered",
      `No issuer has taken it up: ${kind} ${issuer} has not answered`,
      `Check that the controller of ${kind}.${group} is running, and can reach its server.`,
    );
  }
  const cause = ready.message ?? "The issuer is at work";
  return waiting("pending", cause, cureFor(cause, WAIT));
}

/** One that is pending waits, whatever its reason says, until the judge finds the issuance stuck. */
function acmeStatus({ status }: Order | Challenge, retry: string): LinkStatus {
  const { state = "pending", reason = "" } = status ?? {};
  if (state === "valid") return ok(state);
  if (FAILED_STATES.includes(state)) return broken(state, reason || `It is ${state}`, cureFor(reason, retry));
  return waiting(state, reason || "The ACME server has not answered yet", cureFor(reason, WAIT));
}
