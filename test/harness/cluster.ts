import { type KubernetesStore, openKubernetesStore } from "../../src/store/kubernetes/kubernetes-store.js";
import { apiPath } from "../../src/store/kubernetes/paths.js";
import { certloom } from "./certloom.js";
import { onCleanup } from "./cleanup.js";
import { ControlPlane, type ControlPlaneOptions } from "./control-plane.js";
import { eventually } from "./eventually.js";
import { type Manifest, type Manifests, objectsIn, yamlOf } from "./manifests.js";
import { makeCertificate } from "./openssl.js";
import { type Outcome, run, startProcess, tryRun } from "./process.js";
import { tempDir, tempFile } from "./scratch.js";

export interface ClusterOptions extends ControlPlaneOptions {
  /** Runs garbage collection, namespace deletion and role aggregation. Off unless asked for. */
  controllerManager?: boolean;
  /** What to install first: the output of `certloom crds` (the default), nothing, or these. */
  crds?: boolean | Manifests;
}

/** Fields of a kubeconfig's entries, to use in place of the administrator's. */
export interface KubeconfigParts {
  user?: object;
  cluster?: object;
  namespace?: string;
}

const WRITE_VERBS = ["POST", "PUT", "PATCH", "APPLY", "DELETE", "DELETECOLLECTION"];

/** What the API server writes by itself, and the leader's Lease. */
const BACKGROUND_RESOURCES = [
  "leases",
  "ipaddresses",
  "servicecidrs",
  "flowschemas",
  "prioritylevelconfigurations",
];

/** Starts a control plane, which lasts until the test file ends. */
export async function startCluster(options: ClusterOptions = {}): Promise<Cluster> {
  const { crds = true, controllerManager = false } = options;
  const cluster = new Cluster(options);
  const [definitions] = await Promise.all([crds === true ? ourDefinitions() : crds, cluster.start()]);

  if (definitions) await cluster.apply(definitions);
  // The garbage collector looks for new kinds only every 30 s, so it starts after the CRDs are in.
  if (controllerManager) cluster.startControllerManager();
  return cluster;
}

async function ourDefinitions(): Promise<string> {
  const { status, stdout, stderr } = await certloom(["crds"]);
  if (status !== 0) throw new Error(`certloom crds failed:\n${stderr}`);
  return stdout;
}

/** A control plane, and the ways in which tests use it. */
export class Cluster extends ControlPlane {
  /** The path of the administrator's kubeconfig. */
  kubeconfig!: string;
  /** A store with the administrator's rights. Its creates and patches are those of the field manager `certloom`. */
  store!: KubernetesStore;

  readonly #kubectlCache = tempDir();
  readonly #resources = new Map<string, { name: string; namespaced: boolean }>();
  #namespaces = 0;

  override async start(): Promise<void> {
    await super.start();
    this.kubeconfig = this.writeKubeconfig();
    this.store = await openKubernetesStore({ kubeconfig: this.kubeconfig });
    onCleanup(() => this.store.close());
  }

  startControllerManager(): void {
    const flags = [
      `--kubeconfig=${this.kubeconfig}`,
      "--secure-port=0",
      "--leader-elect=false",
      "--kube-api-qps=200",
      "--kube-api-burst=400",
      "--controllers=garbage-collector-controller,namespace-controller,clusterrole-aggregation-controller",
    ];
    startProcess("kube-controller-manager", flags, { quiet: true });
  }

  /** Makes a namespace, with a new name unless given one. Resolves to the name. */
  async namespace(name = `test-${++this.#namespaces}`, labels?: Record<string, string>): Promise<string> {
    await this.apply({ apiVersion: "v1", kind: "Namespace", metadata: { name, labels } });
    return name;
  }

  /**
   * Does what `kubectl apply --server-side --force-conflicts` does, at a fraction of the cost, and
   * waits for CRDs to be served. Resolves to the objects as stored.
   */
  async apply(manifests: Manifests, namespace = "default"): Promise<Manifest[]> {
    const stored: Manifest[] = [];
    for (const object of objectsIn(manifests)) {
      const path = `${await this.pathOf(object, namespace)}?fieldManager=test&force=true&fieldValidation=Strict`;
      stored.push(await this.send("PATCH", path, object, "application/apply-patch+yaml"));
    }
    for (const { spec } of stored.filter(({ kind }) => kind === "CustomResourceDefinition")) {
      const { name } = spec.versions.find(({ served }: Manifest) => served);
      await this.#resourceOf(`${spec.group}/${name}`, spec.names.kind);
    }
    return stored;
  }

  /** The API path of an object, for `request` and `send`. */
  async pathOf({ apiVersion, kind, metadata }: Manifest, namespace = "default"): Promise<string> {
    const { name, namespaced } = await this.#resourceOf(apiVersion, kind);
    const scope = namespaced ? `/namespaces/${metadata.namespace ?? namespace}` : "";
    return `${apiPath(apiVersion)}${scope}/${name}/${metadata.name}`;
  }

  /** Runs kubectl, which must succeed. `input` is for `-f -`. Resolves to what it printed. */
  kubectl(args: readonly string[], input?: Manifests): Promise<string> {
    return run("kubectl", args, this.#kubectlOptions(input));
  }

  /** Runs kubectl, whatever its status. */
  tryKubectl(args: readonly string[], input?: Manifests): Promise<Outcome> {
    return tryRun("kubectl", args, this.#kubectlOptions(input));
  }

  /** Writes a kubeconfig for this cluster, and gives its path. */
  writeKubeconfig({ user = { token: this.token }, cluster, namespace }: KubeconfigParts = {}): string {
    const trust = { "certificate-authority-data": Buffer.from(this.ca.cert).toString("base64") };
    const config = {
      apiVersion: "v1",
      kind: "Config",
      "current-context": "test",
      clusters: [{ name: "test", cluster: { server: this.server, ...trust, ...cluster } }],
      users: [{ name: "test", user }],
      contexts: [{ name: "test", context: { cluster: "test", user: "test", namespace } }],
    };
    return tempFile(yamlOf(config), "kubeconfig");
  }

  /** The kubeconfig of a user who may do only what is granted to that name or those groups. */
  async userKubeconfig(name: string, groups: readonly string[] = []): Promise<string> {
    const subject = `${groups.map((group) => `/O=${group}`).join("")}/CN=${name}`;
    const { certFile, keyFile } = await makeCertificate({ subject, issuer: this.ca });
    return this.writeKubeconfig({ user: { "client-certificate": certFile, "client-key": keyFile } });
  }

  /** A token of a ServiceAccount, which is made if need be. */
  async serviceAccountToken(namespace: string, name: string): Promise<string> {
    const path = `/api/v1/namespaces/${namespace}/serviceaccounts`;
    await this.request("POST", path, { metadata: { name } });
    return (await this.send("POST", `${path}/${name}/token`, { spec: {} })).status.token;
  }

  /** The kubeconfig of a ServiceAccount. Its user name is `system:serviceaccount:NAMESPACE:NAME`. */
  async serviceAccountKubeconfig(namespace: string, name: string): Promise<string> {
    return this.writeKubeconfig({
      user: { token: await this.serviceAccountToken(namespace, name) },
      namespace,
    });
  }

  /** Gives a user RBAC rules, in one namespace or everywhere, and waits until they hold. */
  async grant(user: string, rules: readonly Manifest[], namespace?: string): Promise<void> {
    const apiVersion = "rbac.authorization.k8s.io/v1";
    const kind = namespace ? "Role" : "ClusterRole";
    const metadata = { name: `grant-${crypto.randomUUID()}`, namespace };
    await this.apply([
      { apiVersion, kind, metadata, rules },
      {
        apiVersion,
        kind: `${kind}Binding`,
        metadata,
        roleRef: { apiGroup: "rbac.authorization.k8s.io", kind, name: metadata.name },
        subjects: [{ kind: "User", name: user }],
      },
    ]);

    await eventually(() => this.allows(user, rules[0], namespace));
  }

  /** Whether a user has the first right that an RBAC rule names. */
  async allows(user: string, rule: Manifest, namespace?: string): Promise<boolean> {
    const { apiGroups, resources, verbs, resourceNames } = rule;
    const [resource, subresource] = resources[0].split("/");
    const name = resourceNames?.[0];
    const resourceAttributes = {
      namespace,
      group: apiGroups[0],
      resource,
      subresource,
      verb: verbs[0],
      name,
    };
    const reviews = "/apis/authorization.k8s.io/v1/subjectaccessreviews";
    return (await this.send("POST", reviews, { spec: { user, resourceAttributes } })).status.allowed;
  }

  /**
   * Write requests by anyone since the API server started, refused ones included, by `resource` or
   * `resource/subresource`. Leases, reviews and the server's own upkeep are left out.
   */
  async writeCounts(): Promise<Record<string, number>> {
    const counts = Object.entries(await this.requestCounts(WRITE_VERBS));
    const isUpkeep = (resource: string) =>
      BACKGROUND_RESOURCES.includes(resource) || resource.endsWith("reviews");
    return Object.fromEntries(counts.filter(([key]) => !isUpkeep(key.split("/")[0])));
  }

  /** The requests with these verbs, such as `GET` and `LIST`, by `resource` or `resource/subresource`. */
  async requestCounts(verbs: readonly string[]): Promise<Record<string, number>> {
    const metrics: string = await this.send("GET", "/metrics");
    const counts: Record<string, number> = {};
    for (const [, labels, value] of metrics.matchAll(/^apiserver_request_total\{(.*)\} (\S+)$/gm)) {
      const { verb, resource, subresource } = Object.fromEntries(
        [...labels.matchAll(/(\w+)="([^"]*)"/g)].map(([, label, text]) => [label, text]),
      );
      if (!verbs.includes(verb)) continue;
      const key = subresource ? `${resource}/${subresource}` : resource;
      counts[key] = (counts[key] ?? 0) + Number(value);
    }
    return counts;
  }

  /** The writes made while `work` ran, as `writeCounts` names them: `{}` if there were none. */
  async writesDuring(work: () => unknown): Promise<Record<string, number>> {
    const before = await this.writeCounts();
    await work();
    const added = Object.entries(await this.writeCounts()).map(([key, count]) => [
      key,
      count - (before[key] ?? 0),
    ]);
    return Object.fromEntries(added.filter(([, count]) => count !== 0));
  }

  #kubectlOptions(input: Manifests | undefined) {
    return {
      env: { KUBECONFIG: this.kubeconfig, KUBECACHEDIR: this.#kubectlCache },
      input: input && yamlOf(input),
    };
  }

  async #resourceOf(apiVersion: string, kind: string) {
    const key = `${apiVersion} ${kind}`;
    const resource =
      this.#resources.get(key) ??
      (await eventually(async () => {
        const { resources } = await this.send("GET", apiPath(apiVersion));
        const found = resources.find((entry: Manifest) => entry.kind === kind && !entry.name.includes("/"));
        if (!found) throw new Error(`${apiVersion} has no kind ${kind}`);
        return found;
      }));
    this.#resources.set(key, resource);
    return resource;
  }
}
