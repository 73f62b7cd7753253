import { Challenge } from "../../api/acme/challenge.js";
import { Order } from "../../api/acme/order.js";
import type { Issuer } from "../../api/cert-manager/issuer.js";
import { Secret } from "../../api/kubernetes/core.js";
import type { Signer } from "../../issuer-sdk/index.js";
import type { Runtime } from "../../runtime/runtime.js";
import { Accounts } from "./accounts.js";
import { addChallengeController } from "./challenges/challenge-controller.js";
import { Dns01, type Dns01Options } from "./dns01/solver.js";
import { Http01, type Http01Options } from "./http01/solver.js";
import { TokenServer } from "./http01/token-server.js";
import { OrderController } from "./orders/order-controller.js";
import { Placement } from "./orders/placement.js";
import { addRenewalInformation } from "./renewal-information.js";
import { type ReadSecret, secretData } from "./secrets.js";
import { orderingSigner } from "./signer.js";

/** How the ACME issuer behaves. */
export interface AcmeOptions {
  /** Where the Secrets of ClusterIssuers are. */
  readonly clusterResourceNamespace: string;
  /** How many answers one solver may put in place or take away at once. Waiting challenges do not count. */
  readonly concurrentChanges: number;
  /** Whether to ask servers when to renew (RFC 9773). */
  readonly renewalInformation: boolean;
  readonly http01: Http01Options;
  readonly dns01: Omit<Dns01Options, "clusterResourceNamespace">;
}

/**
 * Adds the controllers of Orders, Challenges and renewal information, and the server of HTTP-01 tokens.
 * The signer that it gives is to be run by the issuer SDK, on the same runtime.
 */
export function addAcmeIssuer(runtime: Runtime, options: AcmeOptions): Signer<Issuer> {
  const { clusterResourceNamespace } = options;
  const challenges = runtime.cache(Challenge);
  const secrets = runtime.reader(Secret, secretData);
  const readSecret: ReadSecret = (ref) => secrets.read(ref);
  const accounts = new Accounts(runtime, readSecret, clusterResourceNamespace);
  const placement = new Placement(runtime.cache(Order), runtime.clock);

  const tokens = new TokenServer(challenges, options.http01, runtime.log);
  if (runtime.enabled("challenges"))
    runtime.task({ everyReplica: true, run: (signal) => tokens.run(signal) });

  const solvers = {
    "HTTP-01": new Http01(runtime, tokens, options.http01),
    "DNS-01": new Dns01(runtime, challenges, readSecret, { ...options.dns01, clusterResourceNamespace }),
  };
  new OrderController(runtime, accounts, placement);
  addChallengeController(runtime, accounts, solvers, options.concurrentChanges);
  if (options.renewalInformation) addRenewalInformation(runtime, accounts);

  return orderingSigner(runtime, accounts, placement);
}
