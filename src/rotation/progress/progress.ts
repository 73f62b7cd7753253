import type { Certificate } from "../../api/cert-manager/certificate.js";
import type { Secret } from "../../api/kubernetes/core.js";
import { keyOf, type ObjectRef, refOf } from "../../api/object.js";
import { inParallel } from "../../concurrency/in-parallel.js";
import type { Reader } from "../../runtime/reader.js";
import { earliest } from "../../time/clock.js";
import type { Families, Member, RotatingIssuer } from "./family.js";
import type { Holders } from "./holders.js";
import {
  type Goal,
  isAboutRoots,
  isOldCaGone,
  judgeHolder,
  judgeMember,
  judgeWorkload,
  type Lag,
  type MemberState,
} from "./judge.js";
import type { Leaf } from "./leaf.js";
import { type Survey, Tally } from "./survey.js";

/** Where a `Progress` looks. */
export interface ProgressDependencies {
  readonly families: Families;
  readonly holders: Holders;
  readonly leaves: Reader<Secret, Leaf>;
}

const READS_AT_ONCE = 16;

/** How far one rotation has come. It judges all members when the goal changes, and otherwise only those that change. */
export class RotationProgress {
  /** The kinds that are not waited for, because the operator may not list them. */
  readonly forbidden = new Set<string>();

  readonly #dependencies: ProgressDependencies;
  readonly #changed = new Set<string>();
  readonly #read = new Set<string>();
  #subject: RotatingIssuer;
  #goalVersion: string | undefined;
  #tally = new Tally();
  #holderLags: readonly Lag[] = [];
  #staleAt: Date | undefined;

  constructor(dependencies: ProgressDependencies, subject: RotatingIssuer) {
    this.#dependencies = dependencies;
    this.#subject = subject;
  }

  /** When time alone may end a lag. */
  get staleAt(): Date | undefined {
    return this.#staleAt;
  }

  get hasDue(): boolean {
    return this.#tally.hasDue;
  }

  /** Notes that a Certificate, or something that it is judged by, has changed. Tells whether it is or was a member. */
  noteChange(certificate: ObjectRef): boolean {
    const key = keyOf(certificate);
    const matters = this.#tally.has(key) || this.#member(certificate) !== undefined;
    if (matters) this.#changed.add(key);
    return matters;
  }

  /** How the step stands now. `goalVersion` must change whenever `goal` does. */
  async survey(subject: RotatingIssuer, goal: Goal, goalVersion: string, now: Date): Promise<Survey> {
    const { families, holders } = this.#dependencies;
    await families.certificates.loaded();
    this.#subject = subject;
    if (goalVersion !== this.#goalVersion || (this.#staleAt && this.#staleAt <= now)) {
      this.#tally = new Tally();
      this.#staleAt = undefined;
      this.#read.add(keyOf(subject.caSecret));
      for (const { certificate } of families.membersOf(subject))
        this.#changed.add(keyOf(certificate.metadata));
    }

    // If a read fails, the next survey starts from the beginning.
    this.#goalVersion = undefined;
    const changed = [...this.#changed];
    this.#changed.clear();
    await inParallel(changed, READS_AT_ONCE, (key) => this.#judge(key, goal, now));
    this.#goalVersion = goalVersion;

    const follows = (from: "secret" | "certificate", ref: ObjectRef): boolean => this.#follows(from, ref);
    const sources = { caSecret: subject.caSecret, follows, forbidden: this.forbidden };
    const found = isAboutRoots(goal.record) ? await holders.fedBy(sources) : [];
    const soaks =
      goal.record.step === "Trust" || (goal.record.step === "Retire" && !isOldCaGone(goal.record));
    const workloads = soaks ? await holders.awaitingRestart(sources, found) : [];
    this.#holderLags = [
      ...found.flatMap((holder) => judgeHolder(goal, holder) ?? []),
      ...workloads.map((workload) => judgeWorkload(goal, workload)),
    ];
    return this.#tally.survey(found.length + workloads.length, this.#holderLags);
  }

  /** All that the last survey found to wait for. */
  awaited(): Lag[] {
    return [...this.#holderLags.filter(({ isPassedOver }) => !isPassedOver), ...this.#tally.awaited()];
  }

  /** Hands out up to `most` Certificates to re-issue. */
  takeDue(most: number): Certificate[] {
    return this.#tally.takeDue(most);
  }

  /** Lets go of all the Secrets that it has read. */
  close(): void {
    for (const key of this.#read) this.#dependencies.leaves.forget(refOf(key));
  }

  #member(certificate: ObjectRef | undefined): Member | undefined {
    return this.#dependencies.families.member(this.#subject, certificate);
  }

  #follows(from: "secret" | "certificate", ref: ObjectRef): boolean {
    const { families } = this.#dependencies;
    const { caSecret } = this.#subject;
    const fillerOf = (secret: ObjectRef) => families.fillerOf(families.secrets.get(secret));
    if (from === "secret") return keyOf(ref) === keyOf(caSecret) || this.#member(fillerOf(ref)) !== undefined;
    const own = fillerOf(caSecret);
    return (own !== undefined && keyOf(own) === keyOf(ref)) || this.#member(ref) !== undefined;
  }

  async #judge(key: string, goal: Goal, now: Date): Promise<void> {
    const member = this.#member(refOf(key));
    if (!member) return this.#tally.set(key);
    const finding = judgeMember(goal, await this.#stateOf(member), now);
    this.#tally.set(key, { certificate: member.certificate, finding });
    this.#staleAt = earliest([this.#staleAt, finding.until]);
  }

  async #stateOf(member: Member): Promise<MemberState> {
    const { families, leaves } = this.#dependencies;
    const read = (secret: ObjectRef): Promise<Leaf | undefined> => {
      this.#read.add(keyOf(secret));
      return leaves.read(secret);
    };
    const copies = [];
    for (const secret of families.copiesOf(member.secret)) copies.push({ secret, leaf: await read(secret) });
    return {
      member,
      copies,
      leaf: await read(member.secret),
      parent: member.parent && (await read(member.parent.secret)),
    };
  }
}
