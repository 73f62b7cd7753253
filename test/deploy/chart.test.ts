import { readFileSync } from "node:fs";
import { beforeAll, describe, expect, it } from "vitest";
import manifest from "../../package.json" with { type: "json" };
import { Certificate } from "../../src/api/cert-manager/certificate.js";
import { caIssuer, certificate, tenant } from "../certificates/objects.js";
import { ingress, ServedCluster, service, startEcho } from "../harness/haproxy.js";
import {
  CHART,
  certloom,
  eventually,
  freeAddress,
  freePort,
  makeCA,
  OPERATOR_USER,
  objectsIn,
  renderChart,
  run,
  startCertloom,
  startCluster,
  tempDir,
} from "../harness/index.js";
import { regulatedValues } from "./regulated-values.js";

const NAMESPACE = "cert-manager";
const INGRESS_USER = `${OPERATOR_USER}-ingress`;

let cluster;
let shop;
let proxy;

const helm = (args, values?) =>
  run("helm", [...args, ...(values ? ["--values", "-"] : [])], {
    env: { KUBECONFIG: cluster.kubeconfig, KUBECACHEDIR: tempDir() },
    input: values && JSON.stringify(values),
  });

const may = (user, verb, resource, namespace?, name?) => {
  const [plural, ...group] = resource.split(".");
  const rule = {
    apiGroups: [group.join(".")],
    resources: [plural],
    verbs: [verb],
    resourceNames: name && [name],
  };
  return cluster.allows(user, rule, namespace);
};

const podOf = async (name, namespace = NAMESPACE) =>
  (await cluster.send("GET", `/apis/apps/v1/namespaces/${namespace}/deployments/${name}`)).spec.template;

/** Does a kubelet's part: runs an installed Deployment's arguments under its ServiceAccount. */
async function startPod(name, flags, namespace = NAMESPACE) {
  const { serviceAccountName, containers } = (await podOf(name, namespace)).spec;
  const kubeconfig = await cluster.serviceAccountKubeconfig(namespace, serviceAccountName);
  const args = containers[0].args.map((arg) => arg.replace("$(POD_IP)", freeAddress()));
  return startCertloom([...args, "--kubeconfig", kubeconfig, ...flags], {
    env: { POD_NAMESPACE: namespace },
  });
}

/** A release that owns the CRDs and would delete them, as an older cert-manager's does. */
async function installFormerRelease() {
  const crds = objectsIn((await certloom(["crds"])).stdout).filter(
    ({ spec }) => spec.group === "cert-manager.io",
  );
  const files = crds.map((crd) => [`templates/${crd.metadata.name}.yaml`, JSON.stringify(crd)]);
  const chart = tempDir({
    "Chart.yaml": "apiVersion: v2\nname: former\nversion: 1.0.0",
    ...Object.fromEntries(files),
  });
  await helm(["install", "former", chart, "-n", NAMESPACE]);
  return crds.map(({ metadata }) => metadata.name);
}

beforeAll(async () => {
  cluster = await startCluster({ crds: false, controllerManager: true });
  await cluster.namespace(NAMESPACE, { "pod-security.kubernetes.io/enforce": "restricted" });
  proxy = new ServedCluster(cluster);

  // The steps of docs/guides/migration.md.
  const crds = await installFormerRelease();
  shop = await tenant(cluster, [...caIssuer(await makeCA()), certificate("web")]);
  await helm(["install", "certloom", CHART, "-n", NAMESPACE], {
    crds: false,
    ingress: {
      enabled: true,
      controllerClass: "edge",
      config: { ...proxy.portKeys },
      service: { type: "ClusterIP" },
    },
    monitoring: { dashboard: true },
  });
  await cluster.kubectl(["annotate", "crd", ...crds, "helm.sh/resource-policy=keep", "--overwrite"]);
  const empty = tempDir({ "Chart.yaml": "apiVersion: v2\nname: empty\nversion: 0.0.0" });
  await helm(["upgrade", "former", empty, "-n", NAMESPACE]);
  await helm(["uninstall", "former", "-n", NAMESPACE]);
  const takeCrds = ["--reuse-values", "--set=crds=true", "--take-ownership", "--force-conflicts"];
  await helm(["upgrade", "certloom", CHART, "-n", NAMESPACE, ...takeCrds]);
});

describe("an installed chart", () => {
  it("issues a Certificate that was there before it, and serves it", async () => {
    const operator = await startPod("certloom", ["--listen", `127.0.0.1:${freePort()}`]);
    const health = `--healthz-addr=127.0.0.1:${freePort()}`;
    proxy.program = await startPod("certloom-ingress", [health, "--local-filesystem-prefix", proxy.prefix]);
    const route = ingress("web", { "web.test": "web" }, { tls: "web" });
    route.metadata.annotations = {};
    route.spec.ingressClassName = "haproxy";
    await shop.apply([...service("web", await startEcho("web", freeAddress())), route]);

    await operator.ready();
    await eventually(async () => {
      const answer = await proxy.answers("https://web.test/", "web");
      expect(answer.certificate.subjectaltname).toBe("DNS:web.test");
    });
    const path = await cluster.pathOf(route, shop.namespace);
    await eventually(async () =>
      expect((await cluster.send("GET", path)).status.loadBalancer.ingress).toHaveLength(1),
    );

    await Promise.all([operator.stop(), proxy.program.stop()]);
    expect(operator.output + proxy.program.output).not.toMatch(/forbidden|may not/i);
  });

  it("leaves migrate nothing to report", async () => {
    const { stdout } = await certloom(["migrate", "--kubeconfig", cluster.kubeconfig, "-o", "json"]);
    expect(JSON.parse(stdout)).toMatchObject({ certificates: 1, untouched: 1, findings: [] });
  });

  it.each(["certloom", "certloom-ingress"])("has Pods of %s that meet the restricted level", async (name) => {
    const { spec } = await podOf(name);
    const create = (spec) =>
      cluster.send("POST", `/api/v1/namespaces/${NAMESPACE}/pods?dryRun=All`, { metadata: { name }, spec });
    await create(spec);
    await expect(create({ ...spec, securityContext: {} })).rejects.toThrow(/PodSecurity/);
  });

  it("grants nothing that the programs do not use", async () => {
    const answers = await Promise.all([
      may(OPERATOR_USER, "create", "pods", "default"),
      may(OPERATOR_USER, "create", "serviceaccounts/token", "default"),
      may(OPERATOR_USER, "create", "clusterissuers.cert-manager.io"),
      may(OPERATOR_USER, "patch", "leases.coordination.k8s.io", "kube-system", "kube-scheduler"),
      may(
        OPERATOR_USER,
        "sign",
        "signers.certificates.k8s.io",
        undefined,
        "kubernetes.io/kube-apiserver-client",
      ),
      may(INGRESS_USER, "patch", "secrets", "default"),
      may(INGRESS_USER, "patch", "ingresses.networking.k8s.io", "default"),
    ]);
    expect(answers).not.toContain(true);
  });

  it("lets viewers read Certificates and editors write them, but neither approve", async () => {
    for (const role of ["view", "edit"]) {
      await cluster.kubectl([
        "create",
        "rolebinding",
        role,
        `--clusterrole=${role}`,
        `--user=${role}`,
        "-n",
        "default",
      ]);
    }
    await eventually(() => may("view", "list", "certificates.cert-manager.io", "default"));
    await eventually(() => may("edit", "list", "orders.acme.cert-manager.io", "default"));
    await eventually(() => may("edit", "create", "certificates.cert-manager.io", "default"));
    expect(await may("view", "create", "certificates.cert-manager.io", "default")).toBe(false);
    expect(await may("edit", "patch", "certificaterequests/status.cert-manager.io", "default")).toBe(false);
    expect(await may("edit", "create", "challenges.acme.cert-manager.io", "default")).toBe(false);
  });

  it("runs beside a release for one namespace, which has no right to another", async () => {
    const team = await tenant(cluster, [...caIssuer(await makeCA()), certificate("own")]);
    const values = { singleNamespace: true, crds: false, admissionPolicies: false, aggregatedRoles: false };
    await helm(["install", "certloom", CHART, "-n", team.namespace], values);
    const operator = await startPod("certloom", ["--listen", `127.0.0.1:${freePort()}`], team.namespace);

    await operator.ready();
    await team.until("own", ({ status }) => status?.revision === 1);
    await operator.stop();
    expect(operator.output).not.toMatch(/forbidden|may not/i);
    expect(
      await may(`system:serviceaccount:${team.namespace}:certloom`, "get", "secrets", shop.namespace),
    ).toBe(false);
  });

  it("is accepted by the API server with all that a regulated cluster asks for", async () => {
    const values = { ...regulatedValues, crds: false, admissionPolicies: false };
    const stdout = await helm(["install", "strict", CHART, "-n", "default"], values);

    expect(stdout).toContain("WARNING: global.podSecurityPolicy has no effect");
    expect(stdout).not.toContain("global.nodeSelector");
    const user = "system:serviceaccount:default:signer";
    expect(await may(user, "get", "leases.coordination.k8s.io", NAMESPACE, "cert-manager-controller")).toBe(
      true,
    );
    const operator = await startPod("pki", ["--listen", `127.0.0.1:${freePort()}`], "default");
    await operator.ready();
    await operator.stop();
    expect(operator.output).not.toMatch(/forbidden|may not/i);
    await helm(["uninstall", "strict", "-n", "default"]);
  });

  it("takes a feature's rights away when an upgrade switches it off", async () => {
    const operator = { caInjector: false, restartOnRenewal: false, http01: false };
    await helm(["upgrade", "certloom", CHART, "-n", NAMESPACE], { operator });
    for (const resource of [
      "deployments.apps",
      "apiservices.apiregistration.k8s.io",
      "ingresses.networking.k8s.io",
    ]) {
      await eventually(async () => !(await may(OPERATOR_USER, "patch", resource)));
    }
    const running = await startPod("certloom", ["--listen", `127.0.0.1:${freePort()}`]);
    await running.ready();
    await running.stop();
    expect(running.output).not.toMatch(/forbidden/i);
  });

  it("leaves the CRDs and their objects when it is uninstalled", async () => {
    await helm(["uninstall", "certloom", "-n", NAMESPACE]);
    expect(await cluster.kubectl(["get", "deployments", "-n", NAMESPACE, "-o", "name"])).toBe("");
    const crds = await cluster.send("GET", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions");
    const ours = objectsIn((await certloom(["crds"])).stdout).filter(
      ({ kind }) => kind === "CustomResourceDefinition",
    );
    expect(crds.items.filter(({ metadata }) => !metadata.deletionTimestamp)).toHaveLength(ours.length);
    expect(await cluster.store.get(Certificate, { namespace: shop.namespace, name: "web" })).toBeDefined();
  });
});

it("refuses a Kubernetes that is too old for the CRDs", async () => {
  await expect(helm(["template", CHART, "--kube-version=1.30.9"])).rejects.toThrow(/requires kubeVersion/);
});

describe("the chart's values", () => {
  const render = (values) =>
    renderChart("certloom", NAMESPACE, { crds: false, admissionPolicies: false, ...values });

  it("are refused by name when they are wrong", async () => {
    await expect(render({ operator: { replicaCount: 3 } })).rejects.toThrow(/replicaCount/);
  });

  it("name one controller in the proxy's flags and in both its classes", async () => {
    const objects = objectsIn(
      await render({ ingress: { enabled: true, gatewayClass: true, controllerClass: "edge" } }),
    );
    const specOf = (kind) => objects.find((each) => each.kind === kind).spec;
    expect(specOf("IngressClass").controller).toBe("haproxy-ingress.github.io/controller/edge");
    expect(specOf("GatewayClass").controllerName).toBe(specOf("IngressClass").controller);
    expect(specOf("Deployment").template.spec.containers[0].args).toContain("--controller-class=edge");
  });

  it.each([true, false])("pass --ingress-nginx only if asked: %s", async (ingressNginx) => {
    const objects = objectsIn(await render({ ingress: { enabled: true, ingressNginx } }));
    const proxy = objects.find(
      (each) => each.kind === "Deployment" && each.metadata.name === "certloom-ingress",
    );
    expect(proxy.spec.template.spec.containers[0].args.includes("--ingress-nginx")).toBe(ingressNginx);
  });

  it("give Prometheus the alert rules, Grafana its dashboard, and HAProxy whole numbers", async () => {
    const monitoring = { serviceMonitor: true, alerts: true, dashboard: true, labels: { release: "main" } };
    const objects = objectsIn(
      await render({ monitoring, ingress: { enabled: true, config: { big: 10485760 } } }),
    );
    const named = (kind, name = "certloom") =>
      objects.find((each) => each.kind === kind && each.metadata.name === name);

    const [alerts] = objectsIn(readFileSync(`${CHART}/files/alerts.yaml`, "utf8"));
    expect(named("PrometheusRule")).toMatchObject({ metadata: { labels: monitoring.labels }, spec: alerts });
    expect(named("Service", "certloom-metrics").metadata.labels).toMatchObject(
      named("ServiceMonitor").spec.selector.matchLabels,
    );
    expect(JSON.parse(named("ConfigMap").data["certloom.json"]).title).toBe("Certloom");
    expect(JSON.parse(named("ConfigMap").data["certloom-traffic.json"]).title).toBe("Certloom traffic");
    expect(named("PrometheusRule", "certloom-ingress").spec.groups[0].name).toBe("certloom-proxy");
    expect(named("Service", "certloom-ingress-metrics").metadata.labels).toMatchObject(
      named("ServiceMonitor").spec.selector.matchLabels,
    );
    expect(named("ConfigMap", "certloom-ingress").data).toEqual({
      big: "10485760",
      "bind-ip-addr-stats": "127.0.0.1",
    });
    expect(named("Deployment").spec.template.spec.containers[0].image).toBe(`certloom:${manifest.version}`);
  });
});
