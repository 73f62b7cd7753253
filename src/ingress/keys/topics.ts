import type { Topic } from "./key.js";
import { crossNamespace } from "./references.js";
import { acme } from "./topics/acme.js";
import { backendProtocol } from "./topics/backend-protocol.js";
import { balancing } from "./topics/balancing.js";
import { binds } from "./topics/binds.js";
import { clientCertificates } from "./topics/client-certificates.js";
import { https } from "./topics/https.js";
import { passthrough } from "./topics/passthrough.js";
import { paths } from "./topics/paths.js";
import { snippets } from "./topics/snippets.js";
import { tcpServices } from "./topics/tcp-services.js";
import { timeouts } from "./topics/timeouts.js";

/** Every topic. They are applied, and listed in the reference, in this order. */
export const topics: readonly Topic[] = [
  binds,
  timeouts,
  paths,
  https,
  acme,
  clientCertificates,
  passthrough,
  backendProtocol,
  balancing,
  tcpServices,
  crossNamespace,
  snippets,
];
