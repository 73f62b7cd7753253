import { Certificate } from "../../api/cert-manager/certificate.js";
import { keyOf, type ObjectRef } from "../../api/object.js";
import { type VerdictJson, verdictJson } from "../health/judge.js";
import { Overview } from "../health/overview.js";
import { type Reason, reasons } from "../health/reasons.js";
import { ListedSource } from "../objects/listed-source.js";
import type { ExplainContext } from "./context.js";
import { cureFor } from "./cures.js";
import { issuerLink } from "./issuer.js";
import { broken, type Link, type LinkStatus, link, ok } from "./link.js";
import { requestLink } from "./request.js";
import { secretLink } from "./secret.js";
import { servedLinks } from "./served.js";

/** A Certificate's whole chain. `above` are the Certificates that wait for this one to become their CA. */
export async function certificateLink(
  context: ExplainContext,
  certificate: Certificate,
  above: readonly string[] = [],
): Promise<Link> {
  const { metadata, spec } = certificate;
  const overview = await overviewOf(context, metadata.namespace);
  const verdict = verdictJson(overview.verdictOf(certificate, context.now));
  const found = (wanted: Reason): string | undefined =>
    verdict.findings.find(({ reason }) => reason === wanted)?.message;
  const self = (children: (Link | undefined)[]): Link => ({
    ...link(Certificate.kind, metadata, ownStatus(certificate, verdict), children),
    verdict,
  });
  if (found("InvalidSpec") || !spec?.issuerRef) return self([]);

  const secret = { namespace: metadata.namespace, name: spec.secretName };
  const contest = found("DuplicateSecretName");
  if (contest) {
    return self([link("Secret", secret, broken("contested", contest, reasons.DuplicateSecretName.next))]);
  }

  const path = [...above, keyOf(metadata)];
  const explainCa = async (caSecret: ObjectRef): Promise<Link[]> =>
    Promise.all(
      (await writersOf(context, caSecret)).map((ca) =>
        path.includes(keyOf(ca.metadata)) ? circle(ca) : certificateLink(context, ca, path),
      ),
    );
  const [issuer, request, stored, places] = await Promise.all([
    issuerLink(context, certificate, verdict.findings, explainCa),
    requestLink(context, certificate),
    secretLink(context, secret, { isKept: true }),
    servedLinks(context, secret, certificate),
  ]);
  const steps = [issuer, request].map((step) => (step && found("IssuanceStuck") ? asStuck(step) : step));
  return self([...steps, stored, ...places]);
}

function overviewOf(context: ExplainContext, namespace: string | undefined): Promise<Overview> {
  const { overviews, lookup } = context;
  const overview =
    overviews.get(namespace) ?? Overview.load(new ListedSource(lookup), { ...context, namespace });
  overviews.set(namespace, overview);
  return overview;
}

/** Once an issuance has taken too long, what it waits for is broken. */
function asStuck(step: Link): Link {
  return {
    ...step,
    state: step.state === "waiting" ? "broken" : step.state,
    children: step.children.map(asStuck),
  };
}

/** The Certificates that name a Secret. */
export async function writersOf(
  { lookup }: ExplainContext,
  { namespace, name }: ObjectRef,
): Promise<Certificate[]> {
  const certificates = await lookup.list(Certificate, { namespace });
  return (certificates ?? []).filter(({ spec }) => spec?.secretName === name);
}

function ownStatus(
  { status, metadata }: Certificate,
  { findings: [first], expires }: VerdictJson,
): LinkStatus {
  const end = expires ? `, expires at ${expires}` : "";
  if (!first)
    return ok(`Ready, ${status?.renewalTime ? `renews at ${status.renewalTime}` : "is not renewed"}${end}`);

  const { health, reason, message } = first;
  const cure = reasons[reason].next.replace(
    "certloom renew",
    `certloom renew -n ${metadata.namespace} ${metadata.name}`,
  );
  return {
    state: health === "problem" ? "broken" : "waiting",
    summary: reason + end,
    cause: message,
    next: reason === "Failed" ? cureFor(message, cure) : cure,
  };
}

function circle({ metadata }: Certificate): Link {
  const cause = "The issuer's CA is to be signed by way of this same issuer";
  const next = "Have a SelfSigned issuer sign the root, and give each Certificate a Secret of its own.";
  return link(Certificate.kind, metadata, broken("signs itself", cause, next));
}
