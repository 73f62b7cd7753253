import { X509Certificate } from "node:crypto";
import { readFileSync } from "node:fs";
import { expect, it } from "vitest";
import { Secret, secretText } from "../../src/api/kubernetes/core.js";
import {
  certloom,
  eventually,
  openssl,
  run,
  startCluster,
  startOperator,
  tempDir,
} from "../harness/index.js";
import { pasted, shellBlocks } from "./blocks.js";

const QUICKSTART = readFileSync(
  new URL("../../examples/quickstart/certificates.yaml", import.meta.url),
  "utf8",
);

it("the manual's backup brings a CA, its revocations and its history to a new cluster", async () => {
  const [old, fresh] = await Promise.all([startCluster(), startCluster()]);
  const cwd = tempDir();
  const follow = (heading, { kubeconfig }) => {
    const { script, options } = pasted(shellBlocks("docs/guides/backup.md", heading), {
      KUBECONFIG: kubeconfig,
      KUBECACHEDIR: tempDir(),
    });
    return run("bash", [script], { ...options, cwd });
  };
  const ask = async ({ kubeconfig }, ...args) =>
    (await certloom([...args, "--kubeconfig", kubeconfig])).stdout;
  const certificates = ({ store }) =>
    Promise.all(
      ["root", "intermediate", "web"].map(async (name) =>
        secretText(await store.get(Secret, { namespace: "default", name }), "tls.crt"),
      ),
    );
  const allReady = (cluster) =>
    eventually(async () => expect((await ask(cluster, "status")).match(/ True /g)).toHaveLength(3));

  const first = await startOperator(old, ["--enable-certificate-owner-ref"]);
  await old.apply(QUICKSTART);
  await old.kubectl(["annotate", "issuer/root", "certloom.dev/rotation=staged"]);
  await allReady(old);
  const revoked = new X509Certificate((await certificates(old))[2]).serialNumber;
  await ask(old, "revoke", "web", "--reason=keyCompromise");
  await first.stop();
  await follow("Back up a cluster", old);

  await fresh.namespace("cert-manager");
  await follow("Restore a cluster", fresh);
  await startOperator(fresh, ["--enable-certificate-owner-ref"]);
  await allReady(fresh);

  expect(await certificates(fresh)).toEqual(await certificates(old));
  expect(await ask(fresh, "history", "-o", "json")).toBe(await ask(old, "history", "-o", "json"));
  await eventually(async () =>
    expect(await openssl(["crl", "-noout", "-text"], await ask(fresh, "crl", "intermediate"))).toContain(
      revoked,
    ),
  );
  await eventually(async () =>
    expect(await fresh.kubectl(["get", "issuer/root", "-o", "json"])).toContain('"Idle"'),
  );
});
