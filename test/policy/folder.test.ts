import { beforeAll, describe, expect, it } from "vitest";
import { caIssuer, certificate } from "../certificates/objects.js";
import { certloom, describeCertificate, eventually, makeCA, makeFolder, yamlOf } from "../harness/index.js";
import { allowing, OWN_NAMES, policy } from "./objects.js";

let issuer;
beforeAll(async () => {
  issuer = caIssuer(await makeCA({ subject: "/CN=Root" }));
});

const explained = (folder, name, words) =>
  eventually(async () => {
    const { stdout } = await folder.command("explain", name);
    expect(stdout.replace(/\s+/g, " ")).toContain(words);
  });

describe("policies in a folder", () => {
  it("deny by name, keep the present certificate, and let it through once they are mended", async () => {
    const folder = makeFolder({
      "ca.yaml": issuer,
      "policy.yaml": policy("web", allowing("web.test")),
      "web.yaml": certificate("web"),
    });
    const operator = await folder.start();
    await eventually(() => "tls.crt" in folder.secret("web"));
    const first = folder.secret("web")["tls.crt"];

    folder.write("web.yaml", certificate("web", { dnsNames: ["bank.test"] }));
    await explained(
      folder,
      "web",
      'CertificateRequestPolicy web: spec.allowed.dnsNames does not allow "bank.test"',
    );
    expect(folder.secret("web")["tls.crt"]).toBe(first);
    expect(await operator.metrics()).toContain(
      'certloom_policy_denials_total{namespace="default",enforced="true"} 1',
    );

    folder.write("policy.yaml", policy("web", allowing("*.test")));
    await eventually(() => folder.secret("web")["tls.crt"] !== first);
    expect(await describeCertificate(folder.secret("web")["tls.crt"])).toContain("DNS:bank.test");
    await operator.stop();
  });

  it("with --require-policy, hold a request until a person approves it, who is shown it and recorded", async () => {
    const folder = makeFolder({ "ca.yaml": issuer, "web.yaml": certificate("web") });
    const operator = await folder.start("--require-policy");
    await explained(folder, "web", "No CertificateRequestPolicy selects it");
    expect(await operator.metrics()).toContain('certloom_policy_waiting_requests{namespace="default"} 1');
    expect(folder.secret("web")).toEqual({});

    const approval = await folder.command("approve", "web-1");
    expect(approval).toMatchObject({ status: 0, stderr: expect.stringContaining("web.test") });
    await eventually(() => "tls.crt" in folder.secret("web"));
    const { stdout } = await folder.command("inspect", "certificaterequest/web-1");
    expect(stdout).toMatch(/web\.test.*Approved\s+by user \S+/s);
    await operator.stop();
  });

  it.each([
    ["does not parse", `${yamlOf(policy("web", allowing("*")))}\n  - {`],
    ["has a field that is unknown", policy("web", { allowed: { dnsName: {} } })],
    ["names a plugin", policy("web", { ...allowing("*"), plugins: { rego: {} } })],
  ])("let nothing through while the only one %s", async (_, broken) => {
    const folder = makeFolder({ "ca.yaml": issuer, "policy.yaml": broken, "web.yaml": certificate("web") });
    const { status } = await folder.once("--timeout", "20s");
    expect({ status, secret: folder.secret("web") }).toEqual({ status: 1, secret: {} });
    await explained(folder, "web", "waits for a policy");
  });

  it("with --policy-report-only, deny nothing and say what they would", async () => {
    const folder = makeFolder({ "all.yaml": [...issuer, OWN_NAMES, certificate("web")] });
    expect((await folder.once("--policy-report-only")).status).toBe(0);
    const { stdout } = await folder.command("inspect", "certificaterequest/web-1");
    expect(stdout).toMatch(/policies only report.*own-names.*"web\.test"/s);
  });

  it("give an intermediate the path length of its annotation", async () => {
    const annotations = { "certloom.dev/max-path-length": "0" };
    const folder = makeFolder({
      "all.yaml": [
        ...issuer,
        policy("cas", { allowed: { isCA: true, commonName: { value: "*" } } }, annotations),
        certificate("sub", { isCA: true, commonName: "Sub", dnsNames: undefined }, { annotations }),
      ],
    });
    expect((await folder.once()).status).toBe(0);
    expect(await describeCertificate(folder.secret("sub")["tls.crt"])).toContain("CA:TRUE, pathlen:0");
  });
});

it("certloom check names the Certificates that the policies in its files would deny", async () => {
  const own = certificate("own", { dnsNames: ["own.default.svc"] });
  const folder = makeFolder({ "all.yaml": [...issuer, OWN_NAMES, own, certificate("web")] });
  const { status, stdout, stderr } = await certloom(["check", folder.manifests]);
  expect(status).toBe(1);
  expect((stdout + stderr).match(/.*would be denied.*/g)).toEqual([
    expect.stringMatching(/Certificate \S*web.*own-names.*"web\.test"/),
  ]);
});
