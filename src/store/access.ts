import type { Requester } from "../api/policy/approval.js";
import type { Store } from "./store.js";
import { failedWith } from "./store-error.js";

/** The user that a store's calls are made as. Missing in a folder, and where the API server will not tell. */
export async function whoAmI(store: Store): Promise<Requester | undefined> {
  const review = { apiVersion: "authentication.k8s.io/v1", kind: "SelfSubjectReview" };
  try {
    const answer = await store.call("/apis/authentication.k8s.io/v1/selfsubjectreviews", review);
    return (answer as { status?: { userInfo?: Requester } }).status?.userInfo;
  } catch (error) {
    if (failedWith(error, "Unserved", "Forbidden")) return undefined;
    throw error;
  }
}

/** Remembers the answer of `whoAmI`. */
export class Identity {
  readonly #store: Store;
  #answer: Promise<Requester | undefined> | undefined;

  constructor(store: Store) {
    this.#store = store;
  }

  get(): Promise<Requester | undefined> {
    this.#answer ??= whoAmI(this.#store).catch((error: unknown) => {
      this.forget();
      throw error;
    });
    return this.#answer;
  }

  /** Call it after a refusal: the credentials may be another user's by now. */
  forget(): void {
    this.#answer = undefined;
  }
}

/** Something that RBAC may let a user do. */
export interface Action {
  readonly verb: string;
  readonly group: string;
  readonly resource: string;
  readonly version?: string;
  readonly namespace?: string;
  readonly name?: string;
}

/** Asks the API server whether a user may do something. */
export async function isAllowed(
  store: Store,
  { username: user, uid, groups, extra }: Requester,
  resourceAttributes: Action,
  signal?: AbortSignal,
): Promise<boolean> {
  const review = {
    apiVersion: "authorization.k8s.io/v1",
    kind: "SubjectAccessReview",
    spec: { user, uid, groups, extra, resourceAttributes },
  };
  const answer = await store.call("/apis/authorization.k8s.io/v1/subjectaccessreviews", review, signal);
  return (answer as { status?: { allowed?: boolean } }).status?.allowed === true;
}
