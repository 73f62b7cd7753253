import { isRecord } from "../api/json.js";
import { ASSUME_DEFAULT_DURATION, maxPathLengthOf, pathLengthProblem } from "../api/policy/annotations.js";
import {
  CertificateRequestPolicy,
  type CertificateRequestPolicySpec,
} from "../api/policy/certificate-request-policy.js";
import { fieldName } from "../api/schema/problems.js";
import { messageOf } from "../runtime/log.js";
import type { CompiledRule } from "./cel.js";

/** The work that the rules of one policy may do on one request. */
export const COST_LIMIT = 100_000;

/** A CertificateRequestPolicy, checked and with its rules compiled. */
export interface ApprovalPolicy {
  readonly name: string;
  readonly spec: CertificateRequestPolicySpec;
  /** Why it is not Ready. With any, it approves nothing. */
  readonly problems: readonly string[];
  /** By their text. */
  readonly rules: ReadonlyMap<string, CompiledRule>;
  readonly maxPathLength?: number;
  readonly assumesDefaultDuration: boolean;
}

/** Checks and compiles a policy. What is wrong with it is in `problems`. */
export async function loadPolicy(object: CertificateRequestPolicy): Promise<ApprovalPolicy> {
  const { apiVersion, kind, metadata } = object;
  // A field that we do not know may be a limit from a newer CRD, so it is a problem too.
  const invalid = CertificateRequestPolicy.validate({
    apiVersion,
    kind,
    metadata: { name: metadata.name },
    spec: object.spec,
  });
  const problems = invalid.map(({ message }) => message);
  const spec: CertificateRequestPolicySpec = { ...object.spec, selector: object.spec?.selector ?? {} };

  const plugins = Object.keys(spec.plugins ?? {});
  if (plugins.length > 0) {
    problems.push(
      `spec.plugins names ${plugins.join(", ")}, but Certloom runs no plugins; express the rule with validations, or keep approver-policy as the approver`,
    );
  }
  const ofPathLength = pathLengthProblem(object);
  if (ofPathLength) problems.push(ofPathLength);

  const rules = new Map<string, CompiledRule>();
  for (const { path, rule } of rulesIn(spec.allowed, ["spec", "allowed"])) {
    // The library is large, so it is loaded only once a policy has a rule.
    const { compileRule } = await import("./cel.js");
    try {
      rules.set(rule, compileRule(rule, COST_LIMIT));
    } catch (error) {
      problems.push(`${fieldName(path)} is not valid: ${messageOf(error)}`);
    }
  }

  return {
    name: metadata.name,
    spec,
    problems,
    rules,
    maxPathLength: maxPathLengthOf(object),
    assumesDefaultDuration: metadata.annotations?.[ASSUME_DEFAULT_DURATION] === "true",
  };
}

type Path = readonly (string | number)[];

function rulesIn(value: unknown, path: Path): { path: Path; rule: string }[] {
  if (Array.isArray(value)) return value.flatMap((item, index) => rulesIn(item, [...path, index]));
  if (!isRecord(value)) return [];
  if (typeof value.rule === "string") return [{ path: [...path, "rule"], rule: value.rule }];
  return Object.entries(value).flatMap(([field, item]) => rulesIn(item, [...path, field]));
}
