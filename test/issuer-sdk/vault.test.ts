import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { beforeAll, describe, expect, it } from "vitest";
import { conformanceCases } from "../../src/issuer-sdk/testing/index.js";
import {
  certloom,
  describeCertificate,
  eventually,
  listen,
  makeCA,
  makeCertificate,
  OPERATOR_USER,
  openssl,
  startCluster,
  startOperator,
  verifyChain,
} from "../harness/index.js";
import { startMoto } from "../harness/moto.js";
import { startVault } from "../harness/vault.js";
import {
  base64,
  certificate,
  decoded,
  issuer,
  keyPairSecret,
  makeRequest,
  reaches,
  secret,
} from "./requests.js";

let cluster;
let vault;
let operator;
let root;
let newRoot;
const PATH = "pki/sign/any";
const ANY_NAME = {
  allow_any_name: true,
  require_cn: false,
  key_type: "any",
  allowed_uri_sans: "*",
  // Vault backdates by this much, and refuses to go back beyond the start of its CA.
  not_before_duration: "1s",
};
const tokenAuth = { tokenSecretRef: { name: "token", key: "token" } };

async function mountPki(mount, ca, ...above) {
  await vault.call(`sys/mounts/${mount}`, { type: "pki", config: { max_lease_ttl: "8760h" } });
  await vault.call(`${mount}/config/ca`, { pem_bundle: [ca.key, ca.cert, ...above].join("") });
  await vault.call(`${mount}/roles/any`, ANY_NAME);
}

/** A CA under a new root, which an old root has signed too. */
async function mountCrossSigned() {
  const oldRoot = await makeCA({ subject: "/CN=Old" });
  newRoot = await makeCA({ subject: "/CN=New" });
  const crossed = await openssl(["x509", "-CA", oldRoot.certFile, "-CAkey", oldRoot.keyFile], newRoot.cert);
  const issuing = await makeCA({ subject: "/CN=Under both", issuer: newRoot, days: 900 });
  await mountPki("crossed", issuing, crossed, oldRoot.cert, newRoot.cert);
}

const writePolicy = (name, capability) =>
  vault.call(`sys/policies/acl/${name}`, { policy: `path "+/sign/*" { capabilities = ["${capability}"] }` });

async function appRole(name, settings = {}) {
  const role = `auth/approle/role/${name}`;
  await vault.call(role, { token_policies: ["sign"], ...settings });
  const roleId = (await vault.call(`${role}/role-id`)).data.role_id;
  const id = (await vault.call(`${role}/secret-id`, {})).data.secret_id;
  return {
    auth: { appRole: { path: "approle", roleId, secretRef: { name: "role", key: "id" } } },
    objects: [secret("role", { id })],
  };
}

const tokenRule = (account) => ({
  apiGroups: [""],
  resources: ["serviceaccounts/token"],
  resourceNames: [account],
  verbs: ["create"],
});

beforeAll(async () => {
  [cluster, vault, root] = await Promise.all([startCluster(), startVault(), makeCA()]);
  await mountPki("pki", await makeCA({ subject: "/CN=Issuing", issuer: root, days: 900 }), root.cert);
  await mountCrossSigned();
  await writePolicy("sign", "update");
  for (const type of ["approle", "aws", "cert", "kubernetes"]) await vault.call(`sys/auth/${type}`, { type });

  const reviews = { apiGroups: ["authentication.k8s.io"], resources: ["tokenreviews"], verbs: ["create"] };
  await cluster.grant("system:serviceaccount:default:reviewer", [reviews]);
  await vault.call("auth/kubernetes/config", {
    kubernetes_host: cluster.server,
    kubernetes_ca_cert: cluster.ca.cert,
    token_reviewer_jwt: await cluster.serviceAccountToken("default", "reviewer"),
    disable_local_ca_jwt: true,
  });
  const probe = { csr: (await makeRequest()).csr, ttl: "1h" };
  await eventually(() => vault.call("crossed/sign/any", probe));
  const sts = await startMoto();
  await vault.call("auth/aws/config/client", {
    sts_endpoint: sts,
    sts_region: "eu-west-1",
    iam_server_id_header_value: "vault.test",
  });
  const env = { VAULT_TOKEN: vault.rootToken, AWS_ENDPOINT_URL: sts };
  operator = await startOperator(cluster, [], { env });
});

/** An Issuer `vault` in a new namespace, which also has the root token in a Secret. */
async function setUp({ objects = [], namespace, ...spec } = {}) {
  const ns = namespace ?? (await cluster.namespace());
  await cluster.apply([secret("token", { token: `${vault.rootToken}\n` }), ...objects], ns);
  const settings = { server: vault.url, path: PATH, auth: tokenAuth, ...spec };
  const [stored] = await cluster.apply(issuer("vault", { vault: settings }), ns);

  const ask = async (name = "web") => (await cluster.apply(certificate(name, { name: "vault" }), ns))[0];
  const read = async (name = "web") => {
    const { data } = await cluster.send("GET", `/api/v1/namespaces/${ns}/secrets/${name}`);
    return { chain: decoded(data["tls.crt"]), ca: decoded(data["ca.crt"]) };
  };
  return {
    ...{ ns, stored, ask, read },
    async issue(name = "web", roots = root.cert) {
      await reaches(cluster, await ask(name), { status: "True" });
      const issued = await read(name);
      expect(await verifyChain(issued.chain, roots, "-verify_hostname", `${name}.example.test`)).toBe("OK");
      return issued;
    },
    refusal: (message) =>
      reaches(cluster, stored, { status: "False", message: expect.stringMatching(message) }),
    renew: () => certloom(["renew", "web", "-n", ns, "--kubeconfig", cluster.kubeconfig]),
  };
}

/** Stands before Vault, notes what passes, and can be an outage or a standby. */
async function gateway() {
  const state = { url: "", mode: "open", seen: [] };
  const server = createServer(async (request, response) => {
    const { method, url, headers } = request;
    state.seen.push({ url, namespace: headers["x-vault-namespace"] });
    if (state.mode === "down") return request.socket.destroy();
    if (state.mode === "standby") return response.writeHead(307, { location: vault.url + url }).end();
    const answer = await fetch(vault.url + url, {
      method,
      headers: { "x-vault-token": headers["x-vault-token"] ?? "" },
      body: (await text(request)) || undefined,
    });
    response.writeHead(answer.status).end(await answer.text());
  });
  state.url = `http://127.0.0.1:${await listen(server)}`;
  return state;
}

describe.concurrent("the Vault issuer", () => {
  it("signs with a token, and puts the root in ca.crt", async () => {
    const { issue, stored } = await setUp();
    const { ca, chain } = await issue();
    expect(ca).toBe(root.cert);
    expect(chain.match(/BEGIN/g)).toHaveLength(2);
    await reaches(cluster, stored, { status: "True", reason: "VaultVerified", message: "Vault verified" });
  });

  it("logs in once with an AppRole, and again when that login is used up", async () => {
    const front = await gateway();
    const logins = () => front.seen.filter(({ url }) => url.endsWith("/login")).length;
    const { issue } = await setUp({ server: front.url, ...(await appRole("twice", { token_num_uses: 2 })) });
    await issue("a");
    await issue("b");
    expect(logins()).toBe(1);
    await issue("c");
    expect(logins()).toBe(2);
  });

  it("sends the Vault namespace on every call but the health check", async () => {
    const front = await gateway();
    const ns = await cluster.namespace();
    const { auth, objects } = await appRole("spaced");
    const spec = { vault: { server: front.url, path: PATH, namespace: "teams/shop", auth } };
    const [, , web] = await cluster.apply(
      [...objects, issuer("v", spec), certificate("web", { name: "v" })],
      ns,
    );
    await reaches(cluster, web, { status: "True" });
    expect(Object.fromEntries(front.seen.map(({ url, namespace }) => [url, namespace]))).toEqual({
      "/v1/sys/health": undefined,
      "/v1/auth/approle/login": "teams/shop",
      [`/v1/${PATH}`]: "teams/shop",
    });
  });

  it.each(["secretRef", "serviceAccountRef"])("logs in to Kubernetes auth with a %s", async (way) => {
    const namespace = await cluster.namespace();
    const token = await cluster.serviceAccountToken(namespace, "issuer");
    await vault.call(`auth/kubernetes/role/${namespace}`, {
      bound_service_account_names: ["issuer"],
      bound_service_account_namespaces: [namespace],
      audience: way === "secretRef" ? "" : `vault://${namespace}/vault`,
      token_policies: ["sign"],
    });
    await cluster.grant(OPERATOR_USER, [tokenRule("issuer")], namespace);
    const auth = { kubernetes: { role: namespace, [way]: { name: "issuer" } } };
    const { issue } = await setUp({ namespace, auth, objects: [secret("issuer", { token })] });
    await issue();
  });

  it("logs in to AWS auth as the role that a service account assumes, and as no other", async () => {
    const namespace = await cluster.namespace();
    await cluster.serviceAccountToken(namespace, "issuer");
    await cluster.grant(OPERATOR_USER, [tokenRule("issuer")], namespace);
    const arn = (name) => `arn:aws:iam::123456789012:role/${name}`;
    await vault.call("auth/aws/role/signer", {
      auth_type: "iam",
      bound_iam_principal_arn: arn("signer"),
      resolve_aws_unique_ids: false,
      token_policies: ["sign"],
    });
    const aws = {
      role: "signer",
      region: "eu-west-1",
      vaultHeaderValue: "vault.test",
      serviceAccountRef: { name: "issuer" },
    };

    await (await setUp({ namespace, auth: { aws: { ...aws, iamRoleArn: arn("other") } } })).refusal(
      /does not belong to the role/,
    );
    await (await setUp({ namespace, auth: { aws: { ...aws, iamRoleArn: arn("signer") } } })).issue();
  });

  it("logs in with a client certificate, trusting a private CA from a Secret", async () => {
    const client = await makeCertificate({ issuer: vault.ca, extensions: ["extendedKeyUsage=clientAuth"] });
    await vault.call("auth/cert/certs/shop", { certificate: vault.ca.cert, token_policies: ["sign"] });
    const { issue } = await setUp({
      server: vault.tlsUrl,
      caBundleSecretRef: { name: "roots" },
      auth: { clientCertificate: { name: "shop", secretName: "client" } },
      objects: [keyPairSecret("client", client), secret("roots", { "ca.crt": vault.ca.cert })],
    });
    await issue();
  });

  it("speaks mutual TLS to a server of another name", async () => {
    const { issue } = await setUp({
      server: vault.mutualTlsUrl,
      serverName: "vault.test",
      caBundle: base64(vault.ca.cert),
      clientCertSecretRef: { name: "client" },
      clientKeySecretRef: { name: "client" },
      objects: [keyPairSecret("client", await makeCertificate({ issuer: vault.ca }))],
    });
    await issue();
  });

  it("follows a standby to the active node", async () => {
    const front = Object.assign(await gateway(), { mode: "standby" });
    await (await setUp({ server: front.url })).issue();
  });

  it("makes one valid chain of a cross-signed pair", async () => {
    expect((await vault.call("crossed/issuer/default")).data.ca_chain).toHaveLength(4);

    const { ca } = await (await setUp({ path: "crossed/sign/any" })).issue("web", newRoot.cert);
    expect(ca).toBe(newRoot.cert);
  });

  it("renews unaided after an outage", async () => {
    const front = await gateway();
    const { issue, renew, refusal, read } = await setUp({ server: front.url });
    const before = await issue();
    front.mode = "down";
    await renew();
    await refusal(/cannot be reached/);
    expect(await read()).toEqual(before);

    front.mode = "open";
    await eventually(async () => expect((await read()).chain).not.toBe(before.chain));
  });

  it("renews unaided after Vault has denied for a while", async () => {
    await writePolicy("fickle", "update");
    const { issue, renew, read, ns } = await setUp(await appRole("fickle", { token_policies: ["fickle"] }));
    const before = await issue();
    await writePolicy("fickle", "deny");
    await renew();
    await eventually(async () => {
      const { items } = await cluster.send(
        "GET",
        `/apis/cert-manager.io/v1/namespaces/${ns}/certificaterequests`,
      );
      expect(JSON.stringify(items)).toContain("permission denied");
    });

    await writePolicy("fickle", "update");
    await eventually(async () => expect((await read()).chain).not.toBe(before.chain));
    expect(await describeCertificate((await read()).chain, "-issuer")).toContain("Issuing");
  });

  it("fails a request that the role forbids, with Vault's reason", async () => {
    await vault.call("pki/roles/narrow", {
      allowed_domains: "other.test",
      key_type: "any",
      require_cn: false,
    });
    const { ask } = await setUp({ path: "pki/sign/narrow" });
    const message = expect.stringMatching(/web.example.test not allowed by this role/);
    await reaches(cluster, await ask(), { type: "Issuing", status: "False", message });
  });

  it.each([
    ["an unknown CA", () => ({ server: vault.tlsUrl }), /cannot be reached: .*certificate/],
    ["a server that is no URL", () => ({ server: "vault:8200" }), /spec.vault.server must be a URL/],
    [
      "an AWS login as the operator",
      () => ({ auth: { aws: { role: "r" } } }),
      /--issuer-ambient-credentials/,
    ],
    [
      "a missing Secret, whatever token the operator has",
      () => ({ auth: { tokenSecretRef: { name: "none" } } }),
      /tokenSecretRef: there is no Secret "none"/,
    ],
    [
      "a missing key",
      () => ({ auth: { tokenSecretRef: { name: "token", key: "x" } } }),
      /nothing under the key "x"/,
    ],
    [
      "a service account of another namespace",
      () => ({ auth: { kubernetes: { role: "r", serviceAccountRef: { name: "reviewer" } } } }),
      /no token for service account test-\d+\/reviewer/,
    ],
  ])("is not Ready with %s", async (_what, spec, message) => {
    await (await setUp(spec())).refusal(message);
  });

  it("keeps a rejected secret ID to itself, and logs in once it is mended", async () => {
    const { auth, objects } = await appRole("wrong");
    const { refusal, issue, ns } = await setUp({ auth, objects: [secret("role", { id: "not-the-id" })] });
    const stored = await refusal(/invalid role or secret ID/);
    expect(JSON.stringify(stored) + operator.output).not.toContain("not-the-id");

    await cluster.apply(objects, ns);
    await issue();
  });

  it("refuses Venafi by name", async () => {
    const venafi = { zone: "z", cloud: { apiTokenSecretRef: { name: "key" } } };
    const [stored] = await cluster.apply(issuer("venafi", { venafi }));
    await reaches(cluster, stored, {
      reason: "Unsupported",
      message: expect.stringMatching(/support Venafi/),
    });
  });

  it("passes the conformance suite", async () => {
    const { ns } = await setUp();
    const cases = conformanceCases({
      issuerRef: { name: "vault" },
      namespace: ns,
      target: { kubeconfig: cluster.kubeconfig },
      autoApproved: true,
      // The role decides these, not the request.
      unsupported: ["usages", "isCA"],
    });
    for (const { name, run } of cases) await expect(run(), name).resolves.toBeUndefined();
  });
});
