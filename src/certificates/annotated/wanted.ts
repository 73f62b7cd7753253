import { isIP } from "node:net";
import { Certificate, type CertificateSpec } from "../../api/cert-manager/certificate.js";
import type { IssuerRef } from "../../api/cert-manager/issuer-ref.js";
import { apiVersionOf, type Problem } from "../../api/kind.js";
import { controllerReference, type KubeObject } from "../../api/object.js";
import { closestWord } from "../../api/schema/suggestion.js";
import { messageOf } from "../../runtime/log.js";
import { fieldAnnotations } from "./fields.js";
import { type Annotations, chosenIssuer, issuerAnnotations } from "./issuer.js";
import type { AnnotatedSource } from "./sources.js";

/** On a Certificate: the object that it was made for. Unlike an owner reference, it outlives a backup. */
export const MADE_FOR = "certloom.dev/made-for";

/** kubectl would prune a Certificate that carried this label. */
const APPLY_SET = "applyset.kubernetes.io/part-of";

const PREFIX = "cert-manager.io/";
const knownAnnotations = [
  ...issuerAnnotations,
  ...fieldAnnotations.map(({ name }) => name),
  `${PREFIX}ignore-tls-listeners`,
  `${PREFIX}issue-temporary-certificate`,
];

/** What the operator's flags add to every source. */
export interface Defaults {
  readonly issuer?: IssuerRef;
  /** The annotations that are copied to Certificates. */
  readonly copiedAnnotations: readonly string[];
}

/** The Certificates that a source should have, and what stands in the way of others. */
export interface WantedCertificates {
  readonly certificates: readonly Certificate[];
  readonly faults: readonly string[];
}

/** The value of `MADE_FOR` for an object. */
export function madeForValue({ kind, metadata }: KubeObject): string {
  return `${kind}/${metadata.name}`;
}

/** The annotations that a source decides for its Certificates. One without a value must be absent. */
export function annotationsFrom(
  source: AnnotatedSource,
  defaults: Defaults,
): Record<string, string | undefined> {
  const copied = defaults.copiedAnnotations.map((name) => [
    name,
    source.annotations[name] ?? source.solverHints[name],
  ]);
  return { ...source.solverHints, ...Object.fromEntries(copied) };
}

/** One Certificate for each Secret of a source. A wrong annotation gives none, rather than a wrong one. */
export function wantedCertificates(source: AnnotatedSource, defaults: Defaults): WantedCertificates {
  const faults = misspellings(source.annotations);
  if (!source.asks) return { certificates: [], faults };

  const issuerRef = chosenIssuer(source.annotations, defaults.issuer);
  const { fields, unreadable } = annotatedFields(source.annotations);
  if (typeof issuerRef === "string")
    return { certificates: [], faults: [...faults, issuerRef, ...unreadable] };
  if (unreadable.length > 0) return { certificates: [], faults: [...faults, ...unreadable] };

  const hostsBySecret = new Map<string, string[]>();
  for (const { field, secretName = "", hosts, fault } of source.entries) {
    if (fault) faults.push(`${field} gets no certificate: ${fault}`);
    else hostsBySecret.set(secretName, [...(hostsBySecret.get(secretName) ?? []), ...hosts]);
  }

  const certificates = [...hostsBySecret].flatMap(([secretName, hosts]) => {
    const spec = { ...fields, ...namesOf(hosts, fields), secretName, issuerRef };
    const certificate = certificateFor(source, spec, defaults);
    const problems = Certificate.validate(certificate);
    faults.push(...problems.map((problem) => blame(problem, source.annotations, secretName)));
    return problems.length > 0 ? [] : [Certificate.prune(certificate)];
  });
  return { certificates, faults };
}

function annotatedFields(annotations: Annotations): {
  fields: Partial<CertificateSpec>;
  unreadable: string[];
} {
  // cert-manager writes these defaults out, which lets us recognise the Certificates that it made.
  const fields: Record<string, unknown> = { usages: ["digital signature", "key encipherment"] };
  const unreadable: string[] = [];

  for (const { name, path, parse } of fieldAnnotations) {
    const text = annotations[name]?.trim();
    if (!text) continue;
    try {
      const [field, inner] = path;
      fields[field] = inner ? { ...(fields[field] as object), [inner]: parse(text) } : parse(text);
    } catch (error) {
      unreadable.push(`The annotation ${name} ${messageOf(error)}`);
    }
  }
  return { fields, unreadable };
}

function namesOf(hosts: readonly string[], fields: Partial<CertificateSpec>): Partial<CertificateSpec> {
  return {
    dnsNames: [...new Set([...hosts.filter((host) => !isIP(host)), ...(fields.dnsNames ?? [])])],
    ipAddresses: [...new Set([...hosts.filter((host) => isIP(host)), ...(fields.ipAddresses ?? [])])],
  };
}

function certificateFor(source: AnnotatedSource, spec: CertificateSpec, defaults: Defaults): Certificate {
  const { namespace, labels } = source.object.metadata;
  const { [APPLY_SET]: _, ...inherited } = labels ?? {};
  const annotations = { ...annotationsFrom(source, defaults), [MADE_FOR]: madeForValue(source.object) };
  return {
    apiVersion: apiVersionOf(Certificate),
    kind: Certificate.kind,
    metadata: {
      name: spec.secretName,
      namespace,
      labels: inherited,
      annotations: withoutBlanks(annotations),
      ownerReferences: [controllerReference(source.object)],
    },
    spec: withoutBlanks(spec),
  };
}

/** `object` without the fields that are undefined or empty lists. */
function withoutBlanks<T extends object>(object: T): T {
  const isBlank = (value: unknown): boolean =>
    value === undefined || (Array.isArray(value) && value.length === 0);
  return Object.fromEntries(Object.entries(object).filter(([, value]) => !isBlank(value))) as T;
}

/** Turns a problem of the Certificate into a problem of the annotation that caused it. */
function blame({ path, message }: Problem, annotations: Annotations, secretName: string): string {
  const [, field, inner] = path;
  const culprit = fieldAnnotations.find(
    ({ name, path }) => annotations[name] && path[0] === field && (!path[1] || path[1] === inner),
  );
  if (culprit) return `The annotation ${culprit.name} is wrong: ${message}`;
  if (field === "issuerRef") return `The annotation cert-manager.io/issuer-kind is wrong: ${message}`;
  return `The Secret ${secretName} gets no certificate: ${message}`;
}

/** The annotations under cert-manager.io that mean nothing on a source. */
export function unknownAnnotations(annotations: Annotations): string[] {
  return Object.keys(annotations).filter(
    (name) => name.startsWith(PREFIX) && !knownAnnotations.includes(name),
  );
}

function misspellings(annotations: Annotations): string[] {
  const words = knownAnnotations.map((name) => name.slice(PREFIX.length));
  return unknownAnnotations(annotations).flatMap((name) => {
    const meant = closestWord(name.slice(PREFIX.length), words);
    return meant ? [`The annotation ${name} has no effect; did you mean ${PREFIX}${meant}?`] : [];
  });
}
