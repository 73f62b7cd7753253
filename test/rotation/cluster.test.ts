import { beforeAll, describe, expect, it } from "vitest";
import { Certificate } from "../../src/api/cert-manager/certificate.js";
import { Issuer } from "../../src/api/cert-manager/issuer.js";
import { conditionOf } from "../../src/api/condition.js";
import { workloadKinds } from "../../src/api/kubernetes/apps.js";
import { ConfigMap, Secret, secretText } from "../../src/api/kubernetes/core.js";
import { publicKeySha256 } from "../../src/authority/history/entry.js";
import { readHistory } from "../../src/authority/history/read.js";
import { tenant } from "../certificates/objects.js";
import { pasted, shellBlocks } from "../docs/blocks.js";
import {
  certloom,
  eventually,
  makeCertificate,
  run,
  startCluster,
  startOperator,
  tempDir,
  tempFile,
  verifyChain,
} from "../harness/index.js";
import { first } from "../revocation/objects.js";
import { KEEPS_KEY } from "../revoke/objects.js";
import { bundle, targetIn } from "../trust/objects.js";
import { caIssuer, fingerprints, leaf, root, staged } from "./objects.js";

let cluster;
let operator;

/** A namespace with a staged root and the leaves `web` and `frozen`. */
async function hierarchy(annotations, prepare?) {
  const team = await tenant(cluster);
  await prepare?.(team.namespace);
  const ca = { name: "ca" };
  await team.apply([
    ...root(team.namespace),
    caIssuer("Issuer", "ca", "root", annotations),
    leaf("web", ca),
    leaf("frozen", ca),
  ]);
  await Promise.all([team.ready("web"), team.ready("frozen")]);

  const rotating = async () => {
    const { reason, message } =
      conditionOf(await cluster.store.get(Issuer, { namespace: team.namespace, name: "ca" }), "Rotating") ??
      {};
    return `${reason}: ${message}`;
  };
  const reaches = (state) => eventually(async () => expect(await rotating()).toMatch(state));
  await reaches(/^Idle/);
  const files = async (name) => (await team.secret(name)).text;
  return {
    ...team,
    reaches,
    files,
    rotate: (...flags) =>
      certloom([
        "rotate",
        "ca",
        "-n",
        team.namespace,
        "--timeout=1m",
        "--kubeconfig",
        cluster.kubeconfig,
        ...flags,
      ]),
    isUnderRoot: async (name) =>
      verifyChain((await files(name))["tls.crt"], (await files("root"))["tls.crt"]),
  };
}

async function withImmutableSecret(annotations) {
  const team = await hierarchy(annotations);
  await team.patch(Secret, "frozen", { immutable: true });
  return team;
}

beforeAll(async () => {
  cluster = await startCluster();
  operator = await startOperator(cluster);
});

it.concurrent("the runbook's commands shut out a leaked leaf, intermediate and root", async () => {
  const namespace = await cluster.namespace("shop");
  await cluster.kubectl(["apply", "-n", namespace, "-f", "examples/quickstart"]);
  const files = async (name) => {
    const secret = await cluster.store.get(Secret, { namespace, name });
    return { cert: secretText(secret, "tls.crt"), key: secretText(secret, "tls.key") };
  };
  const follow = (heading) => {
    const env = { KUBECONFIG: cluster.kubeconfig, KUBECACHEDIR: tempDir() };
    const { script, options } = pasted(shellBlocks("docs/guides/runbook.md", heading), env);
    return run("bash", [script], options);
  };
  const keepKey = () =>
    cluster.store.patch(Certificate, { namespace, name: "intermediate" }, { spec: KEEPS_KEY });
  await eventually(async () => Boolean(await cluster.store.get(Secret, { namespace, name: "web" })));
  await keepKey();

  expect(await follow("A leaked leaf")).toContain("certificate revoked");
  expect(await follow("A leaked intermediate")).toMatch(/^Done: .*certificate revoked/ms);

  await keepKey();
  const stolen = await files("intermediate");
  const thief = { ...stolen, certFile: tempFile(stolen.cert), keyFile: tempFile(stolen.key) };
  const forged = await makeCertificate({ subject: "/CN=forged", issuer: thief });
  const verifyForged = async () =>
    verifyChain(forged.cert + (await files("intermediate")).cert, (await files("root")).cert);
  expect(await verifyForged()).toBe("OK");

  expect(await follow("A leaked root")).toMatch(/^Done: .*^the old leaf is refused\nnew-leaf.crt: OK$/ms);
  expect(await verifyForged()).not.toBe("OK");
  const ofStolenKey = await readHistory(cluster.store, {
    publicKeySha256: publicKeySha256(first(stolen.cert)),
  });
  expect(ofStolenKey.map(({ signingCa }) => signingCa.fingerprint)).not.toContain(
    first((await files("root")).cert).fingerprint,
  );
  expect(await follow("Afterwards")).toMatch(/^shop +web +True/m);
});

describe.concurrent("an immutable Secret", () => {
  it("holds a rotation until its deadline, and is followed until it is mended", async () => {
    const team = await withImmutableSecret(staged("0s", { "certloom.dev/rotation-deadline": "1h" }));
    await team.rotate("--no-wait");
    await team.reaches(
      /^Trust: .*1 of 2 done; waiting for Secret \S+\/frozen \(Secret frozen is immutable\)/,
    );

    // Long enough for `web`, which must not be passed over, on a busy machine.
    await team.apply(
      caIssuer("Issuer", "ca", "root", staged("0s", { "certloom.dev/rotation-deadline": "8s" })),
    );
    const { status, stdout } = await team.rotate();
    expect([status, stdout]).toEqual([
      1,
      expect.stringMatching(/^Ended: .*left behind: Certificate \S+\/frozen/m),
    ]);
    await team.event("ca", /^HoldoutsPassedOver: .*frozen/);
    expect(await team.isUnderRoot("web")).toBe("OK");

    await team.remove(Secret, "frozen");
    await team.reaches(/^Idle: Signing with [^;]*$/);
  });

  it("is passed over by name", async () => {
    const team = await withImmutableSecret(staged("0s"));
    expect((await team.rotate("--pass-over", "Secret frozen")).status).toBe(2);
    const { status, stdout } = await team.rotate("--pass-over", `${team.namespace}/frozen`);
    expect([status, stdout]).toEqual([
      0,
      expect.stringMatching(/^Done: .*left behind: Certificate \S+\/frozen/m),
    ]);
    expect((await team.files("web"))["ca.crt"]).toBe((await team.files("root"))["tls.crt"]);
  });

  it("does not hold up an emergency", async () => {
    const team = await withImmutableSecret(staged("1h"));
    const { status, stdout } = await team.rotate("--now");
    expect([status, stdout]).toEqual([1, expect.stringMatching(/^Ended: .*frozen is immutable/m)]);
    expect(await team.isUnderRoot("web")).toBe("OK");
  });
});

it("restarts the Deployments that mount a Bundle one after another, through a crash, and waits for them", async () => {
  const [Deployment] = workloadKinds;
  const team = await hierarchy(staged("1h"));
  const { namespace } = team;
  const start = () => startOperator(cluster, [`--trust-namespace=${namespace}`]);
  await operator.stop();
  operator = await start();

  const names = Array.from({ length: 40 }, (_, index) => `app-${index}`);
  const pod = {
    containers: [{ name: "app", image: "app" }],
    volumes: [{ name: "ca", configMap: { name: "mounted" } }],
  };
  const deployment = (name) => ({
    apiVersion: "apps/v1",
    kind: "Deployment",
    metadata: { name, annotations: { "certloom.dev/restart-on-renewal": "true" } },
    spec: { selector: { matchLabels: { name } }, template: { metadata: { labels: { name } }, spec: pod } },
  });
  const configMap = (pem) => ({
    apiVersion: "v1",
    kind: "ConfigMap",
    metadata: { name: "mounted" },
    data: { pem },
  });
  await team.apply([
    bundle("mounted", [{ secret: { name: "root", key: "ca.crt" } }], targetIn(namespace)),
    ...names.map(deployment),
  ]);
  const all = () => cluster.store.list(Deployment, { namespace });
  const annotated = async (name) =>
    (await all()).filter(({ metadata }) => metadata.annotations[`certloom.dev/${name}`]).length;
  const restarted = async () => (await all()).filter(({ spec }) => spec.template.metadata.annotations);
  // No kubelet is here, so the test says when a rollout is complete.
  const complete = ({ metadata }) => {
    const status = {
      observedGeneration: metadata.generation,
      replicas: 1,
      updatedReplicas: 1,
      readyReplicas: 1,
      availableReplicas: 1,
    };
    return team.patch(Deployment, metadata.name, { status }, { subresource: "status" });
  };
  await eventually(async () => (await annotated("mounted-certificates")) === 40);
  await Promise.all((await all()).map(complete));

  await team.rotate("--no-wait");
  await team.reaches(/^Trust: .*waiting for the restart of Deployment \S+ and 38 more$/);
  expect(await restarted()).toHaveLength(1);

  await operator.kill();
  operator = await start();
  // By the time that a workload in another namespace has had its turn, the next one here would have had its own.
  const other = await tenant(cluster, [configMap((await team.files("web"))["tls.crt"]), deployment("other")]);
  const otherNow = () => cluster.store.get(Deployment, { namespace: other.namespace, name: "other" });
  await eventually(
    async () => "certloom.dev/mounted-certificates" in (await otherNow()).metadata.annotations,
  );
  await other.apply(configMap((await team.files("root"))["tls.crt"]));
  await other.event("other", /^Restarted/);
  expect([(await restarted()).length, await annotated("restart-pending")]).toEqual([1, 39]);

  await complete((await restarted())[0]);
  await team.reaches(/and 37 more$/);
  expect(await restarted()).toHaveLength(2);
});

it("waits for a Bundle whose controller runs in another process", async () => {
  const team = await hierarchy(staged("0s"));
  const { namespace } = team;
  await operator.stop();
  const start = (controllers) =>
    startOperator(cluster, [`--controllers=${controllers}`, `--trust-namespace=${namespace}`]);
  const held = async () =>
    fingerprints((await cluster.store.get(ConfigMap, { namespace, name: "roots" }))?.data["ca.crt"]);

  await cluster.kubectl(["delete", "bundles", "--all"]);
  await cluster.apply(bundle("roots", [{ secret: { name: "root", key: "ca.crt" } }], targetIn(namespace)));
  const [others, bundles] = await Promise.all([start("*,-bundles,-clustertrustbundles"), start("bundles")]);
  await eventually(async () => expect(await held()).toHaveLength(1));
  bundles.signal("SIGSTOP");

  await team.rotate("--no-wait");
  await team.reaches(/^Trust: .*2 of 3 done; waiting for ConfigMap \S+ of Bundle roots$/);
  bundles.signal("SIGCONT");
  await team.reaches(/^Idle/);
  expect(await held()).toEqual(fingerprints((await team.files("root"))["tls.crt"]));
  await Promise.all([others.stop(), bundles.stop()]);
});

it("ends under an operator for one namespace, which says what it may not see", async () => {
  await operator.stop();
  const team = await hierarchy(staged("0s"), (namespace) =>
    startOperator(cluster, ["--namespace", namespace]),
  );
  expect((await team.rotate()).status).toBe(0);
  await team.event("ca", /^RotationCannotSee: .*Bundle/);
  expect(await team.isUnderRoot("web")).toBe("OK");
});
