import { generateKeyPairSync, randomUUID } from "node:crypto";
import { Agent, request } from "node:https";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { KUBERNETES_VERSION } from "../../scripts/setup/releases.js";
import { onCleanup } from "./cleanup.js";
import { freePort, isListening } from "./network.js";
import { type KeyPair, makeCA, makeCertificate } from "./openssl.js";
import { type Process, startProcess } from "./process.js";
import { tempDir } from "./scratch.js";

/** An API server refuses a feature gate or an API that it does not know. */
const MINOR = Number(KUBERNETES_VERSION.split(".")[1]);

export interface ControlPlaneOptions {
  /** More flags for kube-apiserver. A later flag overrides an earlier one. */
  apiServerFlags?: string[];
  /** Keeps fsync, flow control and Go's usual garbage collection, which tests do without to save CPU. etcd may grow to 8 GiB. */
  realistic?: boolean;
}

/** An answer of the API server. `body` is parsed if it is JSON. */
export interface Answer {
  status: number;
  // biome-ignore lint/suspicious/noExplicitAny: tests look into answers of every shape
  body: any;
}

const STARTING = { timeout: 200_000 };

/** etcd and kube-apiserver, with a bare client that has every right. */
export class ControlPlane {
  readonly port = freePort();
  readonly server = `https://127.0.0.1:${this.port}`;
  readonly etcdUrl = `http://127.0.0.1:${freePort()}`;
  /** The administrator's token. */
  readonly token = randomUUID();
  /** Signs the server's certificate, and clients' certificates. */
  ca!: KeyPair;
  /** The server's own certificate, good for 127.0.0.1, localhost and kubernetes.default.svc. */
  serving!: KeyPair;
  apiServer!: Process;
  etcd!: Process;

  readonly #options: ControlPlaneOptions;
  readonly #peerUrl = `http://127.0.0.1:${freePort()}`;
  readonly #agent = new Agent({ keepAlive: true, timeout: 30_000 });
  readonly #folder = tempDir({
    "tokens.csv": `${this.token},admin,admin,system:masters\n`,
    "sa.key": generateKeyPairSync("ec", { namedCurve: "P-256" }).privateKey.export({
      type: "sec1",
      format: "pem",
    }),
  });

  constructor(options: ControlPlaneOptions) {
    this.#options = options;
    onCleanup(() => this.#agent.destroy());
  }

  async start(): Promise<void> {
    const etcd = this.startEtcd();
    this.ca = await makeCA({ subject: "/CN=Cluster CA" });
    this.serving = await makeCertificate({
      subject: "/CN=kube-apiserver",
      altNames: ["IP:127.0.0.1", "DNS:localhost", "DNS:kubernetes.default.svc"],
      issuer: this.ca,
    });
    await etcd;
    await this.startApiServer();
  }

  /** Starts etcd, again with its data after `etcd.kill()`. */
  async startEtcd(): Promise<void> {
    const flags = [
      `--data-dir=${join(this.#folder, "etcd")}`,
      `--listen-client-urls=${this.etcdUrl}`,
      `--advertise-client-urls=${this.etcdUrl}`,
      `--listen-peer-urls=${this.#peerUrl}`,
      `--initial-advertise-peer-urls=${this.#peerUrl}`,
      `--initial-cluster=default=${this.#peerUrl}`,
      // A lone member waits out an election before it serves.
      ...(this.#options.realistic
        ? [`--quota-backend-bytes=${8 * 2 ** 30}`]
        : ["--unsafe-no-fsync", "--heartbeat-interval=50", "--election-timeout=250"]),
    ];
    this.etcd = startProcess("etcd", flags, { quiet: true });
    await this.etcd.until(() => isListening(Number(new URL(this.etcdUrl).port)), STARTING);
  }

  /** Starts the API server, again at the same address after `apiServer.kill()`. */
  async startApiServer(): Promise<void> {
    const { realistic, apiServerFlags = [] } = this.#options;
    const flags = [
      `--etcd-servers=${this.etcdUrl}`,
      `--secure-port=${this.port}`,
      "--bind-address=127.0.0.1",
      "--advertise-address=127.0.0.1",
      "--endpoint-reconciler-type=none",
      `--tls-cert-file=${this.serving.certFile}`,
      `--tls-private-key-file=${this.serving.keyFile}`,
      `--client-ca-file=${this.ca.certFile}`,
      `--token-auth-file=${join(this.#folder, "tokens.csv")}`,
      `--service-account-key-file=${join(this.#folder, "sa.key")}`,
      `--service-account-signing-key-file=${join(this.#folder, "sa.key")}`,
      "--service-account-issuer=https://kubernetes.default.svc",
      "--service-cluster-ip-range=10.96.0.0/16",
      "--authorization-mode=RBAC",
      "--disable-admission-plugins=ServiceAccount",
      `--feature-gates=ClusterTrustBundle=true${MINOR >= 34 ? ",PodCertificateRequest=true" : ""}`,
      `--runtime-config=certificates.k8s.io/v1alpha1=true${MINOR >= 33 ? ",certificates.k8s.io/v1beta1=true" : ""}`,
      ...(realistic ? [] : ["--enable-priority-and-fairness=false", "--profiling=false"]),
      ...apiServerFlags,
    ];
    const env = realistic ? {} : { GOGC: "400", GOMEMLIMIT: "900MiB" };
    this.apiServer = startProcess("kube-apiserver", flags, { quiet: true, env });
    for (const path of ["/readyz", "/api/v1/namespaces/default"]) {
      await this.apiServer.until(async () => (await this.request("GET", path)).status === 200, STARTING);
    }
  }

  /** Crashes the API server and starts it again. */
  async restartApiServer(): Promise<void> {
    await this.apiServer.kill();
    await this.startApiServer();
  }

  /** One request as the administrator, whatever its status. A PATCH is a merge patch unless told otherwise. */
  request(method: string, path: string, body?: object, contentType?: string): Promise<Answer> {
    const payload = body ? JSON.stringify(body) : "";
    const headers = {
      authorization: `Bearer ${this.token}`,
      "user-agent": "test",
      "content-type":
        contentType ?? (method === "PATCH" ? "application/merge-patch+json" : "application/json"),
      "content-length": Buffer.byteLength(payload),
    };
    return new Promise((resolve, reject) => {
      request(this.server + path, { method, headers, agent: this.#agent, ca: this.ca.cert }, (response) => {
        const isJson = response.headers["content-type"]?.startsWith("application/json");
        text(response)
          .then((answer) =>
            resolve({ status: response.statusCode ?? 0, body: isJson ? JSON.parse(answer) : answer }),
          )
          .catch(reject);
      })
        .on("error", reject)
        .end(payload);
    });
  }

  /** Like `request`, but it must succeed. Resolves to the body. */
  async send(method: string, path: string, body?: object, contentType?: string): Promise<Answer["body"]> {
    const answer = await this.request(method, path, body, contentType);
    if (answer.status < 300) return answer.body;
    throw new Error(`${method} ${path}: ${answer.status} ${answer.body.message ?? answer.body}`);
  }
}
