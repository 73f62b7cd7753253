import type { Certificate } from "../../api/cert-manager/certificate.js";
import {
  SERVED,
  SERVED_BY_ANNOTATION,
  type ServedCheck,
  servedCheckOf,
  servedState,
} from "../../api/certloom/served.js";
import { type Condition, conditionOf } from "../../api/condition.js";
import { Gateway, ListenerSet } from "../../api/kubernetes/gateway.js";
import { Ingress } from "../../api/kubernetes/networking.js";
import { ReferenceGrant } from "../../api/kubernetes/reference-grant.js";
import { keyOf, type ObjectRef } from "../../api/object.js";
import type { ParsedCertificate } from "../../pki/index.js";
import {
  type Front,
  frontLabel,
  ingressFronts,
  isPermitted,
  listenerFrontsOf,
  sharedName,
  uncoveredHost,
} from "../fronts.js";
import { servedBy } from "../served/served-by.js";
import type { ExplainContext } from "./context.js";
import { broken, type Link, type LinkStatus, link, ok, unknown, waiting } from "./link.js";
import { firstCertificateIn } from "./secret.js";

type Served = Condition & Pick<ServedCheck, "faults">;

const RELOAD_SERVER =
  'Have the server load its files again, or annotate its workload with certloom.dev/restart-on-renewal: "true". A mounted Secret takes about a minute to change.';
const RELOAD_PROXY =
  "Look in the proxy's log for why it does not load the Secret, and for another object that claims the same host.";

/** Every use of a Secret by a Gateway that the user can see. Those of any namespace may refer to `home`. */
export async function gatewayFronts({ lookup }: ExplainContext, home: string | undefined): Promise<Front[]> {
  return listenerFrontsOf(await lookup.listWidely(Gateway, home), await lookup.listWidely(ListenerSet, home));
}

/** Where a Secret is served. The verdicts are the operator's: Pods can seldom be reached from a user's machine. */
export async function servedLinks(
  context: ExplainContext,
  secret: ObjectRef,
  certificate?: Certificate,
): Promise<Link[]> {
  const { namespace } = secret;
  const ingresses = (await context.lookup.list(Ingress, { namespace })) ?? [];
  const fronts = [...ingresses.flatMap(ingressFronts), ...(await gatewayFronts(context, namespace))].filter(
    (front) => keyOf(front.secret) === keyOf(secret),
  );
  const leaf = await firstCertificateIn(context, secret);
  const isOutdated = certificate && leaf && servedState(certificate, leaf.serialNumber) === "unchecked";
  const condition = isOutdated ? undefined : conditionOf(certificate, SERVED);
  const served = certificate &&
    condition && { ...condition, faults: servedCheckOf(certificate)?.faults ?? [] };

  const places = await Promise.all(
    fronts.map(async (front) => {
      const { summary, ...status } = await frontStatus(context, front, leaf, served);
      const part = front.listener ? `listener ${front.listener.name}, ` : "";
      return link(front.kind, front.owner, { ...status, summary: part + summary });
    }),
  );
  for (const { service, port } of certificate ? servedBy(certificate).entries : []) {
    const ref = { namespace, name: `${service}:${port}` };
    places.push(link("Service", ref, servedStatus(`Service ${keyOf(ref)}`, served, "its endpoints")));
  }

  // The condition may speak of a place that the user cannot see, or of the annotation itself.
  const isTold = places.some(({ state }) => state === "broken");
  if (served?.reason === "Misconfigured") {
    const next = `Correct the annotation ${SERVED_BY_ANNOTATION}, or create the Service.`;
    places.push(
      link(
        "Annotation",
        { name: SERVED_BY_ANNOTATION },
        broken("cannot be followed", served.message ?? "", next),
      ),
    );
  } else if (served?.status === "False" && !isTold) {
    places.push(link("Server", { name: "elsewhere" }, broken("stale", served.message ?? "", RELOAD_PROXY)));
  }
  return places;
}

async function frontStatus(
  { lookup }: ExplainContext,
  front: Front,
  leaf: ParsedCertificate | undefined,
  served: Served | undefined,
): Promise<LinkStatus> {
  const { secret, owner, hosts, addresses, listener } = front;
  const grants =
    owner.namespace === secret.namespace
      ? []
      : await lookup.list(ReferenceGrant, { namespace: secret.namespace });
  if (grants && !isPermitted(front, grants)) {
    const next = `Create a ReferenceGrant in ${secret.namespace}, from ${front.kind} in ${owner.namespace} to this Secret.`;
    return broken(
      "may not use the Secret",
      "No ReferenceGrant lets it refer to a Secret of another namespace",
      next,
    );
  }

  // Without a certificate, some controllers refuse the listener, which is then only a symptom.
  if (leaf && listener?.refusal) {
    const { reason, message } = listener.refusal;
    const next = `Correct the ${front.kind}'s spec. Its controller serves the listener once it accepts it.`;
    return broken("not accepted", [reason, message].filter(Boolean).join(": "), next);
  }

  const misfit = leaf && misfitOf(front, leaf.names.dnsNames);
  if (misfit) return misfit;
  if (addresses.length === 0) return unknown("has no address: no controller serves it yet");
  return servedStatus(
    frontLabel(front),
    served,
    `${hosts.join(", ") || "any host"} at ${addresses.join(", ")}`,
  );
}

/** For a certificate that is served to a host which it is not valid for. */
export function wrongName(host: string, dnsNames: readonly string[]): LinkStatus {
  const cause = `It serves ${host}, but the certificate is for ${dnsNames.join(", ") || "no DNS name"}`;
  return broken(
    "wrong name",
    cause,
    `Add ${host} to the Certificate's spec.dnsNames, or name another Secret.`,
  );
}

function misfitOf(front: Front, dnsNames: readonly string[]): LinkStatus | undefined {
  const uncovered = uncoveredHost(front, dnsNames);
  if (uncovered) return wrongName(uncovered, dnsNames);
  const isPassedOver = front.listener?.hasChoice && !sharedName(front, dnsNames);
  return isPassedOver ? unknown("has other certificates, and no name for this one") : undefined;
}

/** The part of the condition that is about one object. */
function servedStatus(source: string, served: Served | undefined, where: string): LinkStatus {
  if (!served) return unknown(`${where}, not checked`);
  if (served.status === "True") return ok(`the current certificate is served by ${where}`);

  const cause = served.faults.flatMap((fault) => (fault.source === source ? fault.message : [])).join("; ");
  if (!cause) return unknown(`${where}, nothing reported`);
  if (served.status === "False")
    return broken("stale", cause, source.startsWith("Service") ? RELOAD_SERVER : RELOAD_PROXY);
  return waiting(
    "not reached",
    cause,
    "Check that the server is up, speaks TLS on that port, and lets the operator connect.",
  );
}
