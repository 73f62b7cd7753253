import assert from "node:assert/strict";
import type { CertificateRequest } from "../../api/cert-manager/certificate-request.js";
import { conditionOf } from "../../api/condition.js";
import {
  chainProblem,
  isIssuedBy,
  type KeyAlgorithm,
  keyMatches,
  listNames,
  type Names,
  type ParsedCertificate,
  parseCertificates,
  readPem,
  writePem,
} from "../../pki/index.js";
import { failedWith } from "../../store/store-error.js";
import { HOUR, later, SECOND, systemClock } from "../../time/clock.js";
import type { ConformanceOptions, Feature } from "./options.js";
import { type Asked, CaseRequester, type Wish } from "./requester.js";
import { withTarget } from "./target.js";

/** One test, for any test framework. Cases are independent, and may run at the same time. */
export interface ConformanceCase {
  readonly name: string;
  /** Rejects with what is wrong. */
  run(): Promise<void>;
}

interface Rule {
  readonly name: string;
  readonly needs?: Feature | "manualApproval";
  holds(requester: CaseRequester): Promise<unknown>;
}

/** The CA's clock may be a little ahead of ours. */
const CLOCK_SKEW = 5 * SECOND;

const pemOf = (data: string): Buffer => Buffer.from(data, "base64");

/** Checks all that holds for every certificate, and gives the leaf. */
function soundCertificate(request: CertificateRequest, { key, names }: Asked): ParsedCertificate {
  const ready = conditionOf(request, "Ready");
  assert(ready?.status === "True", `the request was not signed: ${ready?.message}`);

  const { certificate = "", ca } = request.status ?? {};
  const chain = parseCertificates(pemOf(certificate));
  const [leaf] = chain;
  assert(keyMatches(key, leaf), "the first certificate of the chain is not for the request's key");
  const problem = chainProblem(chain, later(systemClock.now(), CLOCK_SKEW));
  assert(!problem, `clients would refuse the chain: ${problem}`);

  const top = chain.at(-1) ?? leaf;
  const vouches = (root: ParsedCertificate): boolean => root.der.equals(top.der) || isIssuedBy(top, root);
  assert(!ca || parseCertificates(pemOf(ca)).some(vouches), "the chain does not lead to the CA returned");

  const missing = listNames(names).filter((name) => !listNames(leaf.names).includes(name));
  assert(missing.length === 0, `the certificate lacks ${missing.join(", ")}`);
  const isCA = request.spec.isCA ?? false;
  assert(leaf.isCA === isCA, `the certificate has CA:${leaf.isCA}, but the request has isCA: ${isCA}`);
  return leaf;
}

async function issue(requester: CaseRequester, wish?: Wish): Promise<ParsedCertificate> {
  const asked = await requester.ask(wish);
  await requester.decide(asked, "Approved");
  return soundCertificate(await requester.outcome(asked), asked);
}

async function refuse(requester: CaseRequester, wish: Wish, decision: "Approved" | "Denied"): Promise<void> {
  const asked = await requester.ask(wish).catch((error: unknown) => {
    // `certloom local` turns a damaged request away before any issuer sees it.
    if (!wish.spoil || !failedWith(error, "Invalid")) throw error;
  });
  if (!asked) return;
  await requester.decide(asked, decision);
  const request = await requester.outcome(asked);
  assert(!request.status?.certificate, "the request was signed");
  assert.equal(conditionOf(request, "Ready")?.reason, decision === "Denied" ? "Denied" : "Failed");
  assert(request.status?.failureTime, "the request has no failureTime");
}

/** A request ends with its signature. */
function withWrongSignature(csr: string): string {
  const der = Buffer.concat(readPem(csr).map((block) => block.der));
  der.writeUInt8(der.readUInt8(der.length - 1) ^ 1, der.length - 1);
  return writePem("CERTIFICATE REQUEST", der);
}

const keyRule = (needs: Feature, algorithm: KeyAlgorithm): Rule => ({
  name: `signs for an ${algorithm} key`,
  needs,
  holds: (requester) => issue(requester, { algorithm }),
});

const nameRule = (
  what: string,
  needs: Feature | undefined,
  names: (host: string) => Partial<Names>,
): Rule => ({
  name: `signs for ${what}`,
  needs,
  holds: (requester) => issue(requester, { names: names(requester.hostname()) }),
});

const rules: readonly Rule[] = [
  keyRule("rsa", "RSA"),
  keyRule("ecdsa", "ECDSA"),
  keyRule("ed25519", "Ed25519"),
  nameRule("several DNS names", undefined, (host) => ({ dnsNames: [host, `other-${host}`] })),
  nameRule("a wildcard", "wildcards", (host) => ({ dnsNames: [`*.${host}`] })),
  nameRule("IP addresses", "ipAddresses", () => ({ ipAddresses: ["192.0.2.1", "2001:db8::1"] })),
  nameRule("a URI", "uris", (host) => ({ uris: [`spiffe://${host}/app`] })),
  nameRule("an email address", "emailAddresses", (host) => ({ emailAddresses: [`admin@${host}`] })),
  {
    name: "keeps the common name",
    needs: "commonName",
    async holds(requester) {
      const commonName = requester.hostname();
      const leaf = await issue(requester, { commonName, names: { dnsNames: [commonName] } });
      assert.equal(leaf.commonName, commonName);
    },
  },
  {
    name: "gives the lifetime that was asked for",
    needs: "duration",
    async holds(requester) {
      const { notAfter } = await issue(requester, { spec: { duration: "48h" } });
      const hours = Math.round((notAfter.getTime() - systemClock.now().getTime()) / HOUR);
      assert(hours === 48, `the certificate lasts ${hours}h, not 48h`);
    },
  },
  {
    name: "gives the usages that were asked for",
    needs: "usages",
    async holds(requester) {
      const { usages } = await issue(requester, { spec: { usages: ["digital signature", "client auth"] } });
      const isRight = usages.includes("client auth") && !usages.includes("server auth");
      assert(isRight, `client auth alone was asked for, but the usages are: ${usages.join(", ")}`);
    },
  },
  {
    name: "signs a CA certificate",
    needs: "isCA",
    holds: (requester) => issue(requester, { commonName: "Conformance CA", spec: { isCA: true } }),
  },
  {
    name: "signs requests that come together, each with a serial number of its own",
    async holds(requester) {
      const leaves = await Promise.all(Array.from({ length: 5 }, () => issue(requester)));
      const serials = new Set(leaves.map(({ serialNumber }) => serialNumber));
      assert(serials.size === leaves.length, "two certificates have the same serial number");
    },
  },
  {
    name: "fails a request that is not PKCS#10",
    holds: (requester) => refuse(requester, { spoil: () => "not a request" }, "Approved"),
  },
  {
    name: "fails a request that its own key did not sign",
    holds: (requester) => refuse(requester, { spoil: withWrongSignature }, "Approved"),
  },
  {
    name: "never signs a denied request",
    needs: "manualApproval",
    holds: (requester) => refuse(requester, {}, "Denied"),
  },
  {
    name: "signs a request only once it is approved",
    needs: "manualApproval",
    async holds(requester) {
      const waiting = await requester.ask();
      // Once a later request is signed, the issuer has seen this one.
      await issue(requester);
      assert(!(await requester.read(waiting)).status?.certificate, "it was signed without approval");
      await requester.decide(waiting, "Approved");
      soundCertificate(await requester.outcome(waiting), waiting);
    },
  },
];

/** The tests that an issuer must pass. Hand each to your test framework: `test(name, run)`. */
export function conformanceCases(options: ConformanceOptions): ConformanceCase[] {
  const leftOut: Rule["needs"][] = [...(options.unsupported ?? [])];
  if (options.autoApproved) leftOut.push("manualApproval");

  return rules
    .filter(({ needs }) => !leftOut.includes(needs))
    .map(({ name, holds }) => ({
      name,
      run: () =>
        withTarget(options, async (store) => {
          const requester = new CaseRequester(store, options);
          try {
            await holds(requester);
          } finally {
            await requester.cleanUp();
          }
        }),
    }));
}
