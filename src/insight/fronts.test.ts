import { describe, expect, it } from "vitest";
import { listenerFronts, namesPresented } from "./fronts.js";

const listener = (hostname, ...secrets) => ({
  name: "https",
  port: 443,
  protocol: "HTTPS",
  hostname,
  tls: { certificateRefs: secrets.map((name) => ({ name })) },
});

describe("the name that a listener is asked for", () => {
  it.each([
    ["its own, under the certificate's wildcard", [listener("a.x.test", "web")], ["*.x.test"], ["a.x.test"]],
    ["its own, though the certificate lacks it", [listener("a.x.test", "web")], ["b.x.test"], ["a.x.test"]],
    ["one below its wildcard", [listener("*.x.test", "web")], ["x.test", "a.b.x.test"], ["a.b.x.test"]],
    [
      "none that a more specific listener takes",
      [listener(undefined, "web"), listener("a.x.test", "other")],
      ["a.x.test", "b.x.test"],
      ["b.x.test"],
    ],
    ["absent, if neither has one", [listener(undefined, "web")], [], [undefined]],
    ["none at all, if only its other certificates fit", [listener("*.x.test", "web", "x")], ["y.test"], []],
  ])("is %s", (_, listeners, dnsNames, expected) => {
    const gateway = {
      apiVersion: "",
      kind: "Gateway",
      metadata: { name: "edge" },
      spec: { gatewayClassName: "any", listeners },
    };
    expect(namesPresented(listenerFronts(gateway, gateway)[0], dnsNames)).toEqual(expected);
  });
});
