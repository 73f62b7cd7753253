import { createHash } from "node:crypto";
import { renameSync, symlinkSync, writeFileSync } from "node:fs";
import { createServer } from "node:https";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { beforeAll, describe, expect, it } from "vitest";
import { ClusterTrustBundle } from "../../src/api/kubernetes/cluster-trust-bundle.js";
import { Secret } from "../../src/api/kubernetes/core.js";
import { runPublisher } from "../../src/trust/index.js";
import {
  eventually,
  listen,
  makeCA,
  makeCertificate,
  startCluster,
  startFaultProxy,
  startOperator,
  tempDir,
} from "../harness/index.js";
import { blocksOf, bundle, encoded, eventsOf, rootEndingIn, secret, TRUST } from "./objects.js";

let cluster;
let operator;
let volume;
let one;
let two;

beforeAll(async () => {
  [cluster, one, two] = await Promise.all([startCluster(), makeCA(), makeCA()]);
  await cluster.namespace(TRUST);
  volume = tempDir({ "..one/ca.crt": one.cert, "..two/ca.crt": two.cert });
  symlinkSync("..one", join(volume, "..data"));
  symlinkSync("..data/ca.crt", join(volume, "ca.crt"));
  operator = await startOperator(cluster, ["--trust-bundle", `example.com/file=${join(volume, "ca.crt")}`]);
});

const nameOf = (signer, pem) =>
  `${signer.replace("/", ":")}:${createHash("sha256").update(pem).digest("hex").slice(0, 24)}`;
const published = (signer) =>
  cluster.store.list(ClusterTrustBundle, { fields: { "spec.signerName": signer } });
const publishes = (signer, pem) =>
  eventually(async () =>
    expect(await published(signer)).toMatchObject([
      { metadata: { name: nameOf(signer, pem) }, spec: { trustBundle: pem } },
    ]),
  );

describe.concurrent("the publisher", () => {
  it("follows a mounted file, repairs its bundle, and keeps it when the file breaks", async () => {
    const signer = "example.com/file";
    const other = { signerName: "example.com/other", trustBundle: one.cert };
    await cluster.store.create(ClusterTrustBundle, {
      metadata: { name: "example.com:other:a" },
      spec: other,
    });
    await publishes(signer, one.cert);
    await cluster.store.patch(
      ClusterTrustBundle,
      { name: nameOf(signer, one.cert) },
      { spec: { trustBundle: two.cert } },
    );
    await publishes(signer, one.cert);

    symlinkSync("..two", join(volume, "..next"));
    renameSync(join(volume, "..next"), join(volume, "..data"));
    await publishes(signer, two.cert);

    writeFileSync(join(volume, "..two/ca.crt"), "");
    await eventually(async () =>
      expect(await operator.metrics()).toContain(`syncs_total{signer="${signer}",result="source_error"}`),
    );
    await cluster.store.delete(ClusterTrustBundle, { name: nameOf(signer, two.cert) });
    await publishes(signer, two.cert);
    expect(await published(other.signerName)).toMatchObject([{ spec: other }]);
    expect(await operator.metrics()).toContain(`duration_seconds_count{signer="${signer}",result="success"}`);
  });

  it("publishes the root of an annotated CA ClusterIssuer, with those of a Bundle for the same signer", async () => {
    const annotations = { "certloom.dev/signer-name": "example.com/ca" };
    const { cert, key } = await makeCA({ subject: "/CN=Intermediate", issuer: one });
    await cluster.apply([
      secret(TRUST, "ca", { "tls.crt": cert, "tls.key": key, "ca.crt": one.cert }),
      {
        apiVersion: "cert-manager.io/v1",
        kind: "ClusterIssuer",
        metadata: { name: "ca", annotations },
        spec: { ca: { secretName: "ca" } },
      },
    ]);
    await publishes("example.com/ca", one.cert);
    await cluster.apply(bundle("more", [{ inLine: two.cert }], undefined, annotations));
    await publishes("example.com/ca", one.cert + two.cert);
    await cluster.apply(secret(TRUST, "ca", { "tls.crt": two.cert, "tls.key": two.key }));
    await publishes("example.com/ca", two.cert);
  });

  it("reports an empty signer name, and a certificate that is not a CA's", async () => {
    const { cert } = await makeCertificate();
    await cluster.apply([
      bundle("nameless", [{ inLine: one.cert }], undefined, { "certloom.dev/signer-name": "" }),
      bundle("leaf", [{ inLine: cert }], undefined, { "certloom.dev/signer-name": "example.com/leaf" }),
    ]);
    await eventually(async () =>
      expect(await eventsOf(cluster, "nameless")).toContain("signer name is empty"),
    );
    await eventually(async () => expect(await eventsOf(cluster, "leaf")).toContain("is not a CA's"));
    await expect(
      runPublisher({ signerName: "", source: { read: () => "", subscribe() {} } }),
    ).rejects.toThrow("empty");
  });

  it("as a library, deletes the old bundle only after the new one is made, and retries both", async () => {
    const signerName = "example.com/library";
    const proxy = await startFaultProxy(cluster);
    const stop = new AbortController();
    let roots = one.cert;
    let changed;
    const source = {
      read: () => roots,
      subscribe(listener) {
        changed = listener;
      },
    };
    const running = runPublisher({
      signerName,
      source,
      kubeconfig: proxy.kubeconfig,
      leaderElection: false,
      logLevel: "silent",
      signal: stop.signal,
    });
    await publishes(signerName, one.cert);

    proxy.inject(({ method }) => method === "POST", { status: 403 }, 2);
    proxy.inject(({ method }) => method === "DELETE", { status: 403 }, 1);
    roots = two.cert;
    changed();
    await publishes(signerName, two.cert);
    stop.abort();
    await running;

    const writes = proxy.requests.map(({ method }) => method).filter((method) => method !== "GET");
    expect(writes).toEqual(["POST", "POST", "POST", "POST", "DELETE", "DELETE"]);
    expect(JSON.stringify(proxy.requests)).toContain("fieldSelector=spec.signerName");
  });
});

function webhooks(kind, name, annotations, clientConfig = { url: "https://127.0.0.1/unused" }, rules = []) {
  const webhook = {
    name: `${name}.example.com`,
    clientConfig,
    rules,
    sideEffects: "None",
    admissionReviewVersions: ["v1"],
  };
  return {
    apiVersion: "admissionregistration.k8s.io/v1",
    kind: `${kind}WebhookConfiguration`,
    metadata: { name, annotations },
    webhooks: [webhook],
  };
}

const injected = (object, ...pems) =>
  eventually(async () => {
    const { webhooks, spec } = await cluster.send("GET", await cluster.pathOf(object));
    const { caBundle } = webhooks?.[0].clientConfig ?? spec.conversion?.webhook.clientConfig ?? spec;
    expect(blocksOf(Buffer.from(caBundle, "base64").toString())).toEqual(blocksOf(...pems));
  });

const ALLOWED = { annotations: { "cert-manager.io/allow-direct-injection": "true" } };

describe.concurrent("the CA injector", () => {
  it("lets the API server call a real webhook, before and after its CA changes", async () => {
    const namespace = await cluster.namespace();
    const certificate = (commonName) => ({
      apiVersion: "cert-manager.io/v1",
      kind: "Certificate",
      metadata: { name: "hook" },
      spec: {
        secretName: "hook-tls",
        commonName,
        ipAddresses: ["127.0.0.1"],
        privateKey: { algorithm: "ECDSA" },
        issuerRef: { name: "own" },
      },
    });
    const issued = (commonName) =>
      eventually(async () => {
        const { metadata, data } = await cluster.store.get(Secret, { namespace, name: "hook-tls" });
        expect(metadata.annotations["cert-manager.io/common-name"]).toBe(commonName);
        return { cert: atob(data["tls.crt"]), key: atob(data["tls.key"]) };
      });
    const issuer = {
      apiVersion: "cert-manager.io/v1",
      kind: "Issuer",
      metadata: { name: "own" },
      spec: { selfSigned: {} },
    };
    await cluster.apply([issuer, certificate("first")], namespace);
    const first = await issued("first");

    const server = createServer(first, async (request, response) => {
      const {
        apiVersion,
        kind,
        request: { uid },
      } = await json(request);
      response.writeHead(200, { "content-type": "application/json", connection: "close" });
      response.end(
        JSON.stringify({
          apiVersion,
          kind,
          response: { uid, allowed: false, status: { message: "the webhook spoke" } },
        }),
      );
    });
    await listen(server);
    const hook = webhooks(
      "Validating",
      "real",
      { "cert-manager.io/inject-ca-from": `${namespace}/hook` },
      { url: `https://127.0.0.1:${server.address().port}/`, caBundle: "Cg==" },
      [{ apiGroups: [""], apiVersions: ["v1"], operations: ["CREATE"], resources: ["limitranges"] }],
    );
    const isCalled = () =>
      eventually(() =>
        expect(
          cluster.send("POST", `/api/v1/namespaces/${namespace}/limitranges?dryRun=All`, {
            metadata: { name: "a" },
          }),
        ).rejects.toThrow("the webhook spoke"),
      );
    await cluster.apply(hook);
    await isCalled();

    await cluster.apply(certificate("second"), namespace);
    const second = await issued("second");
    await injected(hook, first.cert, second.cert);
    await isCalled();
    server.setSecureContext(second);
    await isCalled();
  });

  it("fills mutating webhooks, conversion webhooks and APIServices, but only from a Secret that allows it", async () => {
    const namespace = await cluster.namespace();
    const annotations = { "cert-manager.io/inject-ca-from-secret": `${namespace}/ca` };
    const clientConfig = { url: "https://127.0.0.1/unused" };
    const objects = [
      webhooks("Mutating", "direct", annotations),
      {
        apiVersion: "apiextensions.k8s.io/v1",
        kind: "CustomResourceDefinition",
        metadata: { name: "widgets.example.com", annotations },
        spec: {
          group: "example.com",
          scope: "Cluster",
          names: { kind: "Widget", plural: "widgets" },
          versions: [
            { name: "v1", served: true, storage: true, schema: { openAPIV3Schema: { type: "object" } } },
          ],
          conversion: { strategy: "Webhook", webhook: { conversionReviewVersions: ["v1"], clientConfig } },
        },
      },
      {
        apiVersion: "apiregistration.k8s.io/v1",
        kind: "APIService",
        metadata: { name: "v1.gadgets.example.com", annotations },
        spec: {
          group: "gadgets.example.com",
          version: "v1",
          groupPriorityMinimum: 1,
          versionPriority: 1,
          service: { namespace, name: "absent" },
        },
      },
    ];
    await cluster.apply([secret(namespace, "ca", { "ca.crt": two.cert }), ...objects]);
    await eventually(async () =>
      expect(await eventsOf(cluster, "direct")).toContain("allow-direct-injection"),
    );

    await cluster.apply(secret(namespace, "ca", { "ca.crt": one.cert }, ALLOWED));
    for (const object of objects) await injected(object, one.cert);
  });

  it("takes a former CA out when it expires", async () => {
    const namespace = await cluster.namespace();
    const clientConfig = {
      url: "https://127.0.0.1/unused",
      caBundle: encoded(two.cert + (await rootEndingIn(3000))),
    };
    const hook = webhooks(
      "Mutating",
      "aged",
      { "cert-manager.io/inject-ca-from-secret": `${namespace}/ca` },
      clientConfig,
    );
    await cluster.apply([secret(namespace, "ca", { "ca.crt": one.cert }, ALLOWED), hook]);
    await injected(hook, one.cert, two.cert);
  });

  it("injects the API server's own CA", async () => {
    const hook = webhooks("Validating", "own", { "cert-manager.io/inject-apiserver-ca": "true" });
    await cluster.apply(hook);
    await injected(hook, cluster.ca.cert);
  });
});
