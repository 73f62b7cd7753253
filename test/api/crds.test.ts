import { beforeAll, describe, expect, it } from "vitest";
import { definedKinds } from "../../src/api/definitions.js";
import { base64 } from "../../src/api/kubernetes/core.js";
import { fieldName } from "../../src/api/schema/problems.js";
import { gatewayCrds } from "../harness/gateway-crds.js";
import { type Cluster, certloom, eventually, run, startCluster, tempDir } from "../harness/index.js";
import { type Case, casesFor } from "./cases.js";
import { certificateCases } from "./certificate-cases.js";
import { issuerCases } from "./issuer-cases.js";

const pem = await run("openssl", [
  ...["req", "-new", "-newkey", "ed25519", "-nodes", "-subj", "/CN=web.test"],
  ...["-addext", "extendedKeyUsage=serverAuth", "-keyout", `${tempDir()}/key.pem`],
]);
const { good, bad, badBeyondCel } = casesFor("CertificateRequest", {
  issuerRef: { name: "ca" },
  request: base64(pem),
});

const cases: Case[] = [
  ...certificateCases,
  ...issuerCases,
  good("a request from openssl", { duration: "1h", usages: ["server auth", "signing"] }),
  ...["#~~~???", "# ~~~???", "#  ~~~???"].map((comment) =>
    good(`a request after ${comment}`, { request: base64(`${comment}\n${pem}`) }),
  ),
  bad("a request that is not PEM", "spec.request", { request: base64("text") }),
  bad("a request without an issuer", "spec.issuerRef", { issuerRef: undefined }),
  badBeyondCel("a request cut short", "spec.request", { request: base64(pem.replace(/\n.*\n/, "\n")) }),
];

function objectOf(each: Case) {
  const metadata = { name: `case-${cases.indexOf(each)}`, namespace: "default" };
  return JSON.parse(
    JSON.stringify({ apiVersion: "cert-manager.io/v1", kind: each.kind, metadata, spec: each.spec }),
  );
}

let cluster: Cluster;

beforeAll(async () => {
  cluster = await startCluster({ crds: false });
  const { stdout } = await certloom(["crds"]);
  await cluster.kubectl(["apply", "--server-side", "-f", "-"], stdout);
  await cluster.kubectl(["wait", "--for=condition=Established", "crd", "--all"]);
});

describe("the API server and our own validation agree", () => {
  it.each(cases.map((each) => [each.kind, each.field ? "refuses" : "takes", each.title, each] as const))(
    "%s %s %s",
    async (_kind, _verdict, _title, each) => {
      const object = objectOf(each);
      const problems = definedKinds.find(({ kind }) => kind === each.kind)?.validate(object) ?? [];
      const collection = (await cluster.pathOf(object)).replace(/\/[^/]+$/, "");
      const answer = await cluster.request("POST", `${collection}?dryRun=All&fieldValidation=Strict`, object);

      // The two write the key of a map differently, so a problem there counts as the map's.
      const fields = problems.map(({ path }) => fieldName(path).replace(/(labels)\..*/, "$1"));
      expect([...new Set(fields)]).toEqual(each.field ? [each.field] : []);

      if (!each.field || each.beyondCel) {
        expect(answer.body.message).toBeUndefined();
        return;
      }
      expect(answer.status).toBe(422);
      const blamed = answer.body.details.causes.map(({ field }) => field?.replace(/(labels)[.[].*/, "$1"));
      expect(blamed).toContain(each.field);
    },
  );
});

describe("kubectl", () => {
  it("rejects every bad spec, naming the field", async () => {
    const refused = cases.filter(({ field, beyondCel }) => field && !beyondCel);
    const { status, stdout, stderr } = await cluster.tryKubectl(["apply", "-f", "-"], refused.map(objectOf));

    expect({ status, stdout }).toEqual({ status: 1, stdout: "" });
    const errors = stderr.split(/^(?=Error from server)/m);
    for (const each of refused) {
      expect(errors.find((error) => error.includes(`"${objectOf(each).metadata.name}"`))).toContain(
        each.field,
      );
    }
  });

  it("finds a Certificate by its short name and its issuer, and shows its columns", async () => {
    const namespace = await cluster.namespace();
    const certificate = (name: string) => ({
      apiVersion: "cert-manager.io/v1",
      kind: "Certificate",
      metadata: { name },
      spec: { secretName: `${name}-tls`, commonName: name, issuerRef: { name: `${name}-ca` } },
    });
    await cluster.apply([certificate("one"), certificate("two")], namespace);

    const selector = "--field-selector=spec.issuerRef.name=two-ca";
    const table = await cluster.kubectl(["get", "cert", "-n", namespace, "-o", "wide", selector]);
    expect(table.trim()).toMatch(/^NAME +READY +SECRET +ISSUER +STATUS +AGE\ntwo +two-tls +two-ca +\w+$/);
  });

  it("explains a field", async () => {
    await eventually(async () => {
      expect(await cluster.kubectl(["explain", "certificate.spec.renewBefore"])).toContain("before expiry");
    });
  });

  it("takes the stand-ins for the Gateway API's CRDs", async () => {
    await cluster.apply(gatewayCrds());
    await eventually(async () => {
      expect(await cluster.kubectl(["api-resources", "--api-group=gateway.networking.k8s.io"])).toContain(
        "TCPRoute",
      );
    });
  });
});
