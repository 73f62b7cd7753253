import { describe, expect, it } from "vitest";
import { certloom, tempDir } from "../harness/index.js";
import { yamlOf } from "../harness/manifests.js";
import { certificate, selfSigned } from "./stores.js";

describe.concurrent("certloom check", () => {
  it("finds the quickstart valid", async () => {
    const outcome = await certloom(["check", "--strict", "examples/quickstart"]);
    expect(outcome).toMatchObject({
      status: 0,
      stdout: expect.stringMatching(/^Checked \d+ objects .*all valid/),
    });
  });

  it("reports every file's faults by line, and a file that is named twice once", async () => {
    const cwd = tempDir({
      "a.yaml": yamlOf([selfSigned, certificate("a", { renewBefor: "1h" })]),
      "sub/b.yml": "a: [",
      "c.txt": yamlOf({ ...selfSigned, spec: { ca: { secretName: "ca" } } }),
    });
    const { status, stdout } = await certloom(["check", ".", "./a.yaml", "c.txt"], { cwd });
    expect(status).toBe(1);
    expect(stdout.split("\n")).toEqual([
      "a.yaml:21: Certificate default/a: spec.renewBefor is not a known field; did you mean spec.renewBefore?",
      "c.txt:1: Issuer default/self: also declared, differently, at a.yaml:1; remove or rename one",
      expect.stringMatching(/^sub\/b.yml:1: not valid YAML/),
      "Checked 3 objects in 3 files: 3 errors, 0 warnings.",
      "",
    ]);
  });

  it("warns of objects that will not work together, and fails on that only with --strict", async () => {
    const input = yamlOf([
      selfSigned,
      { ...selfSigned, kind: "ClusterIssuer", metadata: { name: "company" } },
      { ...selfSigned, metadata: { name: "loop" }, spec: { ca: { secretName: "f" } } },
      certificate("a"),
      certificate("b", { secretName: "a" }),
      certificate("c", { issuerRef: { name: "company" } }),
      certificate("d", { issuerRef: { name: "slef" } }),
      certificate("e", {}, { namespace: "other" }),
      certificate("f", { issuerRef: { name: "loop" } }),
      certificate("g", { issuerRef: { name: "already-in-the-cluster" } }),
    ]);
    const { status, stdout } = await certloom(["check", "-", "-n", "team", "-o", "json"], { input });
    expect(status).toBe(0);
    expect(JSON.parse(stdout).problems.map(({ object, message }) => `${object}: ${message}`)).toEqual([
      expect.stringMatching(/team\/b: .* also that of Certificate team\/a \(<stdin>:\d+\)/),
      expect.stringMatching(/team\/c: .* set spec.issuerRef.kind to ClusterIssuer/),
      expect.stringMatching(/team\/d: .* did you mean "self"/),
      expect.stringMatching(/other\/e: .* serves only its own namespace/),
      expect.stringMatching(/team\/f: .* the CA of its own Issuer/),
    ]);
    expect((await certloom(["check", "-", "--strict"], { input })).status).toBe(1);
  });

  it("takes a missing path, or a folder without manifests, for a wrong call", async () => {
    expect(await certloom(["check", "nowhere"])).toMatchObject({
      status: 2,
      stderr: expect.stringContaining("nowhere"),
    });
    expect((await certloom(["check", tempDir()])).status).toBe(2);
  });
});
