import type { Certificate } from "../../../api/cert-manager/certificate.js";
import type { RotationRecord } from "../../../api/certloom/rotation-record.js";
import { anchorOf } from "../../../api/certloom/rotation-trust.js";
import { SERVED, servedState } from "../../../api/certloom/served.js";
import { conditionOf } from "../../../api/condition.js";
import { keyOf, type ObjectRef } from "../../../api/object.js";
import { later, SECOND } from "../../../time/clock.js";
import type { Standing } from "./advance.js";
import type { Member } from "./family.js";
import type { Holder } from "./holder.js";
import type { Leaf } from "./leaves.js";

/** All that depends on a CA. */
export interface Dependents {
  readonly members: readonly Member[];
  /** The copies of the members' Secrets. */
  readonly copies: readonly ObjectRef[];
  /** What the Secrets of both hold, by key. */
  readonly leaves: ReadonlyMap<string, Leaf>;
  readonly holders: readonly Holder[];
  /** The fingerprints that none of them should hold any more. */
  readonly retired: readonly string[];
}

/** How a step stands. */
export interface Survey extends Standing {
  readonly total: number;
  /** What is not done yet, in words. */
  readonly waitingFor: readonly string[];
  /** The Certificates to re-issue next. */
  readonly due: readonly Certificate[];
}

/** Judges a step by what it waits for. */
export function survey(record: RotationRecord, dependents: Dependents, now: Date): Survey {
  const { step, next } = record;
  const live = withoutExpired(dependents, now);
  if (step === "Reissue" || step === "Retire") return surveyLeaves(record, live);

  const holders = allHolders(live);
  const isBehind = ({ by, roots }: Holder): boolean =>
    next
      ? !roots.has((by === "anchor" ? anchorOf(next) : next[0]).fingerprint)
      : dependents.retired.some((fingerprint) => roots.has(fingerprint));
  const waitingFor = holders.filter(isBehind).map(({ name }) => name);
  return {
    total: holders.length,
    waitingFor,
    isWaiting: waitingFor.length > 0,
    hasOldLeaves: false,
    due: [],
  };
}

/** A certificate that has expired works no better for being waited for. */
function withoutExpired(dependents: Dependents, now: Date): Dependents {
  const isLive = (secret: ObjectRef): boolean => {
    const chain = dependents.leaves.get(keyOf(secret))?.chain;
    return !chain || chain[0].notAfter > now;
  };
  return {
    ...dependents,
    members: dependents.members.filter(({ secret }) => isLive(secret)),
    copies: dependents.copies.filter(isLive),
  };
}

function allHolders({ members, copies, leaves, holders }: Dependents): Holder[] {
  const secrets = [
    ...members.map(({ secret, certificate }) => ({ secret, why: troubleOf(certificate) })),
    ...copies.map((secret) => ({ secret, why: "" })),
  ];
  const own = secrets.flatMap(({ secret, why }): Holder[] => {
    const roots = leaves.get(keyOf(secret))?.roots;
    return roots ? [{ name: `Secret ${keyOf(secret)}${why}`, by: "anchor", roots }] : [];
  });
  return [...holders, ...own];
}

function troubleOf(certificate: Certificate): string {
  const [ready, issuing] = ["Ready", "Issuing"].map((type) => conditionOf(certificate, type));
  const trouble = ready?.status === "False" ? ready : issuing;
  return trouble?.message ? ` (${trouble.message})` : "";
}

function surveyLeaves(record: RotationRecord, { members, copies, leaves }: Dependents): Survey {
  const isOld = (secret: ObjectRef): boolean => {
    const leaf = leaves.get(keyOf(secret));
    return leaf?.chain !== undefined && !leaf.comesFrom(record.active);
  };
  const old = members.filter(({ secret }) => isOld(secret));

  const waitingFor = old.map(
    ({ certificate }) => `Certificate ${keyOf(certificate.metadata)}${troubleOf(certificate)}`,
  );
  if (record.step === "Retire") {
    waitingFor.push(
      ...copies.filter(isOld).map((copy) => `the copy ${keyOf(copy)}`),
      ...members.flatMap((member) => notYetServed(member, leaves, record.soakingSince)),
    );
  }

  const ready = old
    .filter(({ isOurs, signedWith }) => isOurs && !(signedWith && isOld(signedWith)))
    .map(({ certificate }) => certificate)
    .filter((certificate) => !conditionOf(certificate, "Issuing"));
  const intermediates = ready.filter(({ spec }) => spec.isCA);
  return {
    total: members.length + (record.step === "Retire" ? copies.length : 0),
    waitingFor,
    isWaiting: waitingFor.length > 0,
    hasOldLeaves: old.length > 0,
    due: intermediates.length > 0 ? intermediates : ready,
  };
}

function notYetServed(
  { certificate, secret }: Member,
  leaves: Dependents["leaves"],
  soakingSince: Date | undefined,
): string[] {
  const leaf = leaves.get(keyOf(secret))?.chain?.[0];
  // After a renewal during the soak, what a server still presents is from the new CA too.
  if (!leaf || (soakingSince && later(leaf.notBefore, -SECOND) > soakingSince)) return [];

  const servers = `the servers of Certificate ${keyOf(certificate.metadata)}`;
  const state = servedState(certificate, leaf.serialNumber);
  if (state === "stale") return [`${servers} (${conditionOf(certificate, SERVED)?.message})`];
  return state === "unchecked" ? [`a check of ${servers}`] : [];
}
