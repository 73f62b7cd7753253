import * as z from "zod";
import { type Kind, type Problem, resourceName } from "../../api/kind.js";
import { Ingress, IngressClass } from "../../api/kubernetes/networking.js";
import { EndpointSlice, Endpoints, Service } from "../../api/kubernetes/services.js";
import type { KubeObject } from "../../api/object.js";
import { type JsonSchema, toJsonSchema } from "../../api/schema/json-schema.js";
import { schemaProblems } from "../../api/schema/problems.js";
import { prune } from "../../api/schema/prune.js";
import { gatewaySpecs } from "./gateway-shapes.js";

// On a cluster the API server checks its own kinds. A folder has to, or a controller would meet a map where
// it expects a list. A loose object has more fields than we read, and those are not checked.

const text = z.string().optional();
const texts = z.array(z.string());
const port = z.int().min(1).max(65535);
const named = { name: text, protocol: text, appProtocol: text };
const resource = { apiGroup: text, kind: z.string(), name: z.string() };

const backend = z.object({
  service: z.object({ name: z.string(), port: z.object({ name: text, number: port.optional() }) }).optional(),
  resource: z.object(resource).optional(),
});

const path = z.object({
  path: text,
  pathType: z.enum(["Exact", "Prefix", "ImplementationSpecific"]),
  backend,
});

const ingress = z.object({
  ingressClassName: text,
  defaultBackend: backend.optional(),
  tls: z.array(z.object({ hosts: texts.optional(), secretName: text })).optional(),
  rules: z.array(z.object({ host: text, http: z.object({ paths: z.array(path) }).optional() })).optional(),
});

const ingressClass = z.object({
  controller: text,
  parameters: z.object({ ...resource, namespace: text, scope: text }).optional(),
});

const service = z.looseObject({
  type: z.enum(["ClusterIP", "NodePort", "LoadBalancer", "ExternalName"]).optional(),
  clusterIP: text,
  externalName: text,
  externalIPs: texts.optional(),
  selector: z.record(z.string(), z.string()).optional(),
  ports: z
    .array(z.object({ ...named, port, targetPort: z.unknown().optional(), nodePort: z.int().optional() }))
    .optional(),
});

const addresses = z.array(z.looseObject({ ip: z.string() })).optional();
const subset = z.object({
  addresses,
  notReadyAddresses: addresses,
  ports: z.array(z.object({ ...named, port })).optional(),
});

const sliceFields = {
  addressType: z.enum(["IPv4", "IPv6", "FQDN"]),
  ports: z.array(z.object({ ...named, port: port.optional() })).optional(),
  endpoints: z.array(z.looseObject({ addresses: texts })).optional(),
};

const shapes = new Map([
  shape(Ingress, { spec: ingress }),
  shape(IngressClass, { spec: ingressClass.optional() }),
  shape(Service, { spec: service.optional() }),
  shape(Endpoints, { subsets: z.array(subset).optional() }),
  shape(EndpointSlice, sliceFields),
  ...gatewaySpecs.map(([kind, spec]) => shape(kind, { spec })),
]);

/** What is wrong with the shape of an object of one of Kubernetes' own kinds. */
export function builtInShapeProblems(object: KubeObject, kind: Kind): Problem[] {
  return shapes.get(resourceName(kind))?.(object) ?? [];
}

function shape(kind: Kind, fields: z.ZodRawShape): [string, (object: KubeObject) => Problem[]] {
  const anything = z.unknown().optional();
  const whole = z.object({
    apiVersion: anything,
    kind: anything,
    metadata: anything,
    status: anything,
    ...fields,
  });
  let jsonSchema: JsonSchema | undefined;

  const problems = (object: KubeObject): Problem[] => {
    jsonSchema ??= toJsonSchema(whole);
    const { value, unknownFields } = prune(object, jsonSchema);
    return [...unknownFields, ...schemaProblems(whole, value)];
  };
  return [resourceName(kind), problems];
}
