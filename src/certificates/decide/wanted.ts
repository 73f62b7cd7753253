import type { Certificate } from "../../api/cert-manager/certificate.js";
import { profileOf } from "../../api/cert-manager/certificate-profile.js";
import { DEFAULT_DURATION } from "../../api/cert-manager/certificate-renewal.js";
import { maxPathLengthOf } from "../../api/policy/annotations.js";
import { type CertificateProfile, type KeySpec, keySpec, memo } from "../../pki/index.js";
import { parseDuration } from "../../time/duration.js";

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

/** What a valid Certificate asks for. */
export const wantedBy: (certificate: Certificate) => Wanted = memo(
  (certificate) => JSON.stringify([certificate.spec, maxPathLengthOf(certificate)]),
  (certificate) => ({
    profile: profileOf(certificate),
    key: keySpec(certificate.spec.privateKey ?? {}),
    duration: lifetimeAskedFor(certificate.spec.duration),
  }),
);
