import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { beforeAll, describe, expect, it } from "vitest";
import { parse } from "yaml";
import manifest from "../../package.json" with { type: "json" };
import { CHART, certloom, objectsIn, renderChart, run, tempDir } from "../harness/index.js";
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
    objectsIn(await run("helm", ["template", "certloom", from, "--set=ingress.enabled=true"]));

  expect(parse(released).operator).not.toHaveProperty("podDisruptionBudget");
  const objects = await render(chart);
  expect(objects.map(({ kind }) => kind)).toContain("PodDisruptionBudget");
  expect(objects).toEqual(await render(CHART));
});

describe("certloom migrate --values", () => {
  const theirs = `USER-SUPPLIED VALUES:
global: { leaderElection: { namespace: pki }, rbac: { create: true }, imageRegistry: mirror }
crds: { enabled: true }
replicaCount: 3
disableAutoApproval: true
featureGates: ServerSideApply=true
dns01RecursiveNameservers: 192.0.2.53:53
ingressShim: { defaultIssuerName: letsencrypt }
extraArgs: [--enable-certificate-owner-ref, --v, "2", --config=/c.yaml, --colour=red]
extraEnv: [{ name: A, value: "on" }]
https_proxy: proxy.test:3128
serviceAccount: { name: cm, annotations: { eks.amazonaws.com/role-arn: arn }, labels: { a: b } }
topologySpreadConstraints:
  - { maxSkew: 1, topologyKey: zone, whenUnsatisfiable: DoNotSchedule, labelSelector: { matchLabels: { app: cert-manager } } }
prometheus: { servicemonitor: { enabled: true, labels: { release: main } } }
webhook: { replicaCount: 2 }
config: {}
`;
  const convert = (text, ...flags) =>
    certloom(["migrate", "--values", `${tempDir({ "v.yaml": text })}/v.yaml`, ...flags]);

  it("writes values that the chart takes, with the same meaning", async () => {
    const { stdout } = await convert(theirs);
    const objects = objectsIn(
      await run("helm", ["template", "certloom", CHART, "--values", "-"], { input: stdout }),
    );
    const ofKind = (kind) => objects.find((each) => each.kind === kind);
    const { replicas, selector, template } = ofKind("Deployment").spec;

    expect(replicas).toBe(3);
    expect(template.spec.topologySpreadConstraints).toMatchObject([
      { topologyKey: "zone", labelSelector: selector },
    ]);
    expect(template.spec.containers[0].args).toEqual(
      expect.arrayContaining([
        "--cert-manager-lease=pki/cert-manager-controller",
        "--controllers=*,-certificaterequests-approver",
        "--enable-certificate-owner-ref",
        "--v=2",
        "--dns01-recursive-nameservers=192.0.2.53:53",
        "--default-issuer-name=letsencrypt",
      ]),
    );
    expect(template.spec.containers[0].env.slice(-2)).toEqual([
      { name: "A", value: "on" },
      { name: "HTTPS_PROXY", value: "proxy.test:3128" },
    ]);
    expect(ofKind("ServiceAccount").metadata).toMatchObject({
      name: "certloom",
      annotations: { "eks.amazonaws.com/role-arn": "arn" },
    });
    expect(ofKind("ServiceMonitor").metadata.labels.release).toBe("main");
  });

  it("names each value that it leaves out, and fails for those that matter", async () => {
    const { status, stdout } = await convert(theirs, "-o", "json");
    expect(
      JSON.parse(stdout).notes.map(({ effect, value, message }) => `${effect} ${value}: ${message}`),
    ).toEqual(
      [
        /^refuse extraArgs: --config is not supported/,
        /^refuse extraArgs: certloom run has no flag --colour/,
        /^ignore featureGates: .*ServerSideApply has no effect/,
        /^ignore crds: /,
        /^ignore webhook: /,
        /^ignore serviceAccount.name: /,
        /^refuse global.imageRegistry: our chart has no such value/,
        /^refuse serviceAccount.labels: /,
      ].map((pattern) => expect.stringMatching(pattern)),
    );
    expect(status).toBe(1);
  });

  it("passes on no flag that would stop the chart's operator, or make it wait for the wrong Lease", async () => {
    const { status, stdout } = await convert(
      "extraArgs: [--leader-election-namespace, pki, --metrics-listen-address=0.0.0.0:9500]",
    );
    const objects = objectsIn(
      await run("helm", ["template", "certloom", CHART, "--values", "-"], { input: stdout }),
    );
    const { args } = objects.find(({ kind }) => kind === "Deployment").spec.template.spec.containers[0];
    expect(args.filter((flag) => /listen|lease|leader/.test(flag))).toEqual([
      "--listen=:9402",
      "--leader-election-namespace=kube-system",
      "--cert-manager-lease=pki/cert-manager-controller",
    ]);
    expect(status).toBe(0);
  });

  it.each(["USER-SUPPLIED VALUES:\nnull\n", "USER-SUPPLIED VALUES:\r\nnull\r\n", "COMPUTED VALUES:\n{}\n"])(
    "takes %j, which Helm prints for a release without values",
    async (text) => expect(await convert(text)).toMatchObject({ status: 0, stdout: "{}\n" }),
  );

  it("takes an empty file, and says where a broken one is broken", async () => {
    expect(await convert("# nothing\n")).toMatchObject({ status: 0, stdout: "{}\n" });
    expect((await convert("a: 1\n\tb: 2\n")).stderr).toMatch(/v.yaml:2: not valid YAML: a tab/);
  });
});
