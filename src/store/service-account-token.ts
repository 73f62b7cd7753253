import * as z from "zod";
import type { ObjectRef } from "../api/object.js";
import type { Store } from "./store.js";

/** The shortest life that Kubernetes gives a token. */
const LIFE_IN_SECONDS = 600;

/** The name comes from a tenant's spec, and goes into the path of a request. */
const ACCOUNT_NAME = /^[a-z0-9][a-z0-9.-]*$/;

const tokenAnswer = z.object({ status: z.object({ token: z.string() }) });

/** Asks the API server for a short-lived token of a ServiceAccount. */
export async function serviceAccountToken(
  store: Pick<Store, "call">,
  { namespace, name }: Required<ObjectRef>,
  audiences: readonly string[],
  signal: AbortSignal,
): Promise<string> {
  if (!ACCOUNT_NAME.test(name)) throw new Error(`"${name}" is not a service account's name`);

  const path = `/api/v1/namespaces/${namespace}/serviceaccounts/${name}/token`;
  const spec = { audiences, expirationSeconds: LIFE_IN_SECONDS };
  const request = { apiVersion: "authentication.k8s.io/v1", kind: "TokenRequest", spec };
  return tokenAnswer.parse(await store.call(path, request, signal)).status.token;
}
