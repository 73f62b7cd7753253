import { CertificateRequest } from "../api/cert-manager/certificate-request.js";
import { RevocationRequest } from "../api/certloom/revocation-request.js";
import { resourceName } from "../api/kind.js";
import { Event, Secret } from "../api/kubernetes/core.js";
import { type RunOptions, runProgram } from "../runtime/open-runtime.js";
import { addIssuerControllers, requireWork } from "./controllers.js";
import type { IssuerOptions } from "./options.js";
import type { IssuerObject } from "./signer.js";

/**
 * Runs an issuer's controllers, on a cluster or beside `certloom local`, until the process is told
 * to stop or `signal` aborts.
 */
export async function runIssuer<Issuer extends IssuerObject>(
  options: IssuerOptions<Issuer> & RunOptions,
): Promise<void> {
  const firstKind = requireWork(options);
  await runProgram(
    {
      name: resourceName(firstKind),
      kinds: [
        ...options.kinds,
        CertificateRequest,
        Secret,
        Event,
        ...(options.revoke ? [RevocationRequest] : []),
      ],
      setUp: (runtime, { cluster }) => addIssuerControllers(runtime, options, { cluster }),
    },
    options,
  );
}
