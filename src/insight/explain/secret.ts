import { COPIED_BY_LABEL, sourceOfCopy } from "../../api/certloom/secret-copy.js";
import { SecretSync } from "../../api/certloom/secret-sync.js";
import { conditionOf } from "../../api/condition.js";
import { Secret, secretBytes } from "../../api/kubernetes/core.js";
import { keyOf, type ObjectRef, refOf } from "../../api/object.js";
import { Bundle } from "../../api/trust/bundle.js";
import { bundleReads } from "../../api/trust/links.js";
import { hasDeviceKey } from "../../authority/keys/device-key.js";
import {
  certificateLabel,
  keyMatches,
  type ParsedCertificate,
  PkiError,
  parsePrivateKey,
  validityProblem,
} from "../../pki/index.js";
import { timestamp } from "../../time/clock.js";
import { reasons } from "../health/reasons.js";
import { HIDDEN } from "../objects/lookup.js";
import { chainIn } from "../secret-chain.js";
import type { ExplainContext } from "./context.js";
import {
  broken,
  type Link,
  type LinkStatus,
  link,
  NOT_VISIBLE,
  ok,
  UNATTENDED,
  unknown,
  waiting,
} from "./link.js";

const MOST_COPIES_READ = 20;
const BY_HAND = "Put a valid key pair into it, or have a Certificate with this spec.secretName keep it.";

/** A Secret with its copies and the Bundles that read it. In one that a Certificate keeps, a defect is only a symptom. */
export async function secretLink(
  context: ExplainContext,
  ref: ObjectRef,
  { isKept }: { isKept: boolean },
): Promise<Link> {
  const secret = await context.lookup.get(Secret, ref);
  if (secret === HIDDEN) return link(Secret.kind, ref, NOT_VISIBLE);

  const defect = (summary: string, cause: string): LinkStatus =>
    isKept
      ? waiting(
          summary,
          cause,
          "It is written when the issuance ends. If none begins, check that Certloom is running.",
        )
      : broken(summary, cause, BY_HAND);
  if (!secret) return link(Secret.kind, ref, defect("does not exist", `There is no Secret ${keyOf(ref)}`));

  const children = [...(await copyLinks(context, secret)), ...(await bundleLinks(context, secret))];
  const chain = chainIn(secret);
  if ("problem" in chain) return link(Secret.kind, ref, defect("no certificate", chain.problem), children);

  const [leaf] = chain;
  const problem =
    keyProblem(secret, leaf) ?? chain.map((each) => validityProblem(each, context.now)).find(Boolean);
  const summary = `${certificateLabel(leaf)}, serial ${leaf.serialNumber}, until ${timestamp(leaf.notAfter)}`;
  return link(Secret.kind, ref, problem ? defect(summary, problem) : ok(summary), children);
}

/** The first certificate of a Secret, if there is one to be read. */
export async function firstCertificateIn(
  { lookup }: ExplainContext,
  ref: ObjectRef,
): Promise<ParsedCertificate | undefined> {
  const secret = await lookup.find(Secret, ref);
  const chain = secret && chainIn(secret);
  return chain && !("problem" in chain) ? chain[0] : undefined;
}

/** The parser's own words are left out, so that nothing of a key can be printed. */
function keyProblem(secret: Secret, leaf: ParsedCertificate): string | undefined {
  // Whether such a key can sign shows on its issuer.
  if (hasDeviceKey(secret)) return undefined;
  const pem = secretBytes(secret, "tls.key");
  if (!pem?.length) return "it has no tls.key";
  try {
    return keyMatches(parsePrivateKey(pem), leaf) ? undefined : "tls.key is not the key of tls.crt";
  } catch (error) {
    if (error instanceof PkiError) return "tls.key cannot be read as an unencrypted private key";
    throw error;
  }
}

async function copyLinks({ lookup }: ExplainContext, secret: Secret): Promise<Link[]> {
  const key = keyOf(secret.metadata);
  const selection = { metadataOnly: true, labels: { [COPIED_BY_LABEL]: "certloom" } };
  const copies = ((await lookup.list(Secret, selection)) ?? []).filter(
    (copy) => keyOf(sourceOfCopy(copy) ?? { name: "" }) === key,
  );
  const made = await Promise.all(
    copies.slice(0, MOST_COPIES_READ).map(async ({ metadata }) => {
      const copy = await lookup.find(Secret, metadata);
      if (!copy) return link("Copy", metadata, NOT_VISIBLE);
      if (Object.entries(copy.data ?? {}).every(([entry, value]) => value === secret.data?.[entry]))
        return link("Copy", metadata, ok("up to date"));
      return link("Copy", metadata, {
        ...UNATTENDED,
        summary: "behind",
        cause: "It differs from its source",
      });
    }),
  );
  const more = copies.length - made.length;
  if (more > 0) made.push(link("Copy", { name: `${more} more` }, unknown("not read")));

  const unmade = ((await lookup.list(SecretSync)) ?? []).flatMap(({ metadata, status }) =>
    [...(status?.conflicts ?? []), ...(status?.failures ?? [])]
      .filter(({ source }) => source === key)
      .map(({ copy, message }) => {
        const next = `Remove what is in the way, or leave that namespace out of SecretSync ${metadata.name}.`;
        return link("Copy", refOf(copy), broken("not made", message, next));
      }),
  );
  return [...made, ...unmade];
}

async function bundleLinks(
  { lookup, trustNamespace }: ExplainContext,
  { metadata }: Secret,
): Promise<Link[]> {
  if (metadata.namespace !== trustNamespace) return [];
  const bundles = ((await lookup.list(Bundle)) ?? []).filter((bundle) =>
    bundleReads(bundle, "secret", metadata),
  );
  return bundles.map((bundle) => link(Bundle.kind, bundle.metadata, bundleStatus(bundle)));
}

/** How a Bundle stands, by its own status. */
export function bundleStatus(bundle: Bundle): LinkStatus {
  const synced = conditionOf(bundle, "Synced");
  if (!synced) return UNATTENDED;
  if (synced.status === "True") return ok("Synced");
  const { next } = reasons.BundleNotSynced;
  return broken("not synced", synced.message ?? synced.reason ?? "", next);
}
