import type { Topic } from "./key.js";
import { crossNamespace } from "./references.js";
import { access } from "./topics/access.js";
import { acme } from "./topics/acme.js";
import { affinity } from "./topics/affinity.js";
import { backendProtocol } from "./topics/backend-protocol.js";
import { balancing } from "./topics/balancing.js";
import { basicAuth } from "./topics/basic-auth.js";
import { binds } from "./topics/binds.js";
import { blueGreen } from "./topics/blue-green.js";
import { clientCertificates } from "./topics/client-certificates.js";
import { cors } from "./topics/cors.js";
import { endpoints } from "./topics/endpoints.js";
import { externalAuth } from "./topics/external-auth.js";
import { forwarded } from "./topics/forwarded.js";
import { handshake } from "./topics/handshake.js";
import { headers } from "./topics/headers.js";
import { healthChecks } from "./topics/health-checks.js";
import { https } from "./topics/https.js";
import { logging } from "./topics/logging.js";
import { passthrough } from "./topics/passthrough.js";
import { paths } from "./topics/paths.js";
import { haproxyProcess } from "./topics/process.js";
import { redirects } from "./topics/redirects.js";
import { reports } from "./topics/reports.js";
import { resolvers } from "./topics/resolvers.js";
import { responses } from "./topics/responses.js";
import { sizes } from "./topics/sizes.js";
import { snippets } from "./topics/snippets.js";
import { tcpServices } from "./topics/tcp-services.js";
import { timeouts } from "./topics/timeouts.js";

/** Every topic. The reference lists them in this order. When a policy acts does not depend on it. */
export const topics: readonly Topic[] = [
  binds,
  timeouts,
  paths,
  https,
  acme,
  clientCertificates,
  passthrough,
  access,
  cors,
  basicAuth,
  externalAuth,
  headers,
  responses,
  backendProtocol,
  handshake,
  balancing,
  healthChecks,
  endpoints,
  resolvers,
  blueGreen,
  affinity,
  redirects,
  tcpServices,
  crossNamespace,
  snippets,
  sizes,
  forwarded,
  logging,
  reports,
  haproxyProcess,
];
