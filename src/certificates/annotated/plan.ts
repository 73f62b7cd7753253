import { isDeepStrictEqual } from "node:util";
import type { Certificate, CertificateSpec } from "../../api/cert-manager/certificate.js";
import { fullIssuerRef } from "../../api/cert-manager/issuer-ref.js";
import { isRecord } from "../../api/json.js";
import { controllerOf, type KubeObject } from "../../api/object.js";
import type { MergePatch } from "../../store/store.js";
import { durationOf } from "../../time/duration.js";
import { fieldAnnotations } from "./fields.js";
import type { AnnotatedSource } from "./sources.js";
import { annotationsFrom, type Defaults, MADE_FOR, madeForValue, wantedCertificates } from "./wanted.js";

/** One thing to do for a source. */
export type SourceStep =
  | { readonly kind: "create" | "delete"; readonly certificate: Certificate }
  | { readonly kind: "update"; readonly certificate: Certificate; readonly patch: MergePatch<Certificate> }
  | { readonly kind: "warn"; readonly message: string };

/** The fields that annotations decide. Others, such as `keystores`, may be added by hand and stay. */
const DECIDED_FIELDS = [
  ...new Set(["secretName", "issuerRef", ...fieldAnnotations.map(({ path }) => path[0])]),
];

/** What brings the Certificates that concern a source in step with it. */
export function plan(
  source: AnnotatedSource,
  existing: readonly Certificate[],
  defaults: Defaults,
): SourceStep[] {
  const { certificates, faults } = wantedCertificates(source, defaults);
  const warnings = [...new Set(faults)].map((message): SourceStep => ({ kind: "warn", message }));
  const removals = existing
    .filter((certificate) => isLeftOver(certificate, source))
    .map((certificate): SourceStep => ({ kind: "delete", certificate }));

  const changes = certificates.flatMap((wanted): SourceStep[] => {
    const { name } = wanted.metadata;
    const current =
      existing.find(({ metadata }) => metadata.name === name) ??
      existing.find(({ spec }) => spec.secretName === name);
    if (!current) return [{ kind: "create", certificate: wanted }];
    if (current.metadata.deletionTimestamp) return [];
    if (!belongsTo(current, source.object) && !isRestored(current, wanted))
      return leaveAlone(current, wanted);

    const patch = difference(current, wanted, Object.keys(annotationsFrom(source, defaults)));
    return patch ? [{ kind: "update", certificate: current, patch }] : [];
  });
  return [...warnings, ...removals, ...changes];
}

/** By name, not by uid: an object that was restored or made again is still the owner. */
function belongsTo(certificate: Certificate, owner: KubeObject): boolean {
  const controller = controllerOf(certificate);
  if (!controller) return certificate.metadata.annotations?.[MADE_FOR] === madeForValue(owner);
  const groupOf = (apiVersion: string): string | undefined => apiVersion.split("/")[0];
  return (
    controller.kind === owner.kind &&
    controller.name === owner.metadata.name &&
    groupOf(controller.apiVersion) === groupOf(owner.apiVersion)
  );
}

/** Whether a Certificate with no owner is exactly what cert-manager would make for the source, as after a restore. */
function isRestored(current: Certificate, wanted: Certificate): boolean {
  const { name, labels = {}, annotations = {}, ownerReferences = [] } = current.metadata;
  return (
    ownerReferences.length === 0 &&
    name === wanted.metadata.name &&
    !(MADE_FOR in annotations) &&
    Object.entries(wanted.metadata.labels ?? {}).every(([label, value]) => labels[label] === value) &&
    Object.keys(current.spec).every((field) => DECIDED_FIELDS.includes(field)) &&
    sameSpec(current.spec, wanted.spec)
  );
}

/** cert-manager keeps renewing after the annotation is removed. So a Certificate that it made is kept here too. */
function isLeftOver(certificate: Certificate, source: AnnotatedSource): boolean {
  const { name, annotations = {}, deletionTimestamp } = certificate.metadata;
  if (deletionTimestamp || !controllerOf(certificate) || !belongsTo(certificate, source.object)) return false;
  const inUse = source.entries.some(({ secretName }) => secretName === name);
  return !inUse || (source.asks === false && MADE_FOR in annotations);
}

/** Several objects may share one Secret. Warn only if its Certificate lacks one of our names. */
function leaveAlone({ metadata, spec }: Certificate, wanted: Certificate): SourceStep[] {
  const { secretName, dnsNames = [], ipAddresses = [] } = wanted.spec;
  const held = spec.secretName === secretName ? [...(spec.dnsNames ?? []), ...(spec.ipAddresses ?? [])] : [];
  const lacking = [...dnsNames, ...ipAddresses].filter(
    (name) => !held.includes(name) && !held.includes(name.replace(/^[^.]+/, "*")),
  );
  if (lacking.length === 0) return [];

  const owner = metadata.ownerReferences?.[0];
  const whose = owner ? `belongs to ${owner.kind} ${owner.name}` : "was not made for this object";
  const message = `The Certificate ${metadata.name} ${whose} and is left alone, so the Secret ${secretName} lacks ${lacking.join(", ")}: choose another Secret`;
  return [{ kind: "warn", message }];
}

function difference(
  current: Certificate,
  wanted: Certificate,
  decided: string[],
): MergePatch<Certificate> | undefined {
  const { labels = {}, annotations, ownerReferences = [], resourceVersion } = current.metadata;
  const inStep =
    controllerOf(current)?.uid === controllerOf(wanted)?.uid &&
    isDeepStrictEqual(labels, wanted.metadata.labels) &&
    isDeepStrictEqual(pick(annotations, decided), pick(wanted.metadata.annotations, decided)) &&
    sameSpec(current.spec, wanted.spec);
  if (inStep) return undefined;

  const otherOwners = ownerReferences.filter(({ controller }) => !controller);
  return {
    metadata: {
      resourceVersion,
      labels: replacement(labels, wanted.metadata.labels),
      annotations: replacement(pick(annotations, decided), wanted.metadata.annotations),
      ownerReferences: [...(wanted.metadata.ownerReferences ?? []), ...otherOwners],
    },
    spec: replacement(pick(current.spec, DECIDED_FIELDS), wanted.spec),
  };
}

function sameSpec(first: CertificateSpec, second: CertificateSpec): boolean {
  const meaning = (spec: CertificateSpec): object => ({
    ...pick(spec, DECIDED_FIELDS),
    issuerRef: fullIssuerRef(spec.issuerRef),
    dnsNames: new Set(spec.dnsNames),
    ipAddresses: new Set(spec.ipAddresses),
    duration: spec.duration && durationOf(spec.duration),
    renewBefore: spec.renewBefore && durationOf(spec.renewBefore),
  });
  return isDeepStrictEqual(meaning(first), meaning(second));
}

function pick<T extends object>(object: T | undefined, fields: readonly string[]): Partial<T> {
  return Object.fromEntries(
    Object.entries(object ?? {}).filter(([field]) => fields.includes(field)),
  ) as Partial<T>;
}

/** The merge patch that turns `before` into `after`. */
function replacement<T>(before: unknown, after: T): MergePatch<T> {
  if (!isRecord(before) || !isRecord(after)) return after as MergePatch<T>;
  const fields = Object.keys({ ...before, ...after });
  const changes = fields.map((field) => [
    field,
    Object.hasOwn(after, field) ? replacement(before[field], after[field]) : null,
  ]);
  return Object.fromEntries(changes);
}
