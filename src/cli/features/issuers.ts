import { CertificateRequest } from "../../api/cert-manager/certificate-request.js";
import { ClusterIssuer, Issuer, type IssuerSpec } from "../../api/cert-manager/issuer.js";
import { Secret } from "../../api/kubernetes/core.js";
import { APPROVER, addApprover } from "../../certificates/approver.js";
import { addIssuerControllers } from "../../issuer-sdk/controllers.js";
import { PermanentError } from "../../issuer-sdk/errors.js";
import type { Signer } from "../../issuer-sdk/signer.js";
import { addAcmeIssuer } from "../../issuers/acme/index.js";
import { caSigner } from "../../issuers/ca/index.js";
import { addRotationController } from "../../issuers/ca/rotation/controller.js";
import { addPodCertificateSigner } from "../../issuers/pod-certificates/index.js";
import { selfSignedSigner } from "../../issuers/self-signed/index.js";
import type { Feature } from "../feature.js";
import { type AcmeFlags, acmeFlags, acmeKinds, acmeOptions } from "./acme.js";

/** The signer of each type of issuer, by its field in the spec. */
type Signers = Partial<Record<keyof IssuerSpec, Signer<Issuer>>>;

function builtInSigners(acme: Signer<Issuer>): Signers {
  return {
    acme,
    selfSigned: selfSignedSigner,
    ca: caSigner,
    vault: onFirstUse(async () => (await import("../../issuers/vault/index.js")).vaultSigner()),
  };
}

/** A signer, without hooks, whose code costs no memory until an issuer needs it. */
function onFirstUse(load: () => Promise<Signer<Issuer>>): Signer<Issuer> {
  let loading: Promise<Signer<Issuer>> | undefined;
  const signer = (): Promise<Signer<Issuer>> => {
    loading ??= load();
    return loading;
  };
  return {
    check: async (...args) => (await signer()).check(...args),
    sign: async (...args) => (await signer()).sign(...args),
  };
}

/** One signer that hands each issuer to the signer of its type. */
function byType(signers: Signers): Signer<Issuer> {
  function signerOf({ spec }: Issuer): Signer<Issuer> {
    const found = Object.entries(signers).find(([type]) => type in spec);
    if (found) return found[1];
    const what = spec.venafi ? "spec.venafi: Certloom does not support Venafi" : "spec: the type is unknown";
    throw new PermanentError(`${what}; use one of ${Object.keys(signers).join(", ")}`, {
      reason: "Unsupported",
    });
  }

  return {
    check: (issuer, context) => signerOf(issuer).check(issuer, context),
    sign: (request, issuer, context) => signerOf(issuer).sign(request, issuer, context),
    beforeSetup(controller) {
      for (const signer of Object.values(signers)) signer.beforeSetup?.(controller);
    },
    afterSetup(controller) {
      for (const signer of Object.values(signers)) signer.afterSetup?.(controller);
    },
  };
}

/** Issuers and ClusterIssuers, the requests that they sign, and the approver. */
export const issuersFeature: Feature<AcmeFlags> = {
  kinds: [Issuer, ClusterIssuer, CertificateRequest, Secret, ...acmeKinds],
  flags: acmeFlags,

  setUp(runtime, flags, setting) {
    const { mode, clusterResourceNamespace } = setting;
    addApprover(runtime);
    addRotationController(runtime, setting);
    if (mode === "cluster" && runtime.namespace === undefined) {
      addPodCertificateSigner(runtime, clusterResourceNamespace);
    }
    addIssuerControllers(
      runtime,
      {
        ...byType(builtInSigners(addAcmeIssuer(runtime, acmeOptions(flags, setting)))),
        kinds: [Issuer, ClusterIssuer],
        fieldOwner: "certloom-issuers",
        clusterResourceNamespace,
      },
      {
        cluster: mode === "cluster",
        approvalGrace: runtime.enabled(APPROVER) ? Number.POSITIVE_INFINITY : 0,
      },
    );
  },
};
