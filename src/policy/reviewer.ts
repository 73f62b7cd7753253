import { isDeepStrictEqual } from "node:util";
import { CertificateRequest } from "../api/cert-manager/certificate-request.js";
import { Namespace } from "../api/kubernetes/core.js";
import type { ObjectRef } from "../api/object.js";
import { decisionOn, POLICY_REASON, policyWaitOf } from "../api/policy/approval.js";
import { CertificateRequestPolicy } from "../api/policy/certificate-request-policy.js";
import type { Authority } from "../authority/authority.js";
import type { Cache, Index } from "../runtime/cache.js";
import type { Outcome } from "../runtime/controller.js";
import type { Runtime } from "../runtime/runtime.js";
import type { Watch } from "../runtime/watch.js";
import { failedWith } from "../store/store-error.js";
import { later, SECOND } from "../time/clock.js";
import type { PolicyVerdict } from "./decide.js";
import { type ApprovalPolicy, loadPolicy } from "./policy.js";
import { RecentAnswers } from "./recent-answers.js";
import type { PolicyRequest } from "./request.js";
import { decideWithRights, type MayUse, RIGHTS_LIFETIME, rightsOnCluster } from "./rights.js";

/** How policies are applied. */
export interface PolicyOptions {
  /** Whether there are users, and so the RBAC verb `use`. A folder has none. */
  readonly checkRights: boolean;
  /** Requests wait even when there is no policy at all. */
  readonly requirePolicy: boolean;
  /** Everything is approved, and what would not be is reported. */
  readonly reportOnly: boolean;
  /** Whether a key was revoked as compromised. No policy can allow such a key. */
  readonly isCompromised: Authority["revocations"]["isCompromised"];
  /** In a folder: why a policy that is written there is not in the store, if one is not. */
  readonly unloadedPolicy?: () => string | undefined;
}

/** What policies say of a request at present. */
export interface Ruling {
  /** `open`: there is no policy. `loading`: it is too early to say. */
  readonly verdict: PolicyVerdict | { readonly kind: "open" | "loading" };
  /** When to look again, if the verdict may change without a watch reporting it. */
  readonly recheck?: Outcome;
}

const LOADING_POLL = SECOND / 5;

/** After the store confirms that there is no policy, the empty cache is trusted for this long. */
const ABSENCE_LIFETIME = SECOND;

/** Gathers what a decision needs: the policies, the namespace's labels and the requester's rights. */
export class Reviewer {
  readonly policies: Cache<CertificateRequestPolicy>;

  readonly #runtime: Runtime;
  readonly #options: PolicyOptions;
  readonly #namespaces: Cache<Namespace>;
  readonly #touchedByPolicy: Index<CertificateRequest>;
  readonly #mayUse: MayUse;
  readonly #absence: RecentAnswers<boolean>;
  readonly #loaded = new WeakMap<CertificateRequestPolicy, Promise<ApprovalPolicy>>();
  #all: Promise<ApprovalPolicy[]> | undefined;
  #count = 0;
  #hasSeenPolicy = false;

  constructor(runtime: Runtime, options: PolicyOptions) {
    const { store, clock, namespace } = runtime;
    this.#runtime = runtime;
    this.#options = options;
    this.policies = runtime.cache(CertificateRequestPolicy, { mayBeForbidden: true });
    this.#touchedByPolicy = runtime
      .cache(CertificateRequest)
      .index((request) =>
        decisionOn(request)?.reason === POLICY_REASON || policyWaitOf(request) ? [""] : [],
      );
    this.#namespaces = runtime.cache(Namespace, {
      metadataOnly: true,
      ...(namespace && { fields: { "metadata.name": namespace } }),
    });
    this.#mayUse = options.checkRights ? rightsOnCluster(store, clock) : async () => true;
    this.#absence = new RecentAnswers(clock, ABSENCE_LIFETIME);
    this.policies.subscribe((before, after) => {
      this.#all = undefined;
      this.#hasSeenPolicy = true;
      this.#count += Number(Boolean(after)) - Number(Boolean(before));
    });
  }

  /** Whether any policy is known to exist. */
  get hasPolicies(): boolean {
    return this.#count > 0;
  }

  /** A policy, checked and compiled. */
  load(object: CertificateRequestPolicy): Promise<ApprovalPolicy> {
    const policy = this.#loaded.get(object) ?? loadPolicy(object);
    this.#loaded.set(object, policy);
    return policy;
  }

  /**
   * Wakes the objects of `concerned` when a policy or their namespace's labels change. It does not
   * hold the controller back: `review` tells when policies are not loaded.
   */
  watch(concerned: () => readonly ObjectRef[]): Watch {
    return {
      loaded: async () => void this.policies.loaded(),
      follow: (wake) => {
        let pending: NodeJS.Immediate | undefined;
        const stopPolicies = this.policies.subscribe((before, after) => {
          if (isDeepStrictEqual(meaningOf(before), meaningOf(after))) return;
          // A list of a hundred policies wakes each object once.
          pending ??= setImmediate(() => {
            pending = undefined;
            for (const ref of concerned()) wake(ref);
          });
        });
        const stopNamespaces = this.#namespaces.subscribe((before, after) => {
          if (!before || !after || isDeepStrictEqual(before.metadata.labels, after.metadata.labels)) return;
          for (const ref of concerned()) if (ref.namespace === after.metadata.name) wake(ref);
        });
        return () => {
          clearImmediate(pending);
          stopPolicies();
          stopNamespaces();
        };
      },
    };
  }

  /** Judges a request, which is read only if there is a policy. The policy named `likely` is tried first. */
  async review(read: () => PolicyRequest | Promise<PolicyRequest>, likely?: string): Promise<Ruling> {
    try {
      const withoutPolicies =
        this.policies.state === "synced" && this.hasPolicies ? undefined : await this.#withoutPolicies();
      return withoutPolicies ?? (await this.#judge(await read(), likely));
    } catch (error) {
      if (!failedWith(error, "Forbidden")) throw error;
      return this.#notLoaded(
        `${error.message}; give Certloom the rights that its chart has`,
        RIGHTS_LIFETIME,
      );
    }
  }

  async #judge(request: PolicyRequest, likely: string | undefined): Promise<Ruling> {
    this.#all ??= Promise.all(
      this.policies
        .list()
        .sort((a, b) => a.metadata.name.localeCompare(b.metadata.name, "en"))
        .map((object) => this.load(object)),
    );
    const policies = await this.#all;

    let labels: Record<string, string> | undefined;
    if (policies.some(({ spec }) => spec.selector.namespace?.matchLabels)) {
      void this.#namespaces.loaded();
      const ref = { name: request.namespace };
      const namespace = this.#namespaces.get(ref) ?? (await this.#runtime.store.get(Namespace, ref));
      labels = namespace?.metadata.labels;
    }
    const { verdict, dependsOnRights } = await decideWithRights(
      request,
      policies,
      labels,
      this.#mayUse,
      likely,
    );
    return { verdict, recheck: dependsOnRights ? this.#after(RIGHTS_LIFETIME) : undefined };
  }

  /** An empty cache proves nothing: its watch may be late, broken or forbidden. So the store is asked. */
  async #withoutPolicies(): Promise<Ruling | undefined> {
    const unloaded = this.#options.unloadedPolicy?.();
    if (unloaded) return this.#notLoaded(unloaded, SECOND);

    const { store } = this.#runtime;
    const isAbsent = await this.#absence.get("", async () => {
      // Discovery first: an operator without the right to list would be refused even where there is no such API.
      if (!(await store.servedVersion(CertificateRequestPolicy))) return true;
      try {
        return (await store.list(CertificateRequestPolicy, { metadataOnly: true })).length === 0;
      } catch (error) {
        // An upgrade may bring the CRD before the right to list. That must not stop renewals where no policy is used.
        if (failedWith(error, "Forbidden") && !this.#arePoliciesInUse()) return true;
        throw error;
      }
    });
    if (isAbsent && !this.hasPolicies)
      return this.#options.requirePolicy ? undefined : { verdict: { kind: "open" } };
    return { verdict: { kind: "loading" }, recheck: { ...this.#after(LOADING_POLL), busy: true } };
  }

  #arePoliciesInUse(): boolean {
    return this.#options.requirePolicy || this.#hasSeenPolicy || this.#touchedByPolicy("").length > 0;
  }

  #notLoaded(cause: string, retryIn: number): Ruling {
    const message = `The CertificateRequestPolicies cannot be applied: ${cause}`;
    return {
      verdict: { kind: "waiting", reason: "PoliciesNotLoaded", message },
      recheck: this.#after(retryIn),
    };
  }

  #after(delay: number): { againAt: Date } {
    return { againAt: later(this.#runtime.clock.now(), delay) };
  }
}

function meaningOf(policy: CertificateRequestPolicy | undefined): unknown {
  return policy && [policy.spec, policy.metadata.annotations];
}
