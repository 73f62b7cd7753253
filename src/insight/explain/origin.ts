import { sourceOfCopy } from "../../api/certloom/secret-copy.js";
import { Secret } from "../../api/kubernetes/core.js";
import type { ObjectRef } from "../../api/object.js";
import { certificateLink, writersOf } from "./certificate.js";
import type { ExplainContext } from "./context.js";
import type { Link } from "./link.js";
import { secretLink } from "./secret.js";
import { servedLinks } from "./served.js";

/** The chains that lead to a Secret: its Certificates', or those of the Secret that it is a copy of. */
export async function chainsToSecret(context: ExplainContext, secret: ObjectRef): Promise<Link[]> {
  const stored = await context.lookup.find(Secret, secret);
  const source = stored && sourceOfCopy(stored);
  const writers = await writersOf(context, source ?? secret);
  const chains = await Promise.all(writers.map((certificate) => certificateLink(context, certificate)));
  if (chains.length > 0 && !source) return chains;

  const self = await secretLink(context, secret, { isKept: chains.length > 0 });
  return [...chains, { ...self, children: [...self.children, ...(await servedLinks(context, secret))] }];
}
