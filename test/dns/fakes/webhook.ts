import { createServer } from "node:https";
import type { Bind } from "../../harness/bind.js";
import { type Cluster, eventually, listen, type Manifest, makeCertificate } from "../../harness/index.js";
import { answering, type Reply, ZONE } from "../subject.js";

const GROUP = "dns.example.test";

/** A webhook solver that keeps its records in BIND, registered with a real API server. Gives what it is asked. */
export async function startWebhook(cluster: Cluster, bind: Bind): Promise<Manifest[]> {
  const requests: Manifest[] = [];
  async function solve(payload: Manifest): Promise<Reply> {
    const { uid, action, key, resolvedFQDN, resolvedZone, config } = payload.request;
    requests.push(payload.request);
    const success = config.account === "known" && resolvedZone === `${ZONE}.`;
    // Many real webhooks keep one value for a name.
    const clear = config.oneValue ? [`delete ${resolvedFQDN} TXT`] : [];
    const change =
      action === "Present" ? `add ${resolvedFQDN} 1 TXT ${key}` : `delete ${resolvedFQDN} TXT ${key}`;
    if (success) await bind.update(...clear, change);
    const status = success ? undefined : { status: "Failure", message: "no such account" };
    return [201, { ...payload, response: { uid, success, status } }];
  }

  const resources = [
    { name: "bind", singularName: "bind", namespaced: false, kind: "ChallengePayload", verbs: ["create"] },
  ];
  const listener = answering(({ path, body }) => {
    if (path === `/apis/${GROUP}/v1alpha1/bind`) return solve(JSON.parse(body));
    if (path !== `/apis/${GROUP}/v1alpha1`) return [404];
    return [200, { apiVersion: "v1", kind: "APIResourceList", groupVersion: `${GROUP}/v1alpha1`, resources }];
  });
  const { cert, key } = await makeCertificate({
    subject: "/CN=webhook",
    altNames: ["DNS:webhook.default.svc"],
  });
  const port = await listen(createServer({ cert, key }, listener));

  await cluster.apply([
    {
      apiVersion: "v1",
      kind: "Service",
      metadata: { name: "webhook" },
      spec: { type: "ExternalName", externalName: "127.0.0.1" },
    },
    {
      apiVersion: "apiregistration.k8s.io/v1",
      kind: "APIService",
      metadata: { name: `v1alpha1.${GROUP}` },
      spec: {
        group: GROUP,
        version: "v1alpha1",
        groupPriorityMinimum: 1000,
        versionPriority: 15,
        caBundle: Buffer.from(cert).toString("base64"),
        service: { namespace: "default", name: "webhook", port },
      },
    },
  ]);
  await eventually(() => cluster.send("GET", `/apis/${GROUP}/v1alpha1`));
  return requests;
}

/** The solver that uses that webhook. */
export function webhookSolver(account = "known", config = {}) {
  return { webhook: { groupName: GROUP, solverName: "bind", config: { account, ...config } } };
}
