import { Certificate } from "../../api/cert-manager/certificate.js";
import { CA_CHANGED } from "../../api/certloom/rotation.js";
import { conditionOf } from "../../api/condition.js";
import { keyOf, type ObjectRef } from "../../api/object.js";
import { type Trouble, troubleOf } from "../standing.js";
import { certificateCures, cureFor } from "./cures.js";
import { issuerLink } from "./issuer.js";
import { broken, type Finding, type Link, link, ok } from "./link.js";
import type { Scene } from "./lookup.js";
import { requestLink } from "./request.js";
import { secretLink } from "./secret.js";
import { servedLinks } from "./served.js";

/** A Certificate's whole chain. `above` are the Certificates that wait for this one to become their CA. */
export async function certificateLink(
  scene: Scene,
  certificate: Certificate,
  above: readonly string[] = [],
): Promise<Link> {
  const { metadata, spec } = certificate;
  const trouble = troubleOf(certificate, scene.now);
  const self = (children: (Link | undefined)[]): Link =>
    link(Certificate.kind, metadata, ownFinding(certificate, trouble), children);
  if (trouble?.reason === "InvalidSpec" || !spec?.issuerRef) return self([]);

  const secret = { namespace: metadata.namespace, name: spec.secretName };
  if (trouble?.reason === "DuplicateSecretName") {
    const next = "Give each Certificate a spec.secretName of its own, or delete one of them.";
    return self([link("Secret", secret, broken("contested", trouble.message, next))]);
  }

  const path = [...above, keyOf(metadata)];
  const explainCa = async (caSecret: ObjectRef): Promise<Link[]> =>
    Promise.all(
      (await writersOf(scene, caSecret)).map((ca) =>
        path.includes(keyOf(ca.metadata)) ? circle(ca) : certificateLink(scene, ca, path),
      ),
    );
  const [issuer, request, stored, places] = await Promise.all([
    issuerLink(scene, certificate, trouble, explainCa),
    requestLink(scene, certificate),
    secretLink(scene, secret, { isKept: true }),
    servedLinks(scene, secret, certificate),
  ]);
  return self([issuer, request, stored, ...places]);
}

/** The Certificates that name a Secret. */
export async function writersOf({ lookup }: Scene, { namespace, name }: ObjectRef): Promise<Certificate[]> {
  const certificates = await lookup.list(Certificate, { namespace });
  return (certificates ?? []).filter(({ spec }) => spec?.secretName === name);
}

function ownFinding(certificate: Certificate, trouble: Trouble | undefined): Finding {
  const { status, metadata } = certificate;
  const renew = `certloom renew -n ${metadata.namespace} ${metadata.name}`;
  const caChanged = conditionOf(certificate, CA_CHANGED);
  if (!trouble && caChanged?.status === "True") {
    const next = `Once its clients trust the new CA, run \`${renew}\`. An issuer that has certloom.dev/rotation: staged before its CA changes does this by itself.`;
    return broken("signed by a former CA", caChanged.message ?? "", next);
  }
  if (!trouble)
    return ok(status?.renewalTime ? `Ready, renews at ${status.renewalTime}` : "Ready, is not renewed");
  const { state, reason, message } = trouble;
  // While an issuance waits, its message also tells why it began, which is no fault.
  const general =
    state === "waiting"
      ? "Wait a little, and ask again."
      : cureFor(message, `Remove the cause, then run \`${renew}\`.`);
  return { state, summary: reason, cause: message, next: certificateCures[reason] ?? general };
}

function circle({ metadata }: Certificate): Link {
  const cause = "The issuer's CA is to be signed by way of this same issuer";
  const next = "Have a SelfSigned issuer sign the root, and give each Certificate a Secret of its own.";
  return link(Certificate.kind, metadata, broken("signs itself", cause, next));
}
