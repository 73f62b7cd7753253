import type { Feature } from "./feature.js";
import { annotationsFeature } from "./features/annotations.js";
import { certificatesFeature } from "./features/certificates.js";
import { issuersFeature } from "./features/issuers.js";
import { serveFeature } from "./features/serve.js";

/** What `certloom run` and `certloom local` are made of. */
export const features: readonly Feature[] = [
  certificatesFeature,
  annotationsFeature,
  issuersFeature,
  serveFeature,
];
