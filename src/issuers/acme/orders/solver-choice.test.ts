import { describe, expect, it } from "vitest";
import { chooseSolver, withOverrides } from "./solver-choice.js";

const http = (name, selector?) => ({ http01: { ingress: { class: name } }, selector });
const dns = { dns01: { rfc2136: { nameserver: "ns.test" } } };
const offered = ["http-01", "dns-01"];

describe("choosing a solver", () => {
  const solvers = [
    http("any"),
    http("second"),
    http("label", { matchLabels: { a: "1" } }),
    http("labels", { matchLabels: { a: "1", b: "2" } }),
    http("zone", { dnsZones: ["a.test"] }),
    http("subzone", { dnsZones: ["other.test", "b.a.test."] }),
    http("zone and label", { dnsZones: ["a.test"], matchLabels: { b: "2" } }),
    http("name", { dnsNames: ["WWW.b.a.test", "*.w.test"] }),
  ];

  it.each([
    ["x.test", {}, "any"],
    ["nota.test", {}, "any"],
    ["x.test", { a: "1" }, "label"],
    ["x.test", { a: "1", b: "2" }, "labels"],
    ["a.test", { a: "1" }, "zone"],
    ["*.a.test", {}, "zone"],
    ["x.a.test", { b: "2" }, "zone and label"],
    ["x.b.a.test", { b: "2" }, "subzone"],
    ["www.B.a.test", { b: "2" }, "name"],
    ["*.w.test", {}, "name"],
    ["w.test", {}, "any"],
  ])("gives %s with the labels %o to the solver %s", (name, labels, expected) => {
    expect(chooseSolver(solvers, { name, offered, labels })?.http01?.ingress?.class).toBe(expected);
  });

  it("passes over a solver whose type the server does not offer", () => {
    expect(chooseSolver([...solvers, dns], { name: "*.w.test", offered: ["dns-01"] })).toBe(dns);
    expect(chooseSolver(solvers, { name: "*.w.test", offered: ["dns-01"] })).toBeUndefined();
  });
});

describe("a Certificate's annotations", () => {
  const annotations = (values) =>
    Object.fromEntries(
      Object.entries(values).map(([key, value]) => [`acme.cert-manager.io/http01-${key}`, `${value}`]),
    );

  it.each([
    ["override-ingress-name", "name"],
    ["override-ingress-class", "class"],
    ["override-ingress-ingressclassname", "ingressClassName"],
  ])("%s replaces the solver's choice of Ingress", (key, field) => {
    const solver = { http01: { ingress: { class: "old", serviceType: "ClusterIP" } } };
    expect(withOverrides(solver, annotations({ [key]: "new" })).http01).toEqual({
      ingress: { [field]: "new", serviceType: "ClusterIP" },
    });
  });

  it("give a parent to an HTTPRoute only if the solver names none", () => {
    const parent = annotations({
      parentrefname: "edge",
      parentrefkind: "Gateway",
      parentrefnamespace: "infra",
    });
    const named = { http01: { gatewayHTTPRoute: { parentRefs: [{ name: "own" }] } } };
    expect(withOverrides(named, parent)).toEqual(named);
    expect(
      withOverrides({ http01: { gatewayHTTPRoute: {} } }, parent).http01?.gatewayHTTPRoute,
    ).toMatchObject({
      parentRefs: [{ kind: "Gateway", name: "edge", namespace: "infra" }],
    });
  });
});
