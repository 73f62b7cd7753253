import { Challenge } from "../../api/acme/challenge.js";
import { Order } from "../../api/acme/order.js";
import { annotations } from "../../api/cert-manager/annotations.js";
import type { Certificate } from "../../api/cert-manager/certificate.js";
import { CertificateRequest } from "../../api/cert-manager/certificate-request.js";
import { fullIssuerRef } from "../../api/cert-manager/issuer-ref.js";
import { conditionOf, isTrue } from "../../api/condition.js";
import type { Kind } from "../../api/kind.js";
import { controllerOf, type KubeObject } from "../../api/object.js";
import { cureFor } from "./cures.js";
import { broken, type Finding, type Link, link, ok, waiting } from "./link.js";
import type { Scene } from "./lookup.js";

const FAILED_STATES = ["invalid", "expired", "errored"];
/** The reasons of a Challenge, and of an Order that repeats them after the name, while all goes as it should. */
const ROUTINE = /^(\S+: )?(Waiting until|The answer is in place|$)/;
const WAIT = "Wait a little, and ask again.";

/** A Certificate's latest request, with its Order and Challenges. */
export async function requestLink(scene: Scene, certificate: Certificate): Promise<Link | undefined> {
  const revision = ({ metadata }: KubeObject): number =>
    Number(metadata.annotations?.[annotations.certificateRevision]) || 0;
  const [latest] = (await ownedBy(scene, CertificateRequest, certificate)).sort(
    (a, b) => revision(b) - revision(a),
  );
  if (!latest) return undefined;

  const renew = `certloom renew -n ${certificate.metadata.namespace} ${certificate.metadata.name}`;
  const retry = `Remove the cause. It is tried again by itself, or at once with \`${renew}\`.`;
  const orders = await Promise.all(
    (await ownedBy(scene, Order, latest)).map(async (order) => {
      // Those of an Order that succeeded are history.
      const challenges = order.status?.state === "valid" ? [] : await ownedBy(scene, Challenge, order);
      const children = challenges.map((challenge) => {
        const { type, wildcard, dnsName } = challenge.spec;
        const finding = acmeFinding(challenge, retry);
        const summary = `${type} for ${wildcard ? "*." : ""}${dnsName}, ${finding.summary}`;
        return link(Challenge.kind, challenge.metadata, { ...finding, summary });
      });
      return link(Order.kind, order.metadata, acmeFinding(order, retry), children);
    }),
  );
  return link(CertificateRequest.kind, latest.metadata, requestFinding(latest, renew, retry), orders);
}

/** It lists bare metadata, since a namespace may hold thousands and one or two are wanted. */
async function ownedBy<T extends KubeObject>(
  { lookup }: Scene,
  kind: Kind<T>,
  owner: KubeObject,
): Promise<T[]> {
  const all = await lookup.list(kind, { namespace: owner.metadata.namespace, metadataOnly: true });
  const owned = (all ?? []).filter((object) => controllerOf(object)?.uid === owner.metadata.uid);
  const whole = await Promise.all(owned.map(({ metadata }) => lookup.find(kind, metadata)));
  return whole.flatMap((object) => object ?? []);
}

function requestFinding(request: CertificateRequest, renew: string, retry: string): Finding {
  const ready = conditionOf(request, "Ready");
  const { name, namespace } = request.metadata;
  if (ready?.status === "True") return ok("issued");

  if (isTrue(request, "Denied")) {
    const { reason, message } = conditionOf(request, "Denied") ?? {};
    const next = `Change the Certificate so that the approver accepts it, or have its policy changed and run \`${renew}\`.`;
    return broken("denied", `It was denied: ${[reason, message].filter(Boolean).join(": ")}`, next);
  }
  if (isTrue(request, "InvalidRequest") || ready?.reason === "Failed") {
    const cause = ready?.message || conditionOf(request, "InvalidRequest")?.message || "It gives no reason";
    return broken("failed", cause, cureFor(cause, retry));
  }
  if (!isTrue(request, "Approved")) {
    const next = `Check the approver's policy and its right to approve for this issuer, or run \`certloom approve -n ${namespace} ${name}\`.`;
    return waiting("not approved", "Nobody has approved or denied it", next);
  }
  if (!ready) {
    const { kind, group } = fullIssuerRef(request.spec.issuerRef);
    return waiting(
      "not answered",
      "No issuer has taken it up",
      `Check that the controller of ${kind}.${group} is running.`,
    );
  }
  const cause = ready.message ?? "The issuer is at work";
  return waiting("pending", cause, cureFor(cause, WAIT));
}

/** One that is still pending is broken all the same if its reason tells of an error. */
function acmeFinding({ status }: Order | Challenge, retry: string): Finding {
  const { state = "pending", reason = "" } = status ?? {};
  if (state === "valid") return ok(state);
  if (FAILED_STATES.includes(state)) return broken(state, reason || `It is ${state}`, cureFor(reason, retry));
  if (ROUTINE.test(reason)) return waiting(state, reason || "The ACME server has not answered yet", WAIT);
  return broken(state, reason, cureFor(reason, "Remove the cause. It is tried again by itself."));
}
