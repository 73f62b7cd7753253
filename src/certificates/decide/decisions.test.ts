import { describe, expect, it } from "vitest";
import { annotations } from "../../api/cert-manager/annotations.js";
import { base64 } from "../../api/kubernetes/core.js";
import * as pki from "../../pki/index.js";
import { DAY, HOUR, later, MINUTE, SECOND } from "../../time/clock.js";
import { readRequest } from "../request.js";
import { readStoredSecret } from "../secret/stored-secret.js";
import { temporaryPair } from "../secret/temporary-certificate.js";
import { nextStep } from "./next-step.js";
import { defectOf } from "./reissue-checks.js";
import { wantedBy } from "./wanted.js";

const NOW = new Date("2030-01-07T12:00:00Z");
const BACKOFF = { first: 5 * SECOND, longest: 4 * HOUR, factor: 3 };

const newKey = (size = 256) => pki.generateKey({ algorithm: "ECDSA", size });
const [key, otherKey, largeKey, caKey] = await Promise.all([newKey(), newKey(), newKey(384), newKey()]);

function certificate(spec = {}, status = {}, generation = 1) {
  const usual = {
    secretName: "web",
    dnsNames: ["web.test"],
    privateKey: { algorithm: "ECDSA" },
    issuerRef: { name: "ca" },
  };
  return {
    metadata: { namespace: "shop", name: "web", generation },
    spec: { ...usual, ...spec },
    status: { revision: 1, ...status },
  };
}
const { profile } = wantedBy(certificate() as never);

function makeCa(days = 365) {
  const subject = pki.subjectFromFields({ commonName: `CA for ${days} days` });
  const validity = { notBefore: later(NOW, -400 * DAY), notAfter: later(NOW, days * DAY) };
  return pki.signCertificate(
    { profile: { ...profile, subject, isCA: true }, spki: caKey.spki, ...validity },
    { key: caKey },
  );
}
const ca = makeCa();

/** `from` and `until` are days from now. */
function leaf({ of = key, by = ca, from = -1, until = 89, dnsNames = ["web.test"] } = {}) {
  const validity = { notBefore: later(NOW, from * DAY), notAfter: later(NOW, until * DAY) };
  const template = {
    profile: { ...profile, names: pki.buildNames({ dnsNames }) },
    spki: of.spki,
    ...validity,
  };
  return pki.signCertificate(template, { key: caKey, certificate: by });
}
const issued = leaf();
const encoded = (...certificates) => base64(pki.encodeCertificates(certificates));

function secret({ holds = issued, of = key, cas = [ca], data = {}, ...rest } = {}) {
  const usual = {
    "tls.key": base64(pki.encodePrivateKey(of)),
    "tls.crt": encoded(holds),
    "ca.crt": encoded(...cas),
  };
  return readStoredSecret({ metadata: { name: "web" }, data: { ...usual, ...data }, ...rest } as never, NOW);
}

function request(status = {}, { of = key, spec = {} } = {}) {
  const usual = { issuerRef: { name: "ca" }, request: base64(pki.createRequest(profile, of)) };
  return readRequest({ metadata: { name: "web-2" }, spec: { ...usual, ...spec }, status } as never);
}
const condition = (type, status = "True", more = {}) => ({ conditions: [{ type, status, ...more }] });
const answered = (answer, options?) =>
  request({ ...condition("Ready"), certificate: encoded(answer), ca: encoded(ca) }, options);

/** A Certificate that is in order, with these facts changed. */
function observed(changes) {
  const seen = {
    certificate: certificate(),
    secret: secret(),
    issuer: { signsLocally: true },
    current: answered(issued),
    ...changes,
  };
  return { ...seen, wanted: wantedBy(seen.certificate) };
}

const temporary = await temporaryPair(wantedBy(certificate() as never), key, NOW);
const noRequest = { current: undefined };
const edited = (spec) => certificate(spec, condition("Ready", "True", { observedGeneration: 1 }), 2);
const notedIssuer = (name) =>
  secret({ metadata: { name: "web", annotations: { [annotations.issuerName]: name } } });

describe("the re-issue checks", () => {
  it.each([
    ["all is in order", {}, undefined],
    ["the request is gone, as after a restore", noRequest, undefined],
    ["the Secret names the same issuer", { secret: notedIssuer("ca") }, undefined],
    [
      "the certificate starts within the clocks' skew",
      { ...noRequest, secret: secret({ holds: leaf({ from: MINUTE / DAY }) }) },
      undefined,
    ],
    [
      "an external CA may have changed what was asked",
      { ...noRequest, issuer: {}, certificate: edited({ usages: ["client auth"] }) },
      undefined,
    ],
    ["there is no Secret", { secret: undefined }, "DoesNotExist"],
    ["tls.crt is empty", { secret: secret({ data: { "tls.crt": "" } }) }, "MissingData"],
    ["the key is another certificate's", { secret: secret({ of: otherKey }) }, "InvalidKeyPair"],
    ["tls.crt is no PEM", { secret: secret({ data: { "tls.crt": base64("x") } }) }, "InvalidCertificate"],
    ["ca.crt is no PEM", { secret: secret({ data: { "ca.crt": base64("x") } }) }, "InvalidCertificate"],
    ["the certificate is revoked", { certificate: certificate({}, condition("Revoked")) }, "Revoked"],
    ["the key is compromised", { isCompromised: () => true }, "KeyCompromised"],
    [
      "the certificate is temporary",
      { secret: secret({ holds: temporary.leaf, cas: [] }) },
      "TemporaryCertificate",
    ],
    ["another program wrote its own certificate", { secret: secret({ holds: leaf() }) }, "SecretOverwritten"],
    ["the Secret names another issuer", { secret: notedIssuer("old") }, "IncorrectIssuer"],
    [
      "the key has another size",
      { ...noRequest, secret: secret({ of: largeKey, holds: leaf({ of: largeKey }) }) },
      "SecretMismatch",
    ],
    ["the key should be in a device", { device: { found: {} } }, "SecretMismatch"],
    ["the duration was edited", { certificate: edited({ duration: "48h" }) }, "RequestChanged"],
    [
      "a name was added, and the request is gone",
      { ...noRequest, certificate: certificate({ dnsNames: ["web.test", "b.test"] }) },
      "SecretMismatch",
    ],
    [
      "the usages were edited, and the request is gone",
      { ...noRequest, certificate: edited({ usages: ["client auth"] }) },
      "SecretMismatch",
    ],
    [
      "the certificate has expired",
      { ...noRequest, secret: secret({ holds: leaf({ from: -9, until: -1 }) }) },
      "Expired",
    ],
    [
      "its CA has expired",
      { ...noRequest, secret: secret({ holds: leaf({ by: makeCa(-1) }), cas: [makeCa(-1)] }) },
      "Expired",
    ],
    [
      "the certificate starts tomorrow",
      { ...noRequest, secret: secret({ holds: leaf({ from: 1 }) }) },
      "NotYetValid",
    ],
  ])("when %s", (_when, changes, reason) => {
    expect(defectOf(observed(changes), NOW)?.reason).toBe(reason);
  });
});

describe("the next step", () => {
  const failedJustNow = (reason = "Failed") =>
    certificate(
      {},
      {
        ...condition("Issuing", "False", { reason, observedGeneration: 1 }),
        failedIssuanceAttempts: 1,
        lastFailureTime: later(NOW, -SECOND).toISOString(),
      },
    );
  const next = (status, options = {}) => ({
    next: request(status, { of: otherKey, ...options }),
    nextKey: otherKey,
  });
  const answer = (options = {}) => ({
    next: answered(leaf({ of: otherKey, ...options }), { of: otherKey }),
    nextKey: otherKey,
  });
  const shortCa = makeCa(2);
  const underShortCa = { secret: secret({ holds: leaf({ by: shortCa }), cas: [shortCa] }) };
  const usedUp = { allowanceUsedUntil: later(NOW, 25 * MINUTE) };

  it.each([
    ["nothing is needed", {}, undefined, "rest"],
    ["renewal is due", {}, "Renewing", "request"],
    [
      "the issuer is missing",
      { issuer: { obstacle: { reason: "IssuerNotFound" } } },
      "Renewing",
      "hold IssuerNotFound",
    ],
    [
      "the Secret is the issuer's CA",
      { issuer: { caSecret: { namespace: "shop", name: "web" } } },
      "Renewing",
      "hold SecretHoldsCA",
    ],
    [
      "the key's device cannot be used",
      { device: { problem: "it does not exist" } },
      "Renewing",
      "hold KeyUnavailable",
    ],
    [
      "a denial is a minute old",
      {
        certificate: certificate(
          {},
          { ...failedJustNow("Denied").status, lastFailureTime: later(NOW, -MINUTE).toISOString() },
        ),
      },
      "Renewing",
      "backOff",
    ],
    ["the Secret is immutable", { secret: secret({ immutable: true }) }, "Renewing", "hold SecretImmutable"],
    [
      "a key that must stay has the wrong size",
      {
        certificate: certificate({ privateKey: { algorithm: "ECDSA", size: 384, rotationPolicy: "Never" } }),
      },
      "SecretMismatch",
      "hold CannotRegenerateKey",
    ],
    [
      "the CA ends first",
      { ...underShortCa, issuer: { caExpiry: shortCa.notAfter } },
      "Renewing",
      "hold CAExpiring",
    ],
    [
      "that CA has been renewed",
      { ...underShortCa, issuer: { caExpiry: ca.notAfter } },
      "Renewing",
      "request",
    ],
    ["the Secret was deleted too often", usedUp, "DoesNotExist", "hold RateLimited"],
    ["renewal is due after many re-issues", usedUp, "Renewing", "request"],
    ["the last attempt has just failed", { certificate: failedJustNow() }, "Renewing", "backOff"],
    [
      "the issuer became Ready after that failure",
      { certificate: failedJustNow(), issuer: { readySince: NOW } },
      "Renewing",
      "request",
    ],
    ["the request has no answer yet", next({}), "Renewing", "await"],
    ["the request's key is lost", { ...next({}), nextKey: undefined }, "Renewing", "discard"],
    [
      "the request's key is compromised",
      { ...next({}), isCompromised: (each) => each === otherKey },
      "Renewing",
      "discard",
    ],
    ["the spec changed after the request", next({}, { spec: { duration: "48h" } }), "Renewing", "discard"],
    [
      "a restored Secret made the first request needless",
      { ...next({}), certificate: certificate({}, { revision: undefined }) },
      undefined,
      "discard",
    ],
    ["the request was denied", next(condition("Denied")), "Renewing", "fail Denied"],
    [
      "that denial is already recorded",
      { ...next(condition("Denied")), certificate: failedJustNow("Denied") },
      "Renewing",
      "backOff",
    ],
    ["the answer is good", answer(), "Renewing", "store"],
    ["the answer is for another key", answer({ of: key }), "Renewing", "fail Failed"],
    ["the answer has none of the names", answer({ dnsNames: ["other.test"] }), "Renewing", "fail Failed"],
    ["the answer has expired", answer({ from: -9, until: -1 }), "Renewing", "fail Failed"],
    [
      "an external CA's answer starts tomorrow",
      { ...answer({ from: 1 }), issuer: {} },
      "Renewing",
      "hold NotYetValid",
    ],
    ["our own CA's answer starts tomorrow", answer({ from: 1 }), "Renewing", "discard"],
  ])("when %s", (_when, changes, reason, expected) => {
    const step = nextStep(observed(changes), reason && { reason, message: "" }, BACKOFF, NOW);
    expect([step.kind, (step.obstacle ?? step.failure)?.reason].filter(Boolean).join(" ")).toBe(expected);
  });
});
