import * as z from "zod";
import { jsonAnnotation } from "../json-annotation.js";
import type { KubeObject } from "../object.js";

/** On an Order, a Challenge or an ACME issuer: the last wait that a server asked for, as JSON. */
export const SERVER_WAIT_ANNOTATION = "certloom.dev/server-wait";

const serverWait = z.object({
  until: z.coerce.date(),
  /** The `metadata.generation` that the server was asked about. An edit of the spec ends the wait. */
  generation: z.number().optional(),
  /** For people. */
  message: z.string(),
});
export type ServerWait = z.infer<typeof serverWait>;

/**
 * The wait that an ACME server asked for, or nothing once it is over. `wait` defaults to the one stored on
 * the object.
 */
export function serverWaitOf(
  object: KubeObject,
  now: Date,
  wait = jsonAnnotation(object, SERVER_WAIT_ANNOTATION, serverWait),
): ServerWait | undefined {
  return wait && wait.until > now && wait.generation === object.metadata.generation ? wait : undefined;
}
