import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { DAY, type Holder, issue, issueCA, profileOf } from "../../test/pki/issue.js";
import {
  buildNames,
  chainProblem,
  constraintViolation,
  earliestExpiry,
  splitChain,
  subjectFromLiteral,
} from "./index.js";

const certificates = (...holders: Holder[]) => holders.map((holder) => holder.certificate);
const now = new Date();

const root = await issueCA("root");
const middle = await issueCA("middle", { by: root, expiresIn: DAY });
const leaf = await issue("leaf", { by: middle });

describe("splitChain", () => {
  it("divides certificates between tls.crt and ca.crt as cert-manager does", () => {
    const split = (...holders: Holder[]) => splitChain(certificates(...holders));
    expect(split(root, leaf, middle, leaf)).toEqual({
      chain: certificates(leaf, middle),
      ca: certificates(root),
      unused: [],
    });
    expect(split(middle, leaf)).toMatchObject({
      chain: certificates(leaf, middle),
      ca: certificates(middle),
    });
    expect(split(root, middle)).toMatchObject({ chain: certificates(middle), ca: certificates(root) });
    expect(split(root)).toMatchObject({ chain: certificates(root), ca: certificates(root) });
    expect(split(leaf)).toMatchObject({ chain: certificates(leaf), ca: [] });
  });

  it("finds one chain among both halves of a cross-signed pair, in any order", async () => {
    const other = await issueCA("other");
    const rootByOther = await issueCA("root", { key: root.key, by: other });
    const otherByRoot = await issueCA("other", { key: other.key, by: root });
    const all = certificates(leaf, middle, root, other, rootByOther, otherByRoot);
    fc.assert(
      fc.property(fc.shuffledSubarray(all, { minLength: all.length }), (shuffled) => {
        expect(splitChain(shuffled)).toMatchObject({
          chain: certificates(leaf, middle),
          ca: certificates(root),
        });
      }),
      { seed: 1, numRuns: 30 },
    );

    const { chain } = splitChain(certificates(otherByRoot, rootByOther, middle, leaf));
    expect(chain).toEqual(certificates(leaf, middle, rootByOther, otherByRoot));
  });

  it("goes round an expired root if it can, and shows it if it cannot", async () => {
    const expired = await issueCA("root", { key: root.key, expiresIn: -DAY });
    const next = await issueCA("next");
    const bridge = await issueCA("root", { key: root.key, by: next });
    expect(splitChain(certificates(leaf, middle, expired, bridge, next), { now }).ca).toEqual(
      certificates(next),
    );
    expect(splitChain(certificates(leaf, middle, expired), { now }).ca).toEqual(certificates(expired));
  });

  it("does not take a CA of the right name and the wrong key", async () => {
    const namesake = await issueCA("middle");
    expect(splitChain(certificates(leaf, namesake))).toMatchObject({
      ca: [],
      unused: certificates(namesake),
    });
  });

  it("picks the leaf by its key", () => {
    expect(splitChain(certificates(leaf, middle, root), { spki: middle.key.spki }).chain).toEqual(
      certificates(middle),
    );
    expect(() => splitChain(certificates(leaf), { spki: root.key.spki })).toThrow(
      "no certificate matches the key",
    );
  });
});

describe("a chain's rules", () => {
  it("end a chain's life with its first certificate to expire", () => {
    const chain = certificates(leaf, middle, root);
    expect(earliestExpiry(chain)).toEqual(middle.certificate.notAfter);
    expect(chainProblem(chain, now)).toBeUndefined();
    expect(chainProblem(chain, new Date(now.getTime() + 2 * DAY))).toContain('"CN=middle" expired at');
  });

  it("want each certificate signed by the next, and that one a CA", async () => {
    expect(chainProblem(certificates(leaf, root), now)).toContain('was not issued by "CN=root"');
    expect(chainProblem(certificates(await issue("x", { by: leaf }), leaf), now)).toContain("is not a CA");
  });

  it("count the CAs below a path length", async () => {
    const top = await issueCA("top", { maxPathLength: 1 });
    const path = certificates(await issueCA("below", { by: top }), top);
    expect(constraintViolation(profileOf("leaf"), path)).toBeUndefined();
    expect(constraintViolation(profileOf("ca", { isCA: true }), path)).toContain("path length");
  });

  it("hold a subject to a directory constraint", async () => {
    const ca = certificates(
      await issueCA("ca", { nameConstraints: { permitted: { directoryNames: ["O=Shop"] } } }),
    );
    const violation = (subject: string) =>
      constraintViolation(profileOf("", { subject: subjectFromLiteral(subject) }), ca);
    expect(violation("CN=a,O=shop")).toBeUndefined();
    expect(violation("CN=a,O=Bank")).toContain("not among those permitted");
  });

  it("refuse a wildcard that covers an excluded host", async () => {
    const ca = certificates(
      await issueCA("ca", { nameConstraints: { excluded: { dnsDomains: ["x.a.test"] } } }),
    );
    const violation = (name: string) =>
      constraintViolation(profileOf("", { names: buildNames({ dnsNames: [name] }) }), ca);
    expect(violation("*.a.test")).toContain("is excluded");
    expect(violation("*.b.a.test")).toBeUndefined();
  });
});
