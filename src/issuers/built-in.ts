import type { Issuer, IssuerSpec } from "../api/cert-manager/issuer.js";
import type { Authority } from "../authority/authority.js";
import { COMPROMISED_KEY } from "../authority/issue.js";
import { type IssuerContext, PermanentError, type Revocation, type Signer } from "../issuer-sdk/index.js";
import { parseRequest } from "../pki/index.js";
import type { AmbientCredentials } from "./ambient-credentials.js";
import { caSigner } from "./ca/index.js";
import { selfSignedSigner } from "./self-signed/index.js";

/** The signer of each type of issuer, by its field in the spec. */
type Signers = Partial<Record<keyof IssuerSpec, Signer<Issuer>>>;

/** The signer of Issuers and ClusterIssuers. That of ACME is given, as it has controllers of its own. */
export function builtInSigner(
  authority: Authority,
  acme: Signer<Issuer>,
  ambient: AmbientCredentials,
): Signer<Issuer> {
  return byType({
    acme: refusingCompromisedKeys(authority, acme),
    selfSigned: selfSignedSigner(authority),
    ca: caSigner(authority),
    vault: refusingCompromisedKeys(
      authority,
      onFirstUse(async () => (await import("./vault/index.js")).vaultSigner(ambient)),
    ),
  });
}

/** For a CA that is not ours. Our own refuse such a key when they sign. */
function refusingCompromisedKeys({ revocations }: Authority, signer: Signer<Issuer>): Signer<Issuer> {
  return {
    ...signer,
    async sign(request, ...rest) {
      if (await revocations.isCompromised(() => parseRequest(request.csr, { verify: false })))
        throw new PermanentError(`Cannot sign: ${COMPROMISED_KEY}`);
      return await signer.sign(request, ...rest);
    },
  };
}

async function revokeBy(signer: Signer<Issuer>, ...args: [Revocation, Issuer, IssuerContext]): Promise<void> {
  if (!signer.revoke)
    throw new PermanentError("this type of issuer cannot revoke", { reason: "Unsupported" });
  await signer.revoke(...args);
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
    revoke: async (...args) => revokeBy(await signer(), ...args),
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
    revoke: (revocation, issuer, context) => revokeBy(signerOf(issuer), revocation, issuer, context),
    beforeSetup(controller) {
      for (const signer of Object.values(signers)) signer.beforeSetup?.(controller);
    },
    afterSetup(controller) {
      for (const signer of Object.values(signers)) signer.afterSetup?.(controller);
    },
  };
}
