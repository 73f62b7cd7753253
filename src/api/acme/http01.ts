import * as z from "zod";
import { text, textMap } from "../schema/fields.js";
import { objectName } from "../schema/metadata.js";
import { atMostOne, filled, present } from "../schema/predicate.js";
import { exactlyOneOf, patternRule, withRules } from "../schema/rule.js";

const solverFields = {
  serviceType: withRules(z.string().max(32), [
    patternRule("^(ClusterIP|NodePort)?$", "must be ClusterIP or NodePort"),
  ])
    .optional()
    .describe("The type of the Service that leads to the solver: `ClusterIP` or `NodePort`."),
  podTemplate: z
    .looseObject({})
    .optional()
    .describe(
      "Kept for cert-manager's sake, unchecked and unused: Certloom answers challenges itself and runs no pod.",
    ),
};

const ingressTemplate = z.object({
  metadata: z
    .object({
      annotations: textMap("Annotations for the Ingress."),
      labels: textMap("Labels for the Ingress."),
    })
    .optional()
    .describe("Metadata for the Ingress."),
});

const ingress = withRules(
  z.object({
    ingressClassName: objectName
      .optional()
      .describe("The IngressClass of the Ingress that is made for a challenge."),
    class: text("As `ingressClassName`, but set through the annotation `kubernetes.io/ingress.class`."),
    name: text("An existing Ingress to add the challenge's path to, in place of a new one."),
    ingressTemplate: ingressTemplate.optional().describe("Additions to the Ingress that is made."),
    ...solverFields,
  }),
  [
    {
      message: "must have at most one of ingressClassName, class, name",
      ...atMostOne(present("ingressClassName"), present("class"), filled("name")),
    },
  ],
);

const parentRef = z.object({
  group: z
    .string()
    .max(253)
    .meta({ default: "gateway.networking.k8s.io" })
    .optional()
    .describe("The parent's API group."),
  kind: z.string().min(1).max(63).meta({ default: "Gateway" }).optional().describe("The parent's kind."),
  name: z.string().min(1).max(253).describe("The parent's name."),
  namespace: z
    .string()
    .min(1)
    .max(63)
    .optional()
    .describe("The parent's namespace. The default is the route's."),
  sectionName: z.string().min(1).max(253).optional().describe("The one listener to attach to."),
  port: z.int().min(1).max(65535).meta({ format: "int32" }).optional().describe("The one port to attach to."),
});

const gatewayHTTPRoute = z.object({
  parentRefs: z.array(parentRef).optional().describe("The Gateways that the HTTPRoute attaches to."),
  labels: textMap("Labels for the HTTPRoute."),
  ...solverFields,
});

/** The schema of a solver's `http01`. */
export const http01 = withRules(
  z.object({
    ingress: ingress.optional().describe("Routes the challenge through an Ingress."),
    gatewayHTTPRoute: gatewayHTTPRoute
      .optional()
      .describe("Routes the challenge through a Gateway API HTTPRoute."),
  }),
  [exactlyOneOf("ingress", "gatewayHTTPRoute")],
);
