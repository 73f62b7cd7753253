import type { CaRevokedReason } from "../../api/certloom/crl.js";
import { publicKeySha256 } from "../../authority/history/entry.js";
import type { Revocations } from "../../authority/revocation/index.js";
import { type Certificates, certificateLabel } from "../../pki/index.js";

/** What an issuer's `CARevoked` says. */
export interface RevokedCa {
  readonly reason: CaRevokedReason;
  readonly message: string;
}

/** The lowest CA of a path that its parent has revoked, or whose key is compromised. */
export function revokedCaIn(path: Certificates, revocations: Revocations): RevokedCa | undefined {
  for (const [index, ca] of path.entries()) {
    if (revocations.isCompromised(publicKeySha256(ca))) {
      const message = `The key of the CA ${certificateLabel(ca)} was revoked as compromised`;
      return { reason: "KeyCompromised", message };
    }
    const parent = path[index + 1];
    const entry = parent && revocations.find(publicKeySha256(parent), ca.serialNumber);
    if (entry) {
      const message = `The CA ${certificateLabel(ca)} was revoked, with the reason ${entry.reason}`;
      return { reason: "Revoked", message };
    }
  }
  return undefined;
}
