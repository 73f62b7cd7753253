import { describe, expect, it } from "vitest";
import * as z from "zod";
import { Certificate } from "./cert-manager/certificate.js";
import { defineKind } from "./define-kind.js";

function certificate(spec: object, rest: object = {}) {
  return {
    apiVersion: "cert-manager.io/v1",
    kind: "Certificate",
    metadata: { name: "web" },
    spec: { secretName: "web", issuerRef: { name: "ca" }, commonName: "web", ...spec },
    ...rest,
  };
}

const messagesOf = (object: unknown) => Certificate.validate(object).map(({ message }) => message);

describe("validate", () => {
  it.each([
    [
      { duration: "720h", renewBefore: "2160h" },
      "spec.renewBefore (2160h) must be shorter than spec.duration (720h)",
    ],
    [{ duration: "90d" }, "spec.duration (90d) is not a duration: the largest unit is h, so write 2160h"],
    [{ secretName: null }, "spec.secretName is required"],
    [{ dnsNames: "a.test" }, "spec.dnsNames must be a list: put the value in [brackets]"],
    [
      { subject: { countries: [false] } },
      "spec.subject.countries[0] must be a string: put the value in quotes",
    ],
    [{ isCA: "true" }, "spec.isCA must be true or false"],
    [{ renewBeforePercentage: 100 }, "spec.renewBeforePercentage (100) must be at most 99"],
    [
      { privateKey: { algorithm: "ecdsa" } },
      "spec.privateKey.algorithm (ecdsa) must be one of RSA, ECDSA, Ed25519; did you mean ECDSA?",
    ],
    [{ dnsName: ["a.test"] }, "spec.dnsName is not a known field; did you mean spec.dnsNames?"],
    [{ isCa: true }, "spec.isCa is not a known field; did you mean spec.isCA?"],
    [
      { privateKey: { szie: 2048 } },
      "spec.privateKey.szie is not a known field; did you mean spec.privateKey.size?",
    ],
    [
      { rotationPolicy: "Never" },
      "spec.rotationPolicy is not a known field; did you mean spec.privateKey.rotationPolicy?",
    ],
    [
      { subject: { commonName: "a" } },
      "spec.subject.commonName is not a known field; did you mean spec.commonName?",
    ],
    [{ constructor: 1 }, "spec.constructor is not a known field: remove it"],
  ])("says of %j what is wrong and what to do", (spec, message) => {
    expect(messagesOf(certificate(spec))).toEqual([message]);
  });

  it("gives the path of each problem", () => {
    const problems = Certificate.validate(certificate({ ipAddresses: ["::1", "x"], colour: "red" }));
    expect(problems.map(({ path }) => path)).toEqual([
      ["spec", "colour"],
      ["spec", "ipAddresses", 1],
    ]);
  });

  it("checks metadata, and takes what the API server adds to it", () => {
    const stored = { name: "web", uid: "1", creationTimestamp: null, managedFields: [{ manager: "a" }] };
    expect(messagesOf(certificate({}, { metadata: stored }))).toEqual([]);
    expect(
      messagesOf(certificate({}, { metadata: { name: "web", annotations: { "a.test/b": true } } })),
    ).toEqual(['metadata.annotations["a.test/b"] must be a string: put the value in quotes']);
  });

  it("never repeats a password", () => {
    const messages = messagesOf(certificate({ keystores: { jks: { create: true, password: 271828 } } }));
    expect(messages).toEqual(["spec.keystores.jks.password must be a string: put the value in quotes"]);
  });

  it.each([null, "text", 1, []])("refuses %j as an object", (value) => {
    expect(messagesOf(value)).toEqual(["The object must be a map"]);
  });
});

describe("validateSpec", () => {
  it("passes over unknown fields and the status", () => {
    expect(Certificate.validateSpec(certificate({ newer: true }, { status: { revision: "x" } }))).toEqual([]);
  });

  it("reports a missing spec, which cert-manager's CRDs allow", () => {
    expect(Certificate.validateSpec(certificate({}, { spec: undefined }))).toEqual([
      { path: ["spec"], message: "spec is required" },
    ]);
  });
});

describe("prune", () => {
  it("drops unknown fields and fields without a value", () => {
    expect(Certificate.prune(certificate({ newer: true, dnsNames: null }))).toStrictEqual(certificate({}));
  });
});

describe("a kind of somebody else's", () => {
  const Widget = defineKind({
    group: "example.test",
    version: "v1",
    kind: "Widget",
    plural: "widgets",
    namespaced: false,
    spec: z.strictObject({ url: z.url(), retries: z.int().default(3), extra: z.looseObject({}).optional() }),
  });

  it("gets a structural schema from plain zod", () => {
    const [version] = Widget.crd().spec.versions;
    expect(version.subresources).toBeUndefined();
    expect(version.schema.openAPIV3Schema.properties.spec).toEqual({
      type: "object",
      required: ["url"],
      properties: {
        url: { type: "string", format: "uri" },
        retries: { type: "integer", default: 3 },
        extra: { type: "object", "x-kubernetes-preserve-unknown-fields": true },
      },
    });
  });

  it("gets messages that name the field", () => {
    const widget = {
      apiVersion: "example.test/v1",
      kind: "Widget",
      metadata: { name: "a" },
      spec: { url: "x", extra: { a: 1 } },
    };
    expect(Widget.validate(widget)).toEqual([
      { path: ["spec", "url"], message: "spec.url (x) must be a valid url" },
    ]);
  });
});
