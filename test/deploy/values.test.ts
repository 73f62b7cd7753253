import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { beforeAll, describe, expect, it } from "vitest";
import { parse } from "yaml";
import manifest from "../../package.json" with { type: "json" };
import { CHART, objectsIn, renderChart, run, tempDir } from "../harness/index.js";
import { DIGEST, PROMETHEUS, regulatedValues } from "./regulated-values.js";

describe("the chart, with the values of a regulated cluster", () => {
  let objects;
  const named = (kind, name = "pki") =>
    objects.find((each) => each.kind === kind && each.metadata.name === name);

  beforeAll(async () => {
    objects = objectsIn(await renderChart("certloom", "pki", regulatedValues));
  });

  it("labels every object and Pod, and keeps its selectors", () => {
    const { template } = named("Deployment").spec;
    for (const { metadata } of [...objects, template]) {
      expect(metadata.labels).toMatchObject({ owner: "platform", tier: "infrastructure" });
    }
    expect(template.metadata.labels["app.kubernetes.io/name"]).toBe("certloom");
  });

  it("heeds cert-manager's global values, and lets a part's own win", () => {
    const { revisionHistoryLimit, template } = named("Deployment").spec;
    expect(revisionHistoryLimit).toBe(0);
    expect(template.spec).toMatchObject({
      hostUsers: false,
      imagePullSecrets: [{ name: "own" }, { name: "shared" }],
      nodeSelector: { pool: "system", os: "linux" },
      priorityClassName: "system-cluster-critical",
      runtimeClassName: "gvisor",
    });
    expect(template.spec.containers[0].args).toEqual(
      expect.arrayContaining([
        "--cert-manager-lease=cert-manager/cert-manager-controller",
        "--leader-election-namespace=kube-system",
        "--leader-election-lease-duration=60s",
        "--v=2",
      ]),
    );
    expect(JSON.stringify(objects)).not.toContain("aggregate-to-view");
  });

  it("pins, confines and places the Pods as it is told", () => {
    const { selector, strategy, template } = named("Deployment").spec;
    const { hostAliases, dnsPolicy, dnsConfig, topologySpreadConstraints } = regulatedValues.operator;
    expect(strategy).toEqual({ type: "Recreate" });
    expect(template.spec).toMatchObject({ hostAliases, dnsPolicy, dnsConfig, serviceAccountName: "signer" });
    expect(template.spec.topologySpreadConstraints).toEqual([
      { ...topologySpreadConstraints[0], labelSelector: selector },
    ]);
    expect(template.spec.containers).toMatchObject([
      {
        image: `certloom:${manifest.version}@${DIGEST}`,
        securityContext: { readOnlyRootFilesystem: false, runAsUser: 2000, allowPrivilegeEscalation: false },
      },
      { name: "login" },
    ]);
    expect(named("PodDisruptionBudget").spec.minAvailable).toBe("50%");
    expect(named("PodDisruptionBudget", "pki-ingress")).toBeUndefined();
  });

  it("opens the solver's port to all, and the metrics to Prometheus alone", () => {
    expect(named("NetworkPolicy").spec).toMatchObject({
      policyTypes: ["Ingress", "Egress"],
      ingress: [{ ports: [{ port: 8089 }] }, { ports: [{ port: 9402 }], from: PROMETHEUS }],
    });
    const { policyTypes, ingress } = named("NetworkPolicy", "pki-ingress").spec;
    expect(policyTypes).toEqual(["Ingress"]);
    expect(ingress[0].ports).toContainEqual({ port: 1, endPort: 10253 });
  });
});

it("renders from the first release's values alone, as `helm upgrade --reuse-values` does", async () => {
  const chart = tempDir();
  cpSync(CHART, chart, { recursive: true });
  const released = readFileSync(new URL("./released-values.yaml", import.meta.url), "utf8");
  writeFileSync(`${chart}/values.yaml`, released);
  const render = async (from) =>
    objectsIn((await run("helm", ["template", "certloom", from, "--set=ingress.enabled=true"])).stdout);

  expect(parse(released).operator).not.toHaveProperty("podDisruptionBudget");
  expect(await render(chart)).toEqual(await render(CHART));
});
