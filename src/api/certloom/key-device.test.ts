import { expect, it } from "vitest";
import { keyDeviceProblem } from "./key-device.js";

const problem = (spec: object, device = "hsm", annotations = {}) =>
  keyDeviceProblem({
    apiVersion: "cert-manager.io/v1",
    kind: "Certificate",
    metadata: { name: "ca", annotations: { "certloom.dev/key-device": device, ...annotations } },
    spec: { secretName: "ca", isCA: true, issuerRef: { name: "self" }, ...spec },
  });

it("refuses by name what a key in a device cannot give", () => {
  expect(problem({})).toBeUndefined();
  expect(problem({}, "other/hsm")).toContain("a Secret in the same namespace");
  expect(problem({}, "ca")).toContain("another Secret than spec.secretName");
  expect(problem({ isCA: false })).toContain("spec.isCA: true");
  expect(problem({ privateKey: { algorithm: "Ed25519" } })).toContain("RSA or ECDSA");
  expect(problem({ keystores: { jks: { create: true } } })).toContain("spec.keystores needs the private key");
  expect(problem({ additionalOutputFormats: [{ type: "DER" }] })).toContain("spec.additionalOutputFormats");
  expect(problem({}, "hsm", { "cert-manager.io/issue-temporary-certificate": "true" })).toContain(
    "temporary",
  );
});
