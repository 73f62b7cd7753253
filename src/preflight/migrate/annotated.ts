import { Certificate } from "../../api/cert-manager/certificate.js";
import { Gateway, ListenerSet, parentOf } from "../../api/kubernetes/gateway.js";
import { Ingress } from "../../api/kubernetes/networking.js";
import { keyOf } from "../../api/object.js";
import type { AnnotationOptions } from "../../certificates/annotated/controllers.js";
import { plan, type SourceStep } from "../../certificates/annotated/plan.js";
import {
  type AnnotatedSource,
  annotatedIngress,
  gatewaySource,
  listenerSetSource,
} from "../../certificates/annotated/sources.js";
import { unknownAnnotations } from "../../certificates/annotated/wanted.js";
import { finding, type List, type MigrationFinding } from "./finding.js";

/** What the annotations of Ingresses, Gateways and ListenerSets would do to the Certificates that exist. */
export async function annotationFindings(
  list: List,
  options: AnnotationOptions,
): Promise<MigrationFinding[]> {
  const { automaticAnnotations, protocols } = options;
  const gateways = new Map((await list(Gateway)).map((gateway) => [keyOf(gateway.metadata), gateway]));
  const sources = [
    ...(await list(Ingress)).map((ingress) => annotatedIngress(ingress, automaticAnnotations)),
    ...[...gateways.values()].map((gateway) => gatewaySource(gateway, protocols)),
    ...(await list(ListenerSet)).map((set) =>
      listenerSetSource(set, gateways.get(keyOf(parentOf(set))), protocols),
    ),
  ];
  const certificates = (await list(Certificate)).filter(({ spec }) => spec);

  return sources.flatMap((source) => {
    const beside = certificates.filter(
      ({ metadata }) => metadata.namespace === source.object.metadata.namespace,
    );
    const planned = plan(source, beside, options).flatMap((step) => stepFindings(source, step));
    const ignored = unknownAnnotations(source.annotations)
      .filter((name) => !planned.some(({ message }) => message.includes(name)))
      .map((name) => finding("ignore", source.object, `The annotation ${name}`));
    return [...planned, ...ignored];
  });
}

function stepFindings({ object }: AnnotatedSource, step: SourceStep): MigrationFinding[] {
  if (step.kind === "warn") return [finding("refuse", object, step.message)];

  const certificate = `The Certificate ${step.certificate.metadata.name}`;
  if (step.kind !== "update") return [finding("change", object, `${certificate} would be ${step.kind}d`)];
  // A change of labels or annotations alone leads to no issuance.
  const fields = Object.keys(step.patch.spec ?? {}).map((field) => `spec.${field}`);
  return fields.length > 0
    ? [finding("change", object, `${certificate} would get another ${fields.join(", ")}`)]
    : [];
}
