import * as z from "zod";
import { type DefinedKind, defineKind } from "../api/define-kind.js";
import type { Kind } from "../api/kind.js";
import { ageColumn, conditionColumn, statusColumn } from "../api/schema/crd.js";
import { conditions } from "../api/schema/fields.js";
import { PermanentError } from "./errors.js";
import type { IssuerObject } from "./signer.js";

/** An author's issuer, as a pair of kinds with one schema. */
export interface IssuerKindsDefinition<Spec extends z.ZodType> {
  /** An API group of your own, such as `ca.example.com`. */
  readonly group: string;
  /** `v1` unless given. */
  readonly version?: string;
  /** The name of the namespaced kind, such as `MyIssuer`. */
  readonly kind?: string;
  /** The name of the cluster-scoped kind, such as `MyClusterIssuer`. */
  readonly clusterKind?: string;
  readonly description?: string;
  readonly spec: Spec;
  /** The schemas of the status fields that `check` returns, by name. */
  readonly status?: z.ZodRawShape;
}

/** A kind of issuer, which can print its CRD. */
export interface IssuerKind<Spec> extends DefinedKind<IssuerObject<Spec>> {
  readonly spec: z.ZodType<Spec>;
}

/** Makes the kinds of an issuer, with their type, validation and CRDs, from the schema of its spec. */
export function defineIssuerKinds<Spec extends z.ZodType>(
  definition: IssuerKindsDefinition<Spec>,
): IssuerKind<z.output<Spec>>[] {
  const { group, version = "v1", description, spec } = definition;
  const status = z.object({ ...definition.status, conditions: conditions.optional() }).partial();
  const scopes = [
    { kind: definition.kind, namespaced: true },
    { kind: definition.clusterKind, namespaced: false },
  ];

  return scopes.flatMap(({ kind, namespaced }) => {
    if (kind === undefined) return [];
    // The approval policy derives a signer's name from the kind's name alone.
    if (kind.includes("Cluster") === namespaced) {
      const rule = namespaced ? "kind must not" : "clusterKind must";
      throw new Error(`${rule} have "Cluster" in its name, but it is "${kind}"`);
    }
    const defined = defineKind({
      group,
      version,
      kind,
      plural: `${kind.toLowerCase()}s`,
      namespaced,
      description,
      categories: ["cert-manager"],
      columns: [conditionColumn("Ready"), statusColumn, ageColumn],
      spec,
      status,
    });
    return [{ ...defined, spec } as IssuerKind<z.output<Spec>>];
  });
}

/** The CRDs of kinds from `defineIssuerKinds`, as text for `kubectl apply --server-side -f -`. */
export function issuerCrds(kinds: readonly Kind[]): string {
  const items = kinds.map((kind: Kind & Partial<DefinedKind>) => {
    if (!kind.crd) throw new Error(`${kind.kind} has no schema: make it with defineIssuerKinds`);
    return kind.crd();
  });
  return JSON.stringify({ apiVersion: "v1", kind: "List", items }, null, 2);
}

const checked = new WeakMap<IssuerObject, IssuerObject>();

/** An issuer as its author sees it: valid, with defaults filled in. Its CRD may be older than its schema. */
export function checkedSpec(kind: Kind, issuer: IssuerObject): IssuerObject {
  const known = checked.get(issuer);
  if (known) return known;

  const { validateSpec, spec }: Partial<IssuerKind<unknown>> = kind as Kind<IssuerObject>;
  const problems = validateSpec?.(issuer) ?? [];
  if (problems.length > 0) {
    throw new PermanentError(problems.map(({ message }) => message).join("; "), { reason: "InvalidSpec" });
  }
  const complete = spec ? { ...issuer, spec: spec.parse(issuer.spec) } : issuer;
  checked.set(issuer, complete);
  return complete;
}
