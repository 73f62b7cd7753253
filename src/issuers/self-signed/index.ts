import { annotations } from "../../api/cert-manager/annotations.js";
import type { IssuerSpec } from "../../api/cert-manager/issuer.js";
import type { Authority } from "../../authority/authority.js";
import { type CaKey, keyInSecret } from "../../authority/keys/ca-key.js";
import type { KeyDevices } from "../../authority/keys/devices.js";
import {
  type IssuerContext,
  type IssuerObject,
  PendingError,
  PermanentError,
  type Signer,
  type SigningRequest,
} from "../../issuer-sdk/index.js";
import { encodeCertificates, PkiError } from "../../pki/index.js";
import { signRequest } from "../sign-locally.js";

async function requesterKey(
  request: SigningRequest,
  context: IssuerContext,
  devices: KeyDevices,
): Promise<CaKey> {
  const name = request.annotations[annotations.privateKeySecretName];
  if (!name) {
    throw new PermanentError(
      `A SelfSigned issuer signs with the requester's own key: name its Secret in the annotation ${annotations.privateKeySecretName}`,
    );
  }

  // Even for a ClusterIssuer the key lies beside the request, out of other tenants' reach.
  const namespace = request.object.metadata.namespace ?? context.namespace;
  const secret = await context.secret({ namespace, name });
  if (!secret)
    throw new PendingError(`Waiting for Secret ${namespace}/${name}, which is to hold the private key`);

  try {
    return keyInSecret(secret, devices);
  } catch (error) {
    if (!(error instanceof PkiError)) throw error;
    throw new PendingError(`Waiting for a usable key in Secret ${namespace}/${name}: ${error.message}`);
  }
}

/** `spec.selfSigned`: each certificate is signed by its own key. */
export function selfSignedSigner(authority: Authority): Signer<IssuerObject<IssuerSpec>> {
  return {
    async check() {
      return { reason: "IsReady", message: "Signs each certificate with its own key" };
    },

    async sign(request, issuer, context) {
      const key = await requesterKey(request, context, authority.devices);
      const urls = { crlDistributionPoints: issuer.spec.selfSigned?.crlDistributionPoints };
      const pem = encodeCertificates([await signRequest(authority, request, { ca: { key }, urls }, context)]);
      return { chain: pem, ca: pem };
    },
  };
}
