import { createHash } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import type { Challenge } from "../../../api/acme/challenge.js";
import type { Order, OrderAuthorization } from "../../../api/acme/order.js";
import type { AcmeSolver } from "../../../api/acme/solver.js";
import { generatedName } from "../../../api/generated-name.js";
import { controllerReference } from "../../../api/object.js";
import type { Draft } from "../../../store/store.js";
import { FINALIZER, hasEnded, hasFailed, UNDER_WAY } from "../states.js";
import { challengeType, chooseSolver, withOverrides } from "./solver-choice.js";

/** What an Order's Challenges call for. */
export interface ChallengePlan {
  readonly create: Draft<Challenge>[];
  /** Those that were made for a solver that the issuer no longer has. They are made again once gone. */
  readonly remove: Challenge[];
  /** Whether every name is proved. */
  readonly proved: boolean;
  /** Why the order can no longer succeed. */
  readonly failure?: string;
  /** What holds it up, beyond the usual wait. */
  readonly trouble?: string;
}

/** What the plan is made from. */
export interface Proofs {
  readonly order: Order;
  readonly challenges: readonly Challenge[];
  readonly solvers: readonly AcmeSolver[];
  keyAuthorization(token: string): string;
}

/** One Challenge for each authorization that was not valid from the start. */
export function planChallenges(proofs: Proofs): ChallengePlan {
  const needed = (proofs.order.status?.authorizations ?? []).filter(
    ({ initialState }) => initialState !== "valid",
  );
  const create: Draft<Challenge>[] = [];
  const remove: Challenge[] = [];
  const failures: string[] = [];
  const troubles: string[] = [];
  let proved = 0;

  for (const authorization of needed) {
    const name = nameOf(authorization);
    const existing = proofs.challenges.find(({ spec }) => spec.authorizationURL === authorization.url);
    if (existing && hasEnded(existing)) {
      if (hasFailed(existing)) failures.push(`${name}: ${existing.status?.reason}`);
      else proved++;
      continue;
    }

    const wanted = challengeFor(authorization, proofs);
    const reason = existing?.status?.reason;
    if (!wanted) troubles.push(noSolver(authorization));
    else if (reason && reason !== UNDER_WAY) troubles.push(`${name}: ${reason}`);

    if (!existing && wanted) create.push(wanted);
    if (existing && !existing.metadata.deletionTimestamp && !isSame(existing, wanted)) remove.push(existing);
  }
  return { create, remove, proved: proved === needed.length, failure: failures[0], trouble: troubles[0] };
}

/** The names that we make contain a hash of the solver, which admission cannot change. cert-manager's names do not. */
function isSame({ metadata, spec }: Challenge, wanted: Draft<Challenge> | undefined): boolean {
  return metadata.name === wanted?.metadata.name || isDeepStrictEqual(spec.solver, wanted?.spec.solver);
}

function challengeFor(authorization: OrderAuthorization, proofs: Proofs): Draft<Challenge> | undefined {
  const { metadata, spec } = proofs.order;
  const offers = authorization.challenges ?? [];
  const need = {
    name: nameOf(authorization),
    offered: offers.map(({ type }) => type),
    labels: metadata.labels,
  };
  const solver = chooseSolver(proofs.solvers, need);
  const offer = solver && offers.find(({ type }) => type === challengeType(solver));
  if (!solver || !offer) return undefined;

  const settings = withOverrides(solver, metadata.annotations);
  const answer = proofs.keyAuthorization(offer.token);
  return {
    metadata: {
      name: generatedName(metadata.name, [authorization.url, JSON.stringify(settings)]),
      namespace: metadata.namespace,
      ownerReferences: [controllerReference(proofs.order)],
      finalizers: [FINALIZER],
    },
    spec: {
      issuerRef: spec.issuerRef,
      type: solver.dns01 ? "DNS-01" : "HTTP-01",
      dnsName: authorization.identifier ?? "",
      wildcard: authorization.wildcard ?? false,
      url: offer.url,
      authorizationURL: authorization.url,
      token: offer.token,
      key: solver.dns01 ? createHash("sha256").update(answer).digest("base64url") : answer,
      solver: settings,
    },
  };
}

function nameOf({ identifier = "", wildcard }: OrderAuthorization): string {
  return wildcard ? `*.${identifier}` : identifier;
}

function noSolver(authorization: OrderAuthorization): string {
  const usable = (authorization.challenges ?? []).flatMap(({ type }) =>
    type === "http-01" || type === "dns-01" ? [type.replace("-", "")] : [],
  );
  const fault = `None of the issuer's spec.acme.solvers is for ${nameOf(authorization)}`;
  if (usable.length === 0) return `${fault}: the server offers neither HTTP-01 nor DNS-01`;
  return `${fault}: add one with ${usable.sort().join(" or ")} whose selector matches it`;
}
