import { beforeAll, describe, expect, it } from "vitest";
import { encodeCertificates, encodePrivateKey } from "../../src/pki/index.js";
import {
  type Cluster,
  certloom,
  describeCertificate,
  eventually,
  type KeyPair,
  type Manifest,
  makeCA,
  makeCertificate,
  openssl,
  startCluster,
  startOperator,
  verifyChain,
} from "../harness/index.js";
import { DAY, type Holder, issueCA } from "../pki/issue.js";

const apiVersion = "cert-manager.io/v1";
const keyAnnotation = "cert-manager.io/private-key-secret-name";

let cluster: Cluster;
let requester: KeyPair;
let root: KeyPair;

beforeAll(async () => {
  [cluster, requester, root] = await Promise.all([startCluster(), makeCertificate(), makeCA({ key: "rsa" })]);
  await startOperator(cluster);
});

const fromBase64 = (text: string) => Buffer.from(text, "base64").toString();
const pair = ({ cert, key }: { cert: string; key: string }) => ({ "tls.crt": cert, "tls.key": key });
const pairOf = ({ certificate, key }: Holder) =>
  pair({ cert: encodeCertificates([certificate]), key: encodePrivateKey(key) });
const secret = (stringData: object) => ({
  apiVersion: "v1",
  kind: "Secret",
  metadata: { name: "pair" },
  stringData,
});
const issuer = (spec: object) => ({ apiVersion, kind: "Issuer", metadata: { name: "issuer" }, spec });
const caIssuer = issuer({ ca: { secretName: "pair" } });

async function request(dnsName: string, spec: object = {}, annotations: object = {}): Promise<Manifest> {
  const extensions = ["-addext", `subjectAltName=DNS:${dnsName}`, "-addext", "basicConstraints=CA:TRUE"];
  const csr = await openssl(["req", "-new", "-key", requester.keyFile, "-subj", "/CN=leaf", ...extensions]);
  return {
    apiVersion,
    kind: "CertificateRequest",
    metadata: { name: dnsName, annotations },
    spec: { request: Buffer.from(csr).toString("base64"), issuerRef: { name: "issuer" }, ...spec },
  };
}

/** A new namespace that holds these objects. */
async function scene(...objects: Manifest[]) {
  const namespace = await cluster.namespace();
  await cluster.apply(objects, namespace);
  return {
    namespace,
    apply: (object: Manifest) => cluster.apply(object, namespace),
    /** Waits until the object's Ready condition has this reason and these words, and gives its status. */
    reaches: (object: Manifest, reason: string, words = "") =>
      eventually(async () => {
        const { status } = await cluster.send("GET", await cluster.pathOf(object, namespace));
        const ready = status?.conditions?.find(({ type }: Manifest) => type === "Ready");
        expect(ready?.reason).toBe(reason);
        expect(ready.message ?? "").toContain(words);
        return status;
      }),
  };
}

describe.concurrent("the CA issuer", () => {
  it("signs with an intermediate, and gives the chain, the root and its URLs", async () => {
    const middle = await makeCA({ subject: "/CN=Middle", issuer: root, key: "rsa" });
    const ca = {
      secretName: "pair",
      crlDistributionPoints: ["http://pki.test/crl"],
      ocspServers: ["http://pki.test/ocsp"],
      issuingCertificateURLs: ["http://pki.test/ca.der"],
    };
    const asked = await request("a.test", { usages: ["server auth"], duration: "48h" });
    const saved = { "tls.crt": (root.cert + middle.cert).replaceAll("\n", " \r\n"), "tls.key": middle.key };
    const { reaches } = await scene(secret(saved), issuer({ ca }), asked);

    await reaches(caIssuer, "KeyPairVerified");
    const status = await reaches(asked, "Issued");
    const chain = fromBase64(status.certificate);
    expect(fromBase64(status.ca)).toBe(root.cert);
    expect(chain.endsWith(middle.cert)).toBe(true);
    expect(await verifyChain(chain, root.cert, "-verify_hostname", "a.test")).toBe("OK");

    const text = await describeCertificate(chain);
    expect(text).toContain("sha256WithRSAEncryption");
    expect(text).toContain("TLS Web Server Authentication");
    expect(text, "the CSR's own wish to be a CA counts for nothing").toContain("CA:FALSE");
    expect(text).toMatch(/OCSP - URI:http:\/\/pki.test\/ocsp\s+CA Issuers - URI:http:\/\/pki.test\/ca.der/);
    expect(text).toMatch(/Full Name:\s+URI:http:\/\/pki.test\/crl/);
    const [from = 0, to = 0] = [...text.matchAll(/Not (?:Before|After) ?: (.*)/g)].map(([, date = ""]) =>
      Date.parse(date),
    );
    expect(to - from).toBe(2 * DAY);
  });

  it("follows a Secret that comes late and is then replaced", async () => {
    const [first, second] = [await request("first.test"), await request("second.test")];
    const { reaches, apply } = await scene(caIssuer, first);
    await reaches(caIssuer, "ErrGetKeyPair", "does not exist");

    await apply(secret(pair(root)));
    expect(fromBase64((await reaches(first, "Issued")).ca)).toBe(root.cert);

    const next = await makeCA();
    await apply(secret({ "tls.crt": next.cert, "tls.key": root.key }));
    await reaches(caIssuer, "ErrInvalidKeyPair", "tls.key is not the key of");
    await apply(secret(pair(next)));
    await apply(second);
    expect(fromBase64((await reaches(second, "Issued")).ca)).toBe(next.cert);
  });

  const encryptedKey = () => openssl(["pkey", "-aes256", "-passout", "pass:secret"], root.key);
  it.each([
    ["expired at", "ErrInvalidKeyPair", async () => pairOf(await issueCA("old", { expiresIn: -DAY }))],
    ["is not a CA", "ErrInvalidKeyPair", async () => pair(requester)],
    [
      "tls.key: the private key is encrypted",
      "ErrGetKeyPair",
      async () => pair({ ...root, key: await encryptedKey() }),
    ],
    ["tls.key is missing", "ErrGetKeyPair", async () => ({ "tls.crt": root.cert })],
    ["ca.crt: no certificate found", "ErrGetKeyPair", async () => ({ ...pair(root), "ca.crt": "nonsense" })],
  ])("is not Ready, and signs nothing, when it must say %j", async (words, reason, data) => {
    const asked = await request("a.test");
    const { reaches } = await scene(secret(await data()), caIssuer, asked);
    await reaches(caIssuer, reason, words);
    expect((await reaches(asked, "Pending")).certificate).toBeUndefined();
  });

  it("notices by itself that its CA has expired", async () => {
    const { reaches } = await scene(secret(pairOf(await issueCA("brief", { expiresIn: 4000 }))), caIssuer);
    await reaches(caIssuer, "ErrInvalidKeyPair", "expired at");
  });

  it("keeps to the name constraints of a root in ca.crt, and to its own path length", async () => {
    const top = await issueCA("top", { nameConstraints: { permitted: { dnsDomains: ["a.test"] } } });
    const data = {
      ...pairOf(await issueCA("last", { by: top, maxPathLength: 0 })),
      "ca.crt": pairOf(top)["tls.crt"],
    };
    const inside = await request("x.a.test");
    const outside = await request("b.test");
    const subordinate = await request("a.test", { isCA: true });
    const { reaches } = await scene(secret(data), caIssuer, inside, outside, subordinate);

    await reaches(inside, "Issued");
    expect(
      (await reaches(outside, "Failed", '"b.test" is not among those permitted')).certificate,
    ).toBeUndefined();
    await reaches(subordinate, "Failed", "path length");
  });
});

describe.concurrent("the SelfSigned issuer", () => {
  it("waits for the requester's key, in the request's namespace even as a ClusterIssuer", async () => {
    const spec = { selfSigned: { crlDistributionPoints: ["http://pki.test/crl"] } };
    const clusterIssuer = { ...issuer(spec), kind: "ClusterIssuer" };
    const issuerRef = { name: "issuer", kind: "ClusterIssuer" };
    const asked = await request("a.test", { issuerRef, isCA: true }, { [keyAnnotation]: "pair" });
    const { reaches, apply, namespace } = await scene(clusterIssuer, asked);
    await reaches(clusterIssuer, "IsReady");
    await reaches(asked, "Pending", `Waiting for Secret ${namespace}/pair`);

    await apply(secret({ "tls.key": requester.key }));
    const { certificate, ca } = await reaches(asked, "Issued");
    expect(ca).toBe(certificate);
    expect(await verifyChain(fromBase64(certificate), fromBase64(ca), "-check_ss_sig")).toBe("OK");
    expect(await describeCertificate(fromBase64(certificate))).toMatch(
      /CA:TRUE.*URI:http:\/\/pki.test\/crl/s,
    );
  });

  it("fails a request that names no key, or another's", async () => {
    const unnamed = await request("a.test");
    const mismatched = await request("b.test", {}, { [keyAnnotation]: "pair" });
    const { reaches } = await scene(secret(pair(root)), issuer({ selfSigned: {} }), unnamed, mismatched);
    await reaches(unnamed, "Failed", keyAnnotation);
    await reaches(mismatched, "Failed", "the private key does not match the request");
  });
});

it("certloom inspect reads a CA's Secret on the cluster", async () => {
  const { namespace } = await scene(secret(pair(root)));
  const { status, stdout } = await certloom([
    "inspect",
    "secret",
    "pair",
    "-n",
    namespace,
    "--kubeconfig",
    cluster.kubeconfig,
  ]);
  expect(status).toBe(0);
  expect(stdout).toContain('The private key (RSA 2048) matches "CN=Test CA".');
});
