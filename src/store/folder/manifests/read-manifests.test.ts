import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { stringify } from "yaml";
import { definedKinds } from "../../../api/definitions.js";
import { ConfigMap, Namespace, Secret } from "../../../api/kubernetes/core.js";
import { Ingress } from "../../../api/kubernetes/networking.js";
import { describeProblem } from "./problem.js";
import { MOST_FILE_BYTES, readManifests } from "./read-manifests.js";
import { yamlDocuments } from "./yaml-documents.js";

const kinds = [...definedKinds, Secret, ConfigMap, Namespace, Ingress];
const read = (text: string | Buffer) => readManifests("a.yaml", Buffer.from(text), kinds);
const objects = (text: string) => read(text).manifests.map(({ object }) => object);
const problems = (text: string | Buffer) => read(text).problems.map(describeProblem);
const value = (text: string) => [...yamlDocuments(text)][0]?.value;

const certificate = `apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: web
spec:
  secretName: web-tls
  dnsNames:
    - web.test
  issuerRef:
    name: ca
`;
const ingress = (spec: string) =>
  `apiVersion: networking.k8s.io/v1\nkind: Ingress\nmetadata: {name: i}\nspec:\n  ${spec}`;
const secret = (body: string) => `apiVersion: v1\nkind: Secret\nmetadata:\n  name: s\n${body}`;

describe("a file as people save it", () => {
  const [object] = objects(certificate);

  it.each([
    ["CRLF", certificate.replaceAll("\n", "\r\n")],
    ["lone CRs", certificate.replaceAll("\n", "\r")],
    ["a BOM", `\ufeff${certificate}`],
    ["empty documents", `---\n---\n# nothing\n---\n${certificate}---\n\n...\n`],
    ["blanks at the ends of lines", certificate.replaceAll("\n", " \t\n")],
    ["fields without a value", `${certificate}  duration:\n  subject: ~\nstatus: null\n`],
    ["JSON with tabs", JSON.stringify(object, null, "\t")],
    ["a List", stringify({ apiVersion: "v1", kind: "List", items: [object] })],
    [
      "a cluster's bookkeeping",
      certificate.replace("name: web", "name: web\n  resourceVersion: '7'\n  generation: 3"),
    ],
  ])("gives the clean file's object with %s", (_name, text) => {
    expect(problems(text)).toEqual([]);
    expect(objects(text)).toEqual([object]);
  });

  it("puts an object in the default namespace, and a cluster-scoped one in none", () => {
    expect(object?.metadata.namespace).toBe("default");
    expect(
      objects("{apiVersion: v1, kind: Namespace, metadata: {name: a, namespace: b}}")[0]?.metadata,
    ).toEqual({ name: "a" });
  });

  it("lets stringData win over data, and joins wrapped base64", () => {
    const [read] = objects(secret("data:\n  a: b2xk\n  b: |\n    YWJj\n    ZGVm\nstringData:\n  a: né\n"));
    expect(read).toEqual(expect.objectContaining({ data: { a: "bsOp", b: "YWJjZGVm" } }));
    expect(read).not.toHaveProperty("stringData");
  });

  it("passes over other projects' kinds, also those named like ours", () => {
    const others = [
      "{apiVersion: apps/v1, kind: Deployment, metadata: {name: a}}",
      "{apiVersion: networking.internal.knative.dev/v1alpha1, kind: Certificate, metadata: {name: a}}",
      "resources: [a.yaml]",
      "{apiVersion: v2, name: shop, version: 1.0.0}",
      "- {op: add, path: /a, value: 1}",
    ];
    expect(read(others.join("\n---\n"))).toMatchObject({ manifests: [], problems: [], passedOver: 5 });
  });

  it.each([
    ["ApiVersion", { apiVersion: "ApiVersion" }],
    ["apiversion", { apiVersion: "apiversion", kind: "Kind", metadata: "Metadata", spec: "Spec" }],
    ["Kind", { kind: "Kind" }],
  ])("is refused by name with %s", (field, slips) => {
    const text = certificate.replace(/^\w+/gm, (word) => slips[word] ?? word);
    expect(problems(text)).toEqual([expect.stringContaining(`${field} is unknown; did you mean`)]);
    expect(read(text).isLegible).toBe(false);
  });
});

describe("YAML as kubectl reads it", () => {
  it.each([
    ["[yes, No, on, y, 'yes']", [true, false, true, true, "yes"]],
    ["[010, 0x10, 1_000, 1e3]", [8, 16, 1000, 1000]],
    [
      "[2030-01-01, 2030-01-01T00:00:00Z, 12:30, e1, .]",
      ["2030-01-01", "2030-01-01T00:00:00Z", "12:30", "e1", "."],
    ],
    ["{a: &x {p: 1, q: 1}, b: {q: 2, <<: *x}}", { a: { p: 1, q: 1 }, b: { p: 1, q: 2 } }],
    ["{1: a, b: !!binary aGk=}", { 1: "a", b: "hi" }],
  ])("reads %s", (text, expected) => {
    expect(value(text)).toEqual(expected);
  });

  it("keeps a key called __proto__ as data", () => {
    expect(JSON.stringify(value("__proto__: {a: 1}"))).toBe('{"__proto__":{"a":1}}');
  });

  it("takes the last of a repeated key, with a warning", () => {
    const text = `${certificate}  secretName: other\n`;
    expect(objects(text)).toMatchObject([{ spec: { secretName: "other" } }]);
    expect(problems(text)).toEqual(['a.yaml:11: warning: "secretName" is set twice; the last counts']);
  });
});

describe("a wrong manifest", () => {
  it.each([
    [
      certificate.replace("dnsNames", "durration: 1h\n  dnsNames"),
      /^a.yaml:7: Certificate default\/web: .*did you mean spec.duration/,
    ],
    [certificate.replace("kind: Certificate", "kind: Certifcate"), /^a.yaml:2: .*did you mean "Certificate"/],
    [certificate.replace("cert-manager", "certmanager"), /^a.yaml:1: .*did you mean "cert-manager.io\/v1"/],
    [certificate.replace("/v1", "/v1alpha2"), /^a.yaml:1: .*did you mean "cert-manager.io\/v1"/],
    [
      certificate.replace("apiVersion", "apiversion"),
      /^a.yaml:1: apiversion is unknown; did you mean "apiVersion"/,
    ],
    [certificate.replace("  name: web", "\tname: web"), /^a.yaml:4: .*tab/],
    [certificate.replace("web-tls", "{{ .Values.name }}"), /^a.yaml:6: .*template/],
    [certificate.replace("web.test", "*.web.test"), /^a.yaml:8: .*quote a value that starts with "\*"/],
    [`${certificate}---\n${certificate.replace("name: web", "name: ../x")}`, /^a.yaml:15: .*metadata.name/],
    [secret("  namespcae: a\n"), /^a.yaml:5: .*did you mean metadata.namespace/],
    [secret("  namespace: ..\n"), /^a.yaml:5: .*metadata.namespace must be/],
    [secret("stringData:\n  ../x: a\n"), /^a.yaml:6: .*no valid key/],
    [secret("stringData:\n  ..data: a\n"), /^a.yaml:6: .*no valid key/],
    [secret("stringData:\n  pin: 1234\n"), /^a.yaml:6: .*stringData.pin must be text; put it in quotes$/],
    [secret("stringdata:\n  a: b\n"), /^a.yaml:5: .*did you mean stringData/],
    [secret("type: kubernetes.io/tls\nstringData: {tls.crt: a}\n"), /tls.key.. is required/],
    [ingress("tls:\n  - secretname: a"), /^a.yaml:6: .*did you mean spec.tls\[0\].secretName/],
    [ingress("rules: {host: a.test}"), /^a.yaml:5: .*spec.rules must be a list/],
    [
      certificate.replace("kind: Certificate", "kind: Cert"),
      /^a.yaml:2: kind "Cert" is unknown in cert-manager.io/,
    ],
    [`\`\`\`yaml\n${certificate}`, /^a.yaml:1: .*Markdown fence/],
    [certificate.replace("apiVersion: ", "apiVersion:\u00a0"), /^a.yaml:1: .*no-break space/],
    ["\n", /^a.yaml: warning: the file is empty/],
    [certificate.replace("name: web", "labels: {}"), /^a.yaml:3: .*metadata.name is required$/],
    ["just words", /^a.yaml:1: not a Kubernetes object/],
    [Buffer.from(`\ufeff${certificate}`, "utf16le"), /save it as UTF-8/],
  ])("is refused with its line and cause (%#)", (text, expected) => {
    expect(problems(text)).toEqual([expect.stringMatching(expected)]);
  });

  it.each([
    '"hunter2\\q"',
    "|hunter2",
    "*hunter2",
    "@hunter2",
    "hunter2: b: c",
    '"a" hunter2',
    "[hunter2",
    "hunter2!",
  ])("never has a Secret's value quoted back: %s", (written) => {
    const lines = problems(secret(`data:\n  password: ${written}\n`));
    expect(lines).toHaveLength(1);
    expect(lines[0]).not.toContain("hunter2");
  });

  const bomb = Array.from({ length: 30 }, (_, i) => `a${i + 1}: &a${i + 1} [*a${i}, *a${i}, *a${i}]`);
  const tower = Array.from({ length: 200 }, (_, i) => `a${i + 1}: &a${i + 1} [*a${i}]`);
  it.each([
    ["size", () => " ".repeat(MOST_FILE_BYTES + 1), "larger than 16 MiB"],
    ["nesting", () => "[".repeat(100_000), "nested more than 100"],
    ["nesting through aliases", () => ["a0: &a0 x", ...tower].join("\n"), "nested more than 100"],
    ["aliases", () => ["a0: &a0 x", ...bomb].join("\n"), "aliases expand"],
    ["entries", () => `[${"1,".repeat(600_000)}]`, "more than 500000 lines"],
    ["documents", () => "---\n".repeat(60_000), "more than 50000 documents"],
    ["data", () => secret(`stringData: {a: ${"x".repeat(1024 * 1024 + 1)}}`), "at most 1048576 bytes"],
  ])("is refused past the limit on %s", (_name, text, expected) => {
    expect(problems(text())).toEqual([expect.stringContaining(expected)]);
  });

  it("gives problems, and never throws, whatever is put into a good file", () => {
    const text = `${certificate}---\n${secret("data:\n  a: YQ==\n")}`;
    const scrap = fc.constantFrom(
      ..."[]{}:,-&*!|>?#\n\t '\"",
      "<<: ",
      "!!set ",
      "!!omap ",
      ": []\n",
      "&a ",
      "*a ",
      "~",
    );
    const edit = fc.tuple(fc.nat(text.length), fc.nat(12), scrap);
    const property = fc.property(fc.array(edit, { minLength: 1, maxLength: 4 }), (edits) => {
      const edited = edits.reduce(
        (all, [at, cut, put]) => all.slice(0, at) + put + all.slice(at + cut),
        text,
      );
      const { manifests, problems } = read(edited);
      return manifests.every(({ valid }) => valid) || problems.length > 0;
    });
    fc.assert(property, { seed: 1, numRuns: 400 });
  });
});
