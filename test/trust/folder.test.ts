import { describe, expect, it } from "vitest";
import { ClusterTrustBundle } from "../../src/api/kubernetes/cluster-trust-bundle.js";
import { ConfigMap } from "../../src/api/kubernetes/core.js";
import { ValidatingWebhookConfiguration } from "../../src/api/kubernetes/extensions.js";
import { createLog } from "../../src/runtime/log.js";
import { visitState } from "../../src/store/folder/visit-state.js";
import { makeCA, makeCertificate, makeFolder, tempFile } from "../harness/index.js";
import { blocksOf, bundle, configMap, encoded, secret, TRUST } from "./objects.js";

const TARGET = { configMap: { key: "ca.crt" } };

describe.concurrent("in a folder", () => {
  it("Bundles, the publisher, the injector and SecretSyncs all work, and a second run changes nothing", async () => {
    const { cert, certFile } = await makeCA();
    const annotations = { "cert-manager.io/allow-direct-injection": "true" };
    const folder = makeFolder({
      "all.yaml": [
        secret(TRUST, "ca", { "ca.crt": cert }, { annotations }),
        configMap("shop", "settings", { a: "b" }),
        bundle("roots", [{ secret: { name: "ca", key: "ca.crt" } }], {
          ...TARGET,
          additionalFormats: { pkcs12: { key: "p12", password: "secret" } },
        }),
        {
          apiVersion: "certloom.dev/v1alpha1",
          kind: "SecretSync",
          metadata: { name: "ca" },
          spec: { secret: { namespace: TRUST, name: "ca" }, namespaceSelector: {} },
        },
        {
          apiVersion: "admissionregistration.k8s.io/v1",
          kind: "ValidatingWebhookConfiguration",
          metadata: { name: "hook", annotations: { "cert-manager.io/inject-ca-from-secret": `${TRUST}/ca` } },
          webhooks: [{ name: "a.example.com", clientConfig: { url: "https://127.0.0.1/unused" } }],
        },
      ],
    });
    const run = async () => {
      const { status, stderr } = await folder.once("--trust-bundle", `example.com/a=${certFile}`);
      expect(status, stderr).toBe(0);
      const kinds = [ClusterTrustBundle, ValidatingWebhookConfiguration];
      const store = await visitState({ state: folder.state, kinds, log: createLog("silent") });
      const objects = await Promise.all(kinds.map((kind) => store.list(kind)));
      await store.close();
      return { objects, roots: folder.configMap("roots", "shop"), copy: folder.secret("ca", "shop") };
    };

    const first = await run();
    expect(first).toMatchObject({
      objects: [
        [{ spec: { trustBundle: cert } }],
        [{ webhooks: [{ clientConfig: { caBundle: encoded(cert) } }] }],
      ],
      roots: { "ca.crt": cert, p12: expect.any(String) },
      copy: { "ca.crt": cert },
    });
    expect(await run()).toEqual(first);

    folder.write("all.yaml", configMap("shop", "settings", { a: "b" }));
    expect(await run()).toMatchObject({ roots: expect.not.objectContaining({ "ca.crt": cert }) });
    expect(folder.secret("ca", "shop")).toEqual({});
  });

  it("a Bundle's last good roots survive a restart, and a tenant's edit of its target spreads nowhere", async () => {
    const [good, forged] = await Promise.all([makeCA(), makeCA()]);
    // This selector matches every ConfigMap of the trust namespace.
    const selector = { matchExpressions: [{ key: "ignored", operator: "DoesNotExist" }] };
    const namespaceSelector = {
      matchExpressions: [{ key: "kubernetes.io/metadata.name", operator: "NotIn", values: [TRUST] }],
    };
    const folder = makeFolder({
      "bundle.yaml": bundle("roots", [{ configMap: { selector, key: "root" } }], {
        ...TARGET,
        namespaceSelector,
      }),
      "source.yaml": configMap(TRUST, "source", { root: good.cert }),
      "old.yaml": configMap("old", "x", {}),
    });
    for (const run of ["first", "second"]) expect((await folder.once()).status, run).toBe(0);

    folder.write("source.yaml", configMap(TRUST, "source", { root: "no longer PEM" }));
    folder.write("new.yaml", configMap("new", "x", {}));
    const store = await visitState({ state: folder.state, kinds: [ConfigMap], log: createLog("silent") });
    await store.patch(ConfigMap, { namespace: "old", name: "roots" }, { data: { "ca.crt": forged.cert } });
    await store.close();

    expect(await folder.once()).toMatchObject({
      status: 1,
      stderr: expect.stringContaining("is not Synced"),
    });
    for (const namespace of ["old", "new"])
      expect(folder.configMap("roots", namespace)).toEqual({ "ca.crt": good.cert });
  });

  it("takes trust-manager's flags for default roots, filters and target namespaces", async () => {
    const [root, leaf] = await Promise.all([makeCA(), makeCertificate()]);
    const file = tempFile(
      `\uFEFF${JSON.stringify({ name: "own", version: "1", bundle: root.cert + leaf.cert })}`,
    );
    const folder = makeFolder({
      "a.yaml": [
        configMap("a", "x", {}),
        configMap("b", "x", {}),
        bundle("roots", [{ useDefaultCAs: true }], TARGET),
      ],
    });
    const { status } = await folder.once(
      "--default-package-location",
      file,
      "--filter-non-ca-certs",
      "--target-namespaces",
      "a",
    );
    expect(status).toBe(0);
    expect(blocksOf(folder.configMap("roots", "a")["ca.crt"])).toEqual(blocksOf(root.cert));
    expect(folder.configMap("roots", "b")).toEqual({});
  });

  it.each([
    [["--secret-targets-enabled=false"], 1, "--secret-targets-enabled=false"],
    [["--trust-bundle", "=roots.pem"], 2, "signer name is empty"],
    [["--trust-bundle", "example.com/a=absent.pem"], 1, "--trust-bundle example.com/a: ENOENT"],
    [["--default-package-location", "absent.json"], 2, "absent.json"],
  ])("with %j, ends with %i and names the cause", async (flags, expected, cause) => {
    const folder = makeFolder({
      "a.yaml": bundle("roots", [{ useDefaultCAs: true }], { secret: { key: "ca.crt" } }),
    });
    const { status, stdout, stderr } = await folder.once(...flags);
    expect(stdout + stderr).toContain(cause);
    expect(status).toBe(expected);
  });
});
