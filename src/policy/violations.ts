import { DEFAULT_DURATION } from "../api/cert-manager/certificate-renewal.js";
import { MAX_PATH_LENGTH } from "../api/policy/annotations.js";
import { type AllowedValues, SUBJECT_LIST_FIELDS } from "../api/policy/certificate-request-policy.js";
import { describeKey } from "../pki/index.js";
import { attributeTypes } from "../pki/subject.js";
import { durationOf, parseDuration } from "../time/duration.js";
import { type ApprovalPolicy, COST_LIMIT } from "./policy.js";
import { type CsrContent, type PolicyRequest, quoted, type ValuesByOid } from "./request.js";
import { matchesAny } from "./wildcard.js";

/** The values of one kind in a request, and the field of a policy that speaks of them. */
interface Field {
  readonly path: string;
  readonly values: readonly string[];
  readonly allowed: AllowedValues | undefined;
}

/**
 * Why a Ready policy rejects a request. Each reason names the policy's field and the request's value. They
 * are computed lazily, cheapest first, since a caller may need only one.
 */
export function* violations(policy: ApprovalPolicy, request: PolicyRequest): Generator<string> {
  const { csr } = request;
  if ("faults" in csr) return yield* csr.faults;

  yield* powerViolations(policy, request, csr);
  yield* durationViolations(policy, request);
  yield* keyViolations(policy, csr);
  const fields: Field[] = [];
  for (const field of fieldsOf(policy, csr)) {
    yield* patternViolations(field);
    if (field.allowed?.validations?.length) fields.push(field);
  }
  yield* ruleViolations(policy, request, fields);
}

function* powerViolations(
  policy: ApprovalPolicy,
  { isCA, usages }: PolicyRequest,
  csr: CsrContent,
): Generator<string> {
  const { allowed = {} } = policy.spec;
  if (isCA && !allowed.isCA) yield "spec.allowed.isCA does not allow a CA";
  for (const usage of usages) {
    if (!allowed.usages?.some((each) => each === usage))
      yield `spec.allowed.usages does not allow ${quoted(usage)}`;
  }

  const most = policy.maxPathLength;
  if (isCA && most !== undefined && (csr.maxPathLength ?? Number.POSITIVE_INFINITY) > most) {
    const asked =
      csr.maxPathLength === undefined ? "an unlimited path length" : `the path length ${csr.maxPathLength}`;
    yield `${MAX_PATH_LENGTH} (${most}) does not allow ${asked}; set that annotation on the Certificate`;
  }
}

function* durationViolations(
  { spec, assumesDefaultDuration }: ApprovalPolicy,
  request: PolicyRequest,
): Generator<string> {
  for (const field of ["minDuration", "maxDuration"] as const) {
    const limit = spec.constraints?.[field];
    if (limit === undefined) continue;

    const text = request.duration ?? (assumesDefaultDuration ? DEFAULT_DURATION : undefined);
    const rule = `spec.constraints.${field} (${limit})`;
    if (text === undefined) {
      yield `${rule} does not allow a request without a duration; set spec.duration`;
      continue;
    }
    const excess = (durationOf(text) ?? Number.NaN) - parseDuration(limit);
    const isWithin = field === "maxDuration" ? excess <= 0 : excess >= 0;
    if (!isWithin) yield `${rule} does not allow ${quoted(text)}`;
  }
}

function* keyViolations({ spec }: ApprovalPolicy, { key }: CsrContent): Generator<string> {
  const { algorithm, minSize, maxSize } = spec.constraints?.privateKey ?? {};
  // As in approver-policy, an Ed25519 key has no size: it meets every maximum and no minimum.
  const size = key.algorithm === "Ed25519" ? -1 : key.size;
  const rejection = (field: string, limit: string | number): string =>
    `spec.constraints.privateKey.${field} (${limit}) does not allow the key ${describeKey(key)}`;

  if (algorithm && algorithm !== key.algorithm) yield rejection("algorithm", algorithm);
  if (minSize !== undefined && size < minSize) yield rejection("minSize", minSize);
  if (maxSize !== undefined && size > maxSize) yield rejection("maxSize", maxSize);
}

function* fieldsOf({ spec: { allowed = {} } }: ApprovalPolicy, csr: CsrContent): Generator<Field> {
  for (const path of ["dnsNames", "uris", "ipAddresses", "emailAddresses"] as const) {
    yield { path, values: csr.names[path], allowed: allowed[path] };
  }
  yield* fieldsByOid("otherNames", csr.otherNames, allowed.otherNames);

  // Each field takes its attributes out of this, and what is left needs an entry in otherAttributes.
  const attributes = new Map(csr.subject);
  const take = (type: string): readonly string[] => {
    attributes.delete(type);
    return csr.subject.get(type) ?? [];
  };
  const { subject = {} } = allowed;
  yield { path: "commonName", values: take(attributeTypes.CN).filter(Boolean), allowed: allowed.commonName };
  const serialNumbers = take(attributeTypes.SERIALNUMBER).filter(Boolean);
  yield { path: "subject.serialNumber", values: serialNumbers, allowed: subject.serialNumber };
  for (const field of Object.keys(SUBJECT_LIST_FIELDS) as (keyof typeof SUBJECT_LIST_FIELDS)[]) {
    yield { path: `subject.${field}`, values: take(SUBJECT_LIST_FIELDS[field]), allowed: subject[field] };
  }
  yield* fieldsByOid("subject.otherAttributes", attributes, subject.otherAttributes);
}

function* fieldsByOid(
  path: string,
  found: ValuesByOid,
  entries: readonly (AllowedValues & { readonly oid: string })[] = [],
): Generator<Field> {
  for (const allowed of entries)
    yield { path: `${path}[${allowed.oid}]`, values: found.get(allowed.oid) ?? [], allowed };
  for (const [oid, values] of found) {
    if (!entries.some((entry) => entry.oid === oid))
      yield { path: `${path}[${oid}]`, values, allowed: undefined };
  }
}

function* patternViolations({ path, values, allowed = {} }: Field): Generator<string> {
  if (allowed.required && values.length === 0)
    yield `spec.allowed.${path} is required, and the request has none`;

  const patterns = allowed.value === undefined ? allowed.values : [allowed.value];
  if (!patterns && allowed.validations?.length) return;
  for (const value of values) {
    if (!matchesAny(patterns ?? [], value)) yield `spec.allowed.${path} does not allow ${quoted(value)}`;
  }
}

function* ruleViolations(
  { rules }: ApprovalPolicy,
  request: PolicyRequest,
  fields: readonly Field[],
): Generator<string> {
  const { username = "", groups = [] } = request.requester;
  const cr = { name: request.name, namespace: request.namespace, username, groups };
  const budget = { remaining: COST_LIMIT };

  for (const { path, values, allowed } of fields) {
    for (const [index, { rule, message }] of (allowed?.validations ?? []).entries()) {
      for (const value of values) {
        const verdict = rules.get(rule)?.(value, cr, budget);
        if (verdict === true) continue;
        const why =
          verdict instanceof Error ? verdict.message.slice(0, 200) : (message ?? `it fails ${rule}`);
        yield `spec.allowed.${path}.validations[${index}] does not allow ${quoted(value)}: ${why}`;
        if (budget.remaining < 0) return;
      }
    }
  }
}
