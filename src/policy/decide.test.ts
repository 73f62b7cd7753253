import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { parseAllDocuments } from "yaml";
import { allowing, OWN_NAMES, policy } from "../../test/policy/objects.js";
import { decide } from "./decide.js";
import { loadPolicy } from "./policy.js";
import { foreseenRequest } from "./request.js";
import { decideWithRights } from "./rights.js";
import { matchesWildcard } from "./wildcard.js";

const UPN = "1.3.6.1.4.1.311.20.2.3";
const ROBOT = { username: "system:serviceaccount:shop:robot", groups: ["robots"] };

function request(spec = {}, { annotations = undefined, requester = ROBOT, namespace = "shop" } = {}) {
  const metadata = { name: "web", namespace, annotations };
  const usual = { issuerRef: { name: "ca" }, privateKey: { algorithm: "ECDSA" } };
  return foreseenRequest({ metadata, spec: { ...usual, ...spec } }, requester);
}

/** `approved`, or the message. */
async function outcome(object, asked) {
  const verdict = decide(asked, [await loadPolicy(object)]);
  return verdict.kind === "approved" ? "approved" : verdict.message;
}

const ruled = (rule) => ({ allowed: { dnsNames: { validations: [{ rule }] } } });

describe("a policy", () => {
  const any = { values: ["*"] };
  it.each([
    [allowing("*.a.test"), { dnsNames: ["x.y.a.test", "*.a.test"] }, "approved"],
    [
      allowing("*.a.test"),
      { dnsNames: ["x.a.test", "a.test"] },
      'p: spec.allowed.dnsNames does not allow "a.test"',
    ],
    [{}, { dnsNames: ["a.test"] }, 'dnsNames does not allow "a.test"'],
    [{ allowed: { dnsNames: {} } }, { dnsNames: ["a.test"] }, "dnsNames does not allow"],
    [{ allowed: { dnsNames: { values: [], required: true } } }, {}, "dnsNames is required"],
    [allowing("*"), { commonName: "a.test" }, 'commonName does not allow "a.test"'],
    [{ allowed: { commonName: { value: "*.test", required: true } } }, { commonName: "a.test" }, "approved"],
    [
      { allowed: { commonName: { value: "a" } } },
      { literalSubject: "CN=a,CN=root" },
      'does not allow "root"',
    ],
    [
      { allowed: { ipAddresses: { values: ["2001:db8::*"] } } },
      { ipAddresses: ["2001:0DB8:0::1"] },
      "approved",
    ],
    [{ allowed: { ipAddresses: { values: ["10.*"] } } }, { ipAddresses: ["::ffff:11.0.0.1"] }, '"11.0.0.1"'],
    [allowing("*"), { uris: ["spiffe://a/b"] }, "uris does not allow"],
    [allowing("*"), { emailAddresses: ["a@a.test"] }, "emailAddresses does not allow"],
    [{}, { otherNames: [{ oid: UPN, utf8Value: "a" }] }, `otherNames[${UPN}] does not allow "a"`],
    [
      { allowed: { otherNames: [{ oid: UPN, ...any }] } },
      { otherNames: [{ oid: UPN, utf8Value: "a" }] },
      "approved",
    ],
    [{ allowed: { otherNames: [{ oid: UPN, ...any, required: true }] } }, {}, "is required"],
    [
      {},
      { subject: { organizations: ["system:masters"] } },
      'subject.organizations does not allow "system:masters"',
    ],
    [{ allowed: { subject: { countries: any } } }, { subject: { countries: ["SE"] } }, "approved"],
    [{}, { literalSubject: "DC=corp" }, "otherAttributes[0.9.2342.19200300.100.1.25] does not allow"],
    [{}, { isCA: true }, "isCA does not allow a CA"],
    [{ allowed: { isCA: true } }, { isCA: true }, "approved"],
    [{ allowed: { usages: ["server auth"] } }, { usages: ["server auth", "cert sign"] }, '"cert sign"'],
    [{ constraints: { minDuration: "24h", maxDuration: "24h" } }, { duration: "1440m" }, "approved"],
    [
      { constraints: { maxDuration: "24h" } },
      { duration: "24h1s" },
      'maxDuration (24h) does not allow "24h1s"',
    ],
    [{ constraints: { minDuration: "24h" } }, { duration: "2h" }, "minDuration (24h)"],
    [{ constraints: { maxDuration: "9999h" } }, {}, "without a duration"],
    [{ constraints: { privateKey: { algorithm: "RSA" } } }, {}, "privateKey.algorithm (RSA)"],
    [{ constraints: { privateKey: { minSize: 256, maxSize: 256 } } }, {}, "approved"],
    [{ constraints: { privateKey: { maxSize: 255 } } }, {}, "maxSize (255)"],
    [
      { constraints: { privateKey: { minSize: 1 } } },
      { privateKey: { algorithm: "Ed25519" } },
      "minSize (1)",
    ],
    [{ selector: { issuerRef: { name: "c*", kind: "Issuer", group: "cert-manager.io" } } }, {}, "approved"],
    [{ selector: { issuerRef: { kind: "ClusterIssuer" } } }, {}, "No CertificateRequestPolicy selects it"],
    [{ selector: { namespace: { matchNames: ["a", "sh*"] } } }, {}, "approved"],
    [
      { selector: { namespace: { matchNames: ["shop"], matchLabels: { a: "b" } } } },
      {},
      "selects it; add one",
    ],
    [{ selector: { namespace: { matchLabels: { "kubernetes.io/metadata.name": "shop" } } } }, {}, "approved"],
  ])("%j on %j: %s", async (spec, asked, expected) => {
    expect(await outcome(policy("p", spec), request(asked))).toContain(expected);
  });

  it.each([
    [undefined, "an unlimited path length"],
    ["2", "the path length 2"],
    ["1", "approved"],
    ["0", "approved"],
  ])("that limits the path length to 1 says of %s: %s", async (length, expected) => {
    const name = "certloom.dev/max-path-length";
    const asked = request({ isCA: true }, { annotations: { [name]: length } });
    expect(await outcome(policy("p", { allowed: { isCA: true } }, { [name]: "1" }), asked)).toContain(
      expected,
    );
  });

  it.each([
    [{ plugins: { rego: {} } }, "spec.plugins names rego"],
    [{ selector: {} }, "must have issuerRef or namespace"],
    [{ constraints: { maxNames: 1 } }, "maxNames"],
    [{ constraints: { maxDuration: "90d" } }, "is not a duration"],
    [{ constraints: { minDuration: "2h", maxDuration: "1h" } }, "must not be shorter"],
    [{ constraints: { privateKey: { algorithm: "Ed25519", minSize: 1 } } }, "has one size"],
    [{ allowed: { uris: { required: true } } }, "or validations must be given"],
    [{ allowed: { subject: { otherAttributes: [{ oid: "2.5.4.3" }] } } }, "has a field of its own"],
    [ruled("self.endsWith("), "spec.allowed.dnsNames.validations[0].rule is not valid"],
    [ruled(""), "starts with ! must be in quotes"],
    [ruled("self"), "must give true or false"],
    [ruled("self > 1"), "no matching overload"],
    [ruled("true || cr.namspace == 'a'"), "cr has no field namspace"],
    [ruled("true || request.name == 'a'"), "no variable request"],
    [ruled("true || self.endswith('a')"), "no function endswith"],
  ])("%j is not Ready, and approves nothing: %s", async (spec, expected) => {
    expect(decide(request(), [await loadPolicy(policy("p", spec))])).toMatchObject({
      kind: "waiting",
      reason: "PolicyNotReady",
      message: expect.stringContaining(expected),
    });
  });
});

describe("a CEL rule", () => {
  const ten = "[0,1,2,3,4,5,6,7,8,9]";
  const nested = (depth, inner) =>
    depth === 0 ? inner : `${ten}.all(x${depth}, ${nested(depth - 1, inner)})`;
  const doubled = ".map(s, s + s)".repeat(40);

  it.each([
    ["self == '%s.%s.svc'.format(['web', cr.namespace]) && cr.name == 'web-1'", "approved"],
    ["isServiceAccount(cr.username) && serviceAccount(cr.username).getName() == 'robot'", "approved"],
    ["self.split('.')[1] == serviceAccount(cr.username).getNamespace()", "approved"],
    ["'robots' in cr.groups && cr.groups.exists(g, g.startsWith('ro')) && has(cr.username)", "approved"],
    ["self.split('.').filter(p, p != 'svc').map(p, p.upperAscii()).join('-') == 'WEB-SHOP'", "approved"],
    ["self.replace('.', '').reverse() == 'cvspohsbew' && strings.quote('a') == '\"a\"'", "approved"],
    ["self.matches(r'^\\w+\\.shop') && type(self) == string && {'a': 1}['a'] == 1", "approved"],
    [
      "'ab'.replace('', '-') == '-a-b-' && ''.replace('', '-') == '-' && 'ab'.replace('', '-', 1) == '-ab'",
      "approved",
    ],
    [
      "'aaa'.replace('a', '$&', 2) == '$&$&a' && 'aa'.replace('a', 'b', 0) == 'aa' && 'aa'.replace('a', 'b', -1) == 'bb'",
      "approved",
    ],
    ["matches(self, '^web') && !matches(self, '^shop')", "approved"],
    ["self.size() < 5", 'validations[0] does not allow "web.shop.svc": it fails self.size() < 5'],
    ["serviceAccount(self).getName() != ''", "is not a service account"],
    [nested(9, "true"), "cost limit"],
    [`${nested(9, "true")} || true`, "cost limit"],
    [`[self]${doubled}.size() == 1`, "cost limit"],
    [`[[self]]${".map(s, [s, s])".repeat(40)}.all(s, s == s)`, "cost limit"],
    [`[self]${".map(s, s.replace('', s))".repeat(6)}.size() == 1`, "cost limit"],
  ])("%s: %s", async (rule, expected) => {
    expect(await outcome(policy("p", ruled(rule)), request({ dnsNames: ["web.shop.svc"] }))).toContain(
      expected,
    );
  });

  it("knows of an unnamed requester only that it is logged in", async () => {
    const rule = "!has(cr.username) && cr.groups == ['system:authenticated']";
    const asked = request({ dnsNames: ["a"] }, { requester: { groups: ["admins"] } });
    expect(await outcome(policy("p", ruled(rule)), asked)).toBe("approved");
  });
});

describe("several policies", () => {
  const asked = request({ dnsNames: ["a.test"] });
  const load = () =>
    Promise.all(
      [
        policy("no", allowing("b")),
        policy("broken", { plugins: { a: {} } }),
        policy("yes", allowing("*")),
      ].map(loadPolicy),
    );

  it.each([
    [[], { kind: "approved", policy: "yes" }],
    [["yes"], { kind: "denied", policies: ["no"] }],
    [["yes", "no"], { kind: "waiting", reason: "PolicyNotReady" }],
    [["yes", "no", "broken"], { kind: "waiting", reason: "PolicyNotUsable" }],
  ])("of which the requester may not use %j give %j", async (names, expected) => {
    const policies = await load();
    expect(decide(asked, policies, { unusable: new Set(names) })).toMatchObject(expected);
    const { verdict } = await decideWithRights(asked, policies, {}, async (_, name) => !names.includes(name));
    expect(verdict).toMatchObject(expected);
  });
});

describe("the shipped policy", () => {
  const shipped = parseAllDocuments(OWN_NAMES)[0].toJS();

  it.each([
    { dnsNames: ["web.shop.svc", "*.db.shop.svc.cluster.local"], commonName: "web.shop.svc" },
    {
      uris: ["spiffe://cluster.local/ns/shop/sa/web"],
      usages: ["server auth", "client auth"],
      duration: "1h",
    },
    { dnsNames: Array.from({ length: 1000 }, (_, index) => `pod-${index}.db.shop.svc.cluster.local`) },
  ])("allows a namespace its own names (%#)", async (spec) => {
    expect(await outcome(shipped, request(spec))).toBe("approved");
  });

  it.each([
    { dnsNames: ["web.bank.svc"] },
    { dnsNames: ["web.workshop.svc"] },
    { dnsNames: ["*.svc.cluster.local"] },
    { dnsNames: ["web"] },
    { dnsNames: ["famous.shop"] },
    { dnsNames: ["x, DNS:bank.test, DNS:web.shop.svc"] },
    { dnsNames: ["bank.test/.shop.svc"] },
    { commonName: "system:node:a.shop.svc" },
    { uris: ["spiffe://cluster.local/ns/bank/sa/web"] },
    { uris: ["spiffe://cluster.local/ns/shop/sa/../../bank/sa/web"] },
    { ipAddresses: ["10.96.0.1"] },
    { subject: { organizations: ["system:masters"] } },
    { isCA: true },
    { usages: ["cert sign"] },
    { usages: ["ocsp signing"] },
    { duration: "876000h" },
  ])("denies %j", async (spec) => {
    expect(decide(request(spec), [await loadPolicy(shipped)]).kind).toBe("denied");
  });
});

it("a wildcard matches what the same regular expression matches", () => {
  const textOf = (...letters) => fc.string({ unit: fc.constantFrom(...letters), maxLength: 7 });
  const property = fc.property(textOf("a", "b", "*"), textOf("a", "b"), (pattern, text) => {
    expect(matchesWildcard(pattern, text)).toBe(new RegExp(`^${pattern.replaceAll("*", ".*")}$`).test(text));
  });
  fc.assert(property, { seed: 1, numRuns: 3000 });
});
