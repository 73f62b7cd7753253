import { describe, expect, it } from "vitest";
import type { Certificate } from "../../api/cert-manager/certificate.js";
import { plan } from "./plan.js";
import { annotatedIngress, gatewaySource, listenerSetSource } from "./sources.js";
import { wantedCertificates } from "./wanted.js";

const defaults = { copiedAnnotations: [] };
const asking = { "cert-manager.io/issuer": "ca" };

function ingress(annotations: object, tls = [{ secretName: "web", hosts: ["a.test"] }], labels = {}) {
  const metadata = { name: "web", namespace: "shop", uid: "1", labels, annotations: { ...annotations } };
  return annotatedIngress({ apiVersion: "networking.k8s.io/v1", kind: "Ingress", metadata, spec: { tls } }, [
    "kubernetes.io/tls-acme",
  ]);
}

function wantedWith(fields: Record<string, string>) {
  const annotations = Object.entries(fields).map(([name, value]) => [`cert-manager.io/${name}`, value]);
  return wantedCertificates(ingress({ ...asking, ...Object.fromEntries(annotations) }), defaults);
}

describe("annotations", () => {
  it("set every field that they can", () => {
    const { certificates, faults } = wantedWith({
      "issuer-kind": "PrivateCA",
      "issuer-group": "example.test",
      "common-name": "a.test",
      "alt-names": "b.test, a.test",
      "ip-sans": "192.0.2.1",
      "uri-sans": "spiffe://a.test/web",
      "email-sans": "web@a.test,",
      "subject-organizations": 'One, "Two, ""the"" second"',
      "subject-organizationalunits": "Web",
      "subject-countries": "NL",
      "subject-provinces": "Utrecht",
      "subject-localities": "Zeist",
      "subject-postalcodes": "3701",
      "subject-streetaddresses": "Laan 1",
      "subject-serialnumber": "7",
      duration: "48h\n",
      "renew-before-percentage": "25",
      usages: "server auth, client auth",
      "revision-history-limit": "3",
      "secret-template": '{"labels": {"team": "web"}}',
      "private-key-algorithm": "ECDSA",
      "private-key-encoding": "PKCS8",
      "private-key-size": "384",
      "private-key-rotation-policy": "Never",
    });
    expect(faults).toEqual([]);
    expect(certificates[0]?.spec).toEqual({
      secretName: "web",
      issuerRef: { name: "ca", kind: "PrivateCA", group: "example.test" },
      commonName: "a.test",
      dnsNames: ["a.test", "b.test"],
      ipAddresses: ["192.0.2.1"],
      uris: ["spiffe://a.test/web"],
      emailAddresses: ["web@a.test"],
      subject: {
        organizations: ["One", 'Two, "the" second'],
        organizationalUnits: ["Web"],
        countries: ["NL"],
        provinces: ["Utrecht"],
        localities: ["Zeist"],
        postalCodes: ["3701"],
        streetAddresses: ["Laan 1"],
        serialNumber: "7",
      },
      duration: "48h",
      renewBeforePercentage: 25,
      usages: ["server auth", "client auth"],
      revisionHistoryLimit: 3,
      secretTemplate: { labels: { team: "web" } },
      privateKey: { algorithm: "ECDSA", encoding: "PKCS8", size: 384, rotationPolicy: "Never" },
    });
  });

  it.each([
    ["duration", "90d"],
    ["renew-before", "9000h"],
    ["private-key-size", "big"],
    ["private-key-size", "256"],
    ["private-key-algorithm", "DSA"],
    ["usages", "server-auth"],
    ["ip-sans", "a.test"],
    ["subject-organizations", 'One "two'],
    ["secret-template", "labels: {}"],
    ["secret-template", '{"lables": {}}'],
    ["revision-history-limit", "0"],
    ["issuer-kind", "PrivateCA"],
    ["cluster-issuer", "too"],
  ])("give no Certificate for %s: %s, and a fault that names it", (name, value) => {
    expect(wantedWith({ [name]: value })).toEqual({
      certificates: [],
      faults: [expect.stringContaining(`cert-manager.io/${name} `)],
    });
  });

  it("are pointed out when misspelt, or when there is no default issuer", () => {
    const faultsOf = (annotations: object) =>
      wantedCertificates(ingress(annotations), defaults).faults.join();
    expect(faultsOf({ "cert-manager.io/clusterissuer": "ca" })).toContain("cert-manager.io/cluster-issuer?");
    expect(faultsOf({ "kubernetes.io/tls-acme": "true" })).toContain("--default-issuer-name");
    expect(faultsOf({ "kubernetes.io/tls-acme": "false" })).toBe("");
  });

  it("tell an ACME issuer to edit the Ingress in place", () => {
    const source = ingress({ ...asking, "acme.cert-manager.io/http01-edit-in-place": "true" });
    expect(wantedCertificates(source, defaults).certificates[0]?.metadata.annotations).toMatchObject({
      "acme.cert-manager.io/http01-override-ingress-name": "web",
      "cert-manager.io/issue-temporary-certificate": "true",
    });
  });
});

describe("listeners", () => {
  const base = { apiVersion: "gateway.networking.k8s.io/v1" };
  const https = (name: string, ref: object, more = {}) => ({
    name,
    port: 443,
    protocol: "HTTPS",
    hostname: `${name}.test`,
    tls: { certificateRefs: [{ name: "web", ...ref }] },
    ...more,
  });

  it("share a Certificate by Secret, and get none in another namespace", () => {
    const listeners = [
      https("a", {}),
      https("b", { kind: "Secret", group: "" }),
      https("ignored", {}),
      https("plain", {}, { protocol: "HTTP" }),
      https("passed", {}, { protocol: "TLS", tls: { mode: "Passthrough" } }),
      https("foreign", { namespace: "other" }),
    ];
    const annotations = { ...asking, "cert-manager.io/ignore-tls-listeners": "ignored" };
    const metadata = { name: "edge", namespace: "shop", annotations };
    const gateway = { ...base, kind: "Gateway", metadata, spec: { gatewayClassName: "any", listeners } };
    expect(wantedCertificates(gatewaySource(gateway, ["HTTPS", "TLS"]), defaults)).toMatchObject({
      certificates: [{ spec: { dnsNames: ["a.test", "b.test"] } }],
      faults: ["spec.listeners[5] gets no certificate: its Secret is in another namespace (other)"],
    });
  });

  it("of a ListenerSet can be validated through its Gateway", () => {
    const annotations = { ...asking, "acme.cert-manager.io/http01-parentreffallback": "true" };
    const spec = { parentRef: { name: "edge", namespace: "infra" }, listeners: [https("a", {})] };
    const set = {
      ...base,
      kind: "ListenerSet",
      metadata: { name: "more", namespace: "shop", annotations },
      spec,
    };
    expect(listenerSetSource(set, undefined, ["HTTPS"]).solverHints).toMatchObject({
      "acme.cert-manager.io/http01-parentrefkind": "Gateway",
      "acme.cert-manager.io/http01-parentrefname": "edge",
      "acme.cert-manager.io/http01-parentrefnamespace": "infra",
    });
  });
});

describe("an existing Certificate", () => {
  const source = ingress({ ...asking, "cert-manager.io/duration": "48h" });
  const ours = wantedCertificates(source, defaults).certificates[0] as Certificate;
  const changed = (metadata: object, spec: object = {}) => ({
    ...ours,
    metadata: { ...ours.metadata, ...metadata },
    spec: { ...ours.spec, ...spec },
  });
  const certManagers = changed({ annotations: {} }, { duration: "48h0m0s", issuerRef: { name: "ca" } });
  const ownerless = { annotations: {}, ownerReferences: [] };

  it.each([
    ["ours", ours, source, []],
    ["cert-manager's", certManagers, source, []],
    ["ours with a field added by hand", changed({}, { isCA: true }), source, []],
    ["ours, edited", changed({}, { duration: "1h" }), source, ["update"]],
    ["ours, with a stale label", changed({ labels: { old: "1" } }), source, ["update"]],
    [
      "ours, restored and out of date",
      changed({ ownerReferences: [] }, { dnsNames: ["z.test"] }),
      source,
      ["update"],
    ],
    ["cert-manager's, restored", changed(ownerless), source, ["update"]],
    ["written by hand for the same names", changed(ownerless, { usages: undefined }), source, []],
    ["written by hand for others", changed(ownerless, { dnsNames: ["z.test"] }), source, ["warn"]],
    ["another's wildcard", changed({ ...ownerless, name: "other" }, { dnsNames: ["*.test"] }), source, []],
    ["written by hand, and no longer used", changed(ownerless), ingress(asking, []), []],
    ["ours, no longer asked for", ours, ingress({}), ["delete"]],
    ["cert-manager's, no longer asked for", certManagers, ingress({}), []],
    ["ours, whose entry lost its hosts", ours, ingress(asking, [{ secretName: "web", hosts: [] }]), ["warn"]],
  ])("that is %s is treated as it should be", (_, certificate, asked, steps) => {
    expect(plan(asked, [certificate], defaults).map(({ kind }) => kind)).toEqual(steps);
  });
});
