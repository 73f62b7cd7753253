import {
  buildNames,
  type CertificateProfile,
  effectiveUsages,
  subjectFromFields,
  subjectFromLiteral,
} from "../../pki/index.js";
import { maxPathLengthOf } from "../policy/annotations.js";
import type { Certificate } from "./certificate.js";

/** What a valid Certificate asks its certificate to say, defaults filled in. */
export function profileOf(certificate: Certificate): CertificateProfile {
  const { spec } = certificate;
  const { literalSubject, subject, commonName, isCA = false, nameConstraints, signatureAlgorithm } = spec;
  return {
    subject: literalSubject
      ? subjectFromLiteral(literalSubject)
      : subjectFromFields({ ...subject, commonName }),
    names: buildNames(spec),
    usages: effectiveUsages(spec.usages, isCA),
    isCA,
    maxPathLength: isCA ? maxPathLengthOf(certificate) : undefined,
    nameConstraints,
    signatureAlgorithm,
  };
}
