import { annotations } from "../../api/cert-manager/annotations.js";
import type { IssuerSpec } from "../../api/cert-manager/issuer.js";
import { secretBytes } from "../../api/kubernetes/core.js";
import type { Authority } from "../../authority/authority.js";
import {
  type IssuerContext,
  type IssuerObject,
  PendingError,
  PermanentError,
  type Signer,
  type SigningRequest,
} from "../../issuer-sdk/index.js";
import {
  encodeCertificates,
  memorySigner,
  PkiError,
  type PrivateKey,
  parsePrivateKey,
} from "../../pki/index.js";
import { signRequest } from "../sign-locally.js";

async function requesterKey(request: SigningRequest, context: IssuerContext): Promise<PrivateKey> {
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
    return parsePrivateKey(secretBytes(secret, "tls.key") ?? "");
  } catch (error) {
    if (!(error instanceof PkiError)) throw error;
    throw new PendingError(`Waiting for a usable tls.key in Secret ${namespace}/${name}: ${error.message}`);
  }
}

/** `spec.selfSigned`: each certificate is signed by its own key. */
export function selfSignedSigner(authority: Authority): Signer<IssuerObject<IssuerSpec>> {
  return {
    async check() {
      return { reason: "IsReady", message: "Signs each certificate with its own key" };
    },

    async sign(request, issuer, context) {
      const key = memorySigner(await requesterKey(request, context));
      const urls = { crlDistributionPoints: issuer.spec.selfSigned?.crlDistributionPoints };
      const pem = encodeCertificates([await signRequest(authority, request, { ca: { key }, urls }, context)]);
      return { chain: pem, ca: pem };
    },
  };
}
