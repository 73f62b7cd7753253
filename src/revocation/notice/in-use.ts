import { annotations } from "../../api/cert-manager/annotations.js";
import { byOwningCertificate, type Certificate, secretOf } from "../../api/cert-manager/certificate.js";
import { CertificateRequest } from "../../api/cert-manager/certificate-request.js";
import { isTrue } from "../../api/condition.js";
import { Secret } from "../../api/kubernetes/core.js";
import { controllerOf, keyOf } from "../../api/object.js";
import { publicKeySha256 } from "../../authority/history/entry.js";
import { type ParsedCertificate, PkiError } from "../../pki/index.js";
import { revocationUrls } from "../../pki/revocation.js";
import type { Index } from "../../runtime/cache.js";
import type { Reader } from "../../runtime/reader.js";
import type { Runtime } from "../../runtime/runtime.js";
import { type Watch, watch } from "../../runtime/watch.js";
import { leafIn, signerIn } from "../held-certificate.js";
import type { StatusQuery } from "./status-client.js";

/** What a check needs of a certificate: little, unless it names somewhere to ask. */
export interface Checkable {
  readonly serial: string;
  readonly key: string;
  readonly caKey?: string;
  readonly question?: StatusQuery;
}

/** Finds the certificate that each Certificate's Secret holds. */
export class CertificatesInUse {
  /** They wake nothing, but make the controller wait for the caches. */
  readonly watches: readonly Watch[];

  readonly #secrets: Reader<Secret, Checkable | undefined>;
  readonly #requestsOf: Index<CertificateRequest>;

  constructor(runtime: Runtime) {
    const requests = runtime.cache(CertificateRequest);
    this.#secrets = runtime.reader(Secret, (secret) => checkable(secret, leafIn(secret)));
    this.#requestsOf = requests.index(byOwningCertificate);
    this.watches = [watch(this.#secrets.cache, () => []), watch(requests, () => [], { optional: true })];
  }

  async of(certificate: Certificate): Promise<Checkable | undefined> {
    return this.#fromRequest(certificate) ?? (await this.#secrets.read(secretOf(certificate)));
  }

  /**
   * A Certificate is Ready only while its Secret holds the answer to its latest request. That request is cached, so
   * reading it saves a call to the API server for each Certificate. The Secret may know a CA that the answer lacks.
   */
  #fromRequest(certificate: Certificate): Checkable | undefined {
    const { metadata, status } = certificate;
    const answer = this.#requestsOf(keyOf(metadata)).find(
      (request) =>
        controllerOf(request)?.uid === metadata.uid &&
        request.metadata.annotations?.[annotations.certificateRevision] === String(status?.revision),
    )?.status;
    if (!isTrue(certificate, "Ready") || !answer?.certificate) return undefined;

    const data = { "tls.crt": answer.certificate, "ca.crt": answer.ca ?? "" };
    const asSecret = { apiVersion: "v1", kind: Secret.kind, metadata, data };
    const first = leafIn(asSecret);
    // An issuer may answer with its chain in any order. Only the Secret is sure to have the leaf first.
    const found = first?.isCA ? undefined : checkable(asSecret, first);
    return found?.caKey ? found : undefined;
  }
}

function checkable(secret: Secret, leaf: ParsedCertificate | undefined): Checkable | undefined {
  if (!leaf) return undefined;
  const ca = signerIn(secret, leaf);
  const known = { serial: leaf.serialNumber, key: publicKeySha256(leaf), caKey: ca && publicKeySha256(ca) };
  if (!ca) return known;
  try {
    const urls = revocationUrls(leaf);
    return urls.crl.length + urls.ocsp.length > 0
      ? { ...known, question: { serial: known.serial, ca, urls } }
      : known;
  } catch (error) {
    if (error instanceof PkiError) return known;
    throw error;
  }
}
