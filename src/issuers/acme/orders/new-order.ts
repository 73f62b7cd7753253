import { isIP } from "node:net";
import type { NewOrder } from "../../../acme/client.js";
import type { AcmeIssuerSpec } from "../../../api/acme/issuer.js";
import type { Order, OrderSpec } from "../../../api/acme/order.js";
import { base64 } from "../../../api/kubernetes/core.js";
import { PermanentError, type SigningRequest } from "../../../issuer-sdk/index.js";
import { type ParsedRequest, parseCertificates, parseRequest, subjectFields } from "../../../pki/index.js";
import { messageOf } from "../../../runtime/log.js";
import { later, timestamp } from "../../../time/clock.js";
import { durationOf, formatDuration } from "../../../time/duration.js";

/** What to order for a request. Throws if no ACME server could issue it. */
export function orderedFor(request: SigningRequest, acme: AcmeIssuerSpec): Omit<OrderSpec, "issuerRef"> {
  const { names, subject } = readRequest(request.csr);
  const dnsNames = [...new Set(names.dnsNames.map((name) => name.toLowerCase()))];
  const ipAddresses = [...new Set(names.ipAddresses)];
  const { commonName } = subjectFields(subject);

  const fault = [
    request.isCA && "an ACME server issues no CA certificates: remove isCA",
    names.uris.length + names.emailAddresses.length + names.otherNames.length > 0 &&
      "an ACME server certifies only dnsNames and ipAddresses: remove uris, emailAddresses and otherNames",
    commonName &&
      ![...dnsNames, ...ipAddresses].includes(commonName.toLowerCase()) &&
      `an ACME server needs the commonName "${commonName}" to be among dnsNames or ipAddresses: add it there`,
    isIP(commonName ?? "") !== 0 &&
      isLetsEncrypt(acme.server) &&
      `Let's Encrypt takes no IP address as a commonName: remove the commonName "${commonName}", and keep it in ipAddresses`,
    dnsNames.length + ipAddresses.length === 0 && "an ACME server needs dnsNames or ipAddresses",
  ].find(Boolean);
  if (fault) throw new PermanentError(fault);

  return {
    request: base64(request.csr),
    commonName: commonName || undefined,
    dnsNames: dnsNames.length > 0 ? dnsNames : undefined,
    ipAddresses: ipAddresses.length > 0 ? ipAddresses : undefined,
    duration:
      acme.enableDurationFeature && namesDuration(request) ? formatDuration(request.duration) : undefined,
    profile: acme.profile || undefined,
  };
}

/** An Order as the server is asked for it. */
export function newOrderFor({ spec }: Order, now: Date): NewOrder {
  const duration = spec.duration ? durationOf(spec.duration) : undefined;
  return {
    identifiers: [
      ...(spec.dnsNames ?? []).map((value) => ({ type: "dns", value })),
      ...(spec.ipAddresses ?? []).map((value) => ({ type: "ip", value })),
    ],
    notAfter: duration ? timestamp(later(now, duration)) : undefined,
    profile: spec.profile || undefined,
    replaces: spec.replaces || undefined,
  };
}

/** The certificate request of an Order. */
export function requestOf({ spec }: Order): ParsedRequest {
  return parseRequest(Buffer.from(spec.request, "base64"), { verify: false });
}

/** Whether a chain certifies the key of an Order's request. */
export function isFor(order: Order, chain: string): boolean {
  const { spki } = requestOf(order);
  return parseCertificates(chain).some((certificate) => certificate.spki.equals(spki));
}

/** Private CAs, such as step-ca, take what Let's Encrypt refuses. */
function isLetsEncrypt(server: string): boolean {
  return new URL(server).hostname.endsWith(".letsencrypt.org");
}

function readRequest(csr: string): ParsedRequest {
  try {
    return parseRequest(csr);
  } catch (cause) {
    throw new PermanentError(messageOf(cause), { cause });
  }
}

/** The default of 90 days is not asked for: the CA's own lifetime is the better default. */
function namesDuration({ object, annotations }: SigningRequest): boolean {
  const { spec } = object as { spec?: { duration?: string; expirationSeconds?: number } };
  return Boolean(
    spec?.duration || spec?.expirationSeconds || annotations["experimental.cert-manager.io/request-duration"],
  );
}
