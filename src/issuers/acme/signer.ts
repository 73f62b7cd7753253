import { AcmeError } from "../../acme/acme-error.js";
import { Order } from "../../api/acme/order.js";
import { annotations } from "../../api/cert-manager/annotations.js";
import { Certificate } from "../../api/cert-manager/certificate.js";
import type { Issuer } from "../../api/cert-manager/issuer.js";
import { type IssuerRef, sameIssuer } from "../../api/cert-manager/issuer-ref.js";
import { generatedName } from "../../api/generated-name.js";
import { controllerOf, controllerReference, type ObjectRef } from "../../api/object.js";
import {
  type IssuerContext,
  PendingError,
  PermanentError,
  RetryableError,
  type Signer,
  type SigningRequest,
} from "../../issuer-sdk/index.js";
import { parseCertificates } from "../../pki/index.js";
import type { Runtime } from "../../runtime/runtime.js";
import { failedWith } from "../../store/store-error.js";
import { HOUR, SECOND } from "../../time/clock.js";
import type { Accounts } from "./accounts.js";
import { issuedCertificate } from "./issued-certificate.js";
import { orderedFor } from "./orders/new-order.js";
import type { Placement } from "./orders/placement.js";
import { quietPeriod } from "./quiet-period.js";
import { checkAccount } from "./registration.js";
import { hasFailed, namespaceIfOpen, ownerUids } from "./states.js";

/** An Order that is done within this time, with no trouble, is not announced on its request. */
const QUIET_PERIOD = 10 * SECOND;

/** The issuer as the SDK sees it: `sign` makes one Order for a request, and reports on it. */
export function orderingSigner(runtime: Runtime, accounts: Accounts, placement: Placement): Signer<Issuer> {
  const ordersOf = runtime.cache(Order).index(ownerUids);
  const openOrdersIn = runtime.cache(Order).counter(namespaceIfOpen);

  async function createOrder(
    request: SigningRequest,
    issuer: Issuer,
    context: IssuerContext,
  ): Promise<Order> {
    const { acme } = issuer.spec;
    if (!acme) throw new PermanentError("the issuer has no spec.acme");
    const { name, namespace = context.namespace, uid = "", labels } = request.object.metadata;
    const issuerRef = { name: issuer.metadata.name, kind: issuer.kind };
    const spec = {
      ...orderedFor(request, acme),
      issuerRef,
      replaces: await replaced(request, issuerRef, context),
    };

    // The name of a CertificateSigningRequest may hold anything.
    const ref = {
      name: generatedName(
        name
          .toLowerCase()
          .replace(/[^a-z0-9]+/g, "-")
          .replace(/^-/, "x"),
        [uid],
      ),
      namespace,
    };
    const owned = {
      labels,
      annotations: { ...request.annotations },
      ownerReferences: [controllerReference(request.object)],
    };
    placement.expect(ref);
    try {
      return await context.store.create(Order, { metadata: { ...ref, ...owned }, spec });
    } catch (error) {
      if (!failedWith(error, "AlreadyExists")) throw error;
      throw new PendingError(`Waiting for the Order ${ref.name}`);
    }
  }

  /** The certificate that a request renews, if the server would like to know (RFC 9773 §5). */
  async function replaced(request: SigningRequest, issuerRef: IssuerRef, context: IssuerContext) {
    const { namespace } = request.object.metadata;
    const name = request.annotations[annotations.certificateName];
    const certificate = name && namespace ? runtime.cache(Certificate).get({ namespace, name }) : undefined;
    if (!certificate?.status?.notAfter) return undefined;

    const issued = await context.secret({ namespace, name: certificate.spec.secretName }, issuedCertificate);
    return issued && sameIssuer(issued.issuerRef, issuerRef) ? issued.id : undefined;
  }

  return {
    check: (issuer, context) => checkAccount(accounts, issuer, context),

    async sign(request, issuer, context) {
      const [existing] = ordersOf(request.object.metadata.uid ?? "");
      const order = existing ?? (await createOrder(request, issuer, context));
      const { state, reason, certificate } = order.status ?? {};
      const { name } = order.metadata;

      if (state === "valid" && certificate) return { chain: Buffer.from(certificate, "base64").toString() };
      if (hasFailed(order)) throw new PermanentError(`the Order ${name} is ${state}: ${reason}`);

      // The API server's clock may be ahead of ours.
      const age = Math.abs(
        runtime.clock.now().getTime() - Date.parse(order.metadata.creationTimestamp ?? ""),
      );
      const period = quietPeriod(QUIET_PERIOD, openOrdersIn(order.metadata.namespace ?? ""));
      const quiet = !reason && age < period;
      throw new PendingError(`Waiting for the Order ${name}${reason ? `: ${reason}` : ""}`, {
        quiet,
        retryAfter: quiet ? period - age : HOUR,
      });
    },

    async revoke({ certificate, reasonCode }, { apiVersion, kind, metadata }, { clock }) {
      const user = { apiVersion, kind, metadata, spec: { issuerRef: { kind, name: metadata.name } } };
      try {
        const { client } = await accounts.of(user);
        await client.revoke(parseCertificates(certificate)[0].der, reasonCode);
      } catch (error) {
        if (!(error instanceof AcmeError)) throw error;
        if (error.isFinal) throw new PermanentError(error.message);
        const retryAfter = error.retryAt && Math.max(SECOND, error.retryAt.getTime() - clock.now().getTime());
        throw new RetryableError(error.message, { retryAfter });
      }
    },

    beforeSetup({ kind, watch }) {
      if (!kind.kind.endsWith("Request")) return;
      watch(Order, (order): ObjectRef[] => {
        const owner = controllerOf(order);
        const namespace = kind.namespaced ? order.metadata.namespace : undefined;
        return owner?.kind === kind.kind ? [{ name: owner.name, namespace }] : [];
      });
    },

    afterSetup({ kind, wake }) {
      accounts.checkers.set(kind.kind, wake);
    },
  };
}
