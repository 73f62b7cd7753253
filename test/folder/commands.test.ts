import { describe, expect, it } from "vitest";
import {
  certloom,
  eventually,
  keyMatches,
  makeFolder,
  startCluster,
  startOperator,
} from "../harness/index.js";
import { certificate, selfSigned } from "./stores.js";

const listed = ({ stdout }) => JSON.parse(stdout).certificates;
const manifests = [
  selfSigned,
  certificate("long"),
  certificate("short", { duration: "48h" }, { labels: { app: "web" } }),
];

describe.concurrent("status and renew", () => {
  it("work beside a running `certloom local`", async () => {
    const stray = certificate("stray", {}, { namespace: "other" });
    const folder = makeFolder({ "a.yaml": [...manifests, stray] });
    await folder.start();
    await eventually(() => Boolean(folder.secret("long")["tls.crt"] && folder.secret("short")["tls.crt"]));

    const table = await eventually(async () => {
      const { status, stdout } = await folder.command("status");
      return status === 0 && stdout;
    });
    expect(table).toMatch(/^NAMESPACE.*\ndefault +short +True .*\ndefault +long +True .*\n$/);
    expect(await folder.command("status", "-A")).toMatchObject({
      status: 1,
      stdout: expect.stringMatching(/other +stray +False .*IssuerNotFound/),
    });

    const before = { long: folder.secret("long"), short: folder.secret("short") };
    const renewed = await folder.command("renew", "-l", "app=web", "--wait", "-o", "json");
    expect(listed(renewed)).toMatchObject([{ name: "short", result: "renewed", revision: 2 }]);
    const after = folder.secret("short");
    expect(after["tls.crt"]).not.toBe(before.short["tls.crt"]);
    expect(await keyMatches(after["tls.crt"], after["tls.key"])).toBe(true);
    expect(folder.secret("long")).toEqual(before.long);

    expect(await folder.command("renew", "stray", "-n", "other", "--timeout", "200ms")).toMatchObject({
      status: 1,
      stderr: expect.stringContaining("Certificate other/stray: not renewed"),
    });
  });

  it("work on a state at rest, and the next run renews", async () => {
    const folder = makeFolder({ "a.yaml": manifests });
    expect((await folder.once()).status).toBe(0);
    expect(await folder.command("renew", "long")).toMatchObject({
      status: 0,
      stdout: "Certificate default/long: renewal requested\n",
      stderr: expect.stringContaining("Nothing runs"),
    });
    expect(await folder.command("renew", "lnog")).toMatchObject({
      status: 1,
      stderr: expect.stringContaining("did you mean long?"),
    });

    await folder.once();
    expect(listed(await folder.command("status", "-o", "json"))).toMatchObject([
      { name: "short", ready: true, revision: 1 },
      { name: "long", ready: true, issuing: false, revision: 2 },
    ]);
  });

  it("work on a cluster", async () => {
    const cluster = await startCluster();
    const namespace = await cluster.namespace();
    await cluster.apply(manifests, namespace);
    const command = (...args) => certloom([...args, "--kubeconfig", cluster.kubeconfig, "-n", namespace]);
    expect(await command("status")).toMatchObject({ status: 1, stdout: expect.stringContaining("Pending") });

    await startOperator(cluster);
    await cluster.kubectl([
      "wait",
      "-n",
      namespace,
      "--for=condition=Ready",
      "--timeout=60s",
      "certificates",
      "--all",
    ]);
    expect(await command("renew", "--all", "--wait")).toMatchObject({ status: 0 });
    expect(listed(await command("status", "-o", "json"))).toMatchObject([
      { name: "short", ready: true, revision: 2 },
      { name: "long", ready: true, revision: 2 },
    ]);
  });

  it.each([
    [["renew", "--state", "."], /by name, with --all, or with -l/],
    [["status", "--state", "nowhere"], /holds no state/],
    [["status"], /pass --state/],
  ])("take %j for a wrong call", async (args, expected) => {
    expect(await certloom(args)).toMatchObject({ status: 2, stderr: expect.stringMatching(expected) });
  });
});
