import { createSecureContext, type SecureContext } from "node:tls";
import { systemRoots } from "./system-roots.js";

/** How a server is recognised, and how we are. All are PEM. */
export interface TlsMaterial {
  /** The roots to trust in place of the system's. */
  readonly ca?: string;
  readonly cert?: string;
  readonly key?: string;
}

/** Loading the system's roots takes tens of milliseconds and some megabytes, so it is done once. */
let systemContext: SecureContext | undefined;

/** The context for connections that we open. */
export function tlsContext({ ca, cert, key }: TlsMaterial): SecureContext {
  if (ca || cert) return createSecureContext({ ca: ca || systemRoots(process.env), cert, key });
  systemContext ??= createSecureContext({ ca: systemRoots(process.env) });
  return systemContext;
}
