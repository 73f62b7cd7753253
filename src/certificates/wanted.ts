import type { CertificateSpec } from "../api/cert-manager/certificate.js";
import { DEFAULT_DURATION } from "../api/cert-manager/certificate-renewal.js";
import {
  buildNames,
  type CertificateProfile,
  effectiveUsages,
  type KeySpec,
  keySpec,
  memo,
  subjectFromFields,
  subjectFromLiteral,
} from "../pki/index.js";
import { parseDuration } from "../time/duration.js";

/** The parts of a spec that end up in the certificate, defaults filled in. */
export interface Wanted {
  readonly profile: CertificateProfile;
  readonly key: KeySpec;
  /** In milliseconds. */
  readonly duration: number;
}

const DEFAULT_LIFETIME = parseDuration(DEFAULT_DURATION);

/** The lifetime that a `duration` field asks for. */
export function lifetimeAskedFor(duration: string | undefined): number {
  return duration ? parseDuration(duration) : DEFAULT_LIFETIME;
}

/** What a valid spec asks for. */
export const wantedBy: (spec: CertificateSpec) => Wanted = memo(JSON.stringify, readSpec);

function readSpec(spec: CertificateSpec): Wanted {
  const { literalSubject, subject, commonName, isCA = false, nameConstraints, signatureAlgorithm } = spec;
  return {
    profile: {
      subject: literalSubject
        ? subjectFromLiteral(literalSubject)
        : subjectFromFields({ ...subject, commonName }),
      names: buildNames(spec),
      usages: effectiveUsages(spec.usages, isCA),
      isCA,
      nameConstraints,
      signatureAlgorithm,
    },
    key: keySpec(spec.privateKey ?? {}),
    duration: lifetimeAskedFor(spec.duration),
  };
}
