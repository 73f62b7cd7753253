import { children, constructedTag, decode } from "../../pki/der.js";
import { isSelfSigned, type ParsedCertificate, sameName } from "../../pki/index.js";
import { ExtensionId, readExtensions } from "../../pki/profile.js";

/** OpenSSL knows a root by its names and key IDs, so one with a signature that we cannot check counts too. */
function isRoot(certificate: ParsedCertificate): boolean {
  const { subject, issuer, subjectKeyId, authorityKeyId } = certificate;
  const namesOwnKey = !subjectKeyId || !authorityKeyId || subjectKeyId.equals(authorityKeyId);
  return isSelfSigned(certificate) || (sameName(subject, issuer) && namesOwnKey);
}

/** Without basic constraints, OpenSSL lets a root sign if it is of version 1, or has that key usage. */
function maySign({ der, isCA, usages }: ParsedCertificate): boolean {
  const fields = children(children(decode(der))[0]);
  const wrapper = fields.find(({ tag }) => tag === constructedTag(3));
  if (readExtensions(wrapper && decode(wrapper.content)).has(ExtensionId.basicConstraints)) return isCA;
  return fields[0]?.tag !== constructedTag(0) || usages.includes("cert sign");
}

/** Whether a certificate is a root under which a chain may have more intermediate CAs than `depth`. */
export function allowsLongerChains(certificate: ParsedCertificate, depth: number): boolean {
  return (certificate.maxPathLength ?? Infinity) > depth && isRoot(certificate) && maySign(certificate);
}
