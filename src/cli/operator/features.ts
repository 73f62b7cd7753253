import type { OperatorFeature } from "./feature.js";
import { annotationsFeature } from "./features/annotations.js";
import { certificatesFeature } from "./features/certificates.js";
import { historyFeature } from "./features/history.js";
import { insightFeature } from "./features/insight.js";
import { issuersFeature } from "./features/issuers.js";
import { policyFeature } from "./features/policy.js";
import { revocationPublishingFeature } from "./features/revocation-publishing.js";
import { revokeFeature } from "./features/revoke.js";
import { rotationFeature } from "./features/rotation.js";
import { secretSyncFeature } from "./features/secret-sync.js";
import { serveFeature } from "./features/serve.js";
import { trustFeature } from "./features/trust.js";

/** What `certloom run` and `certloom local` are made of. */
export const features: readonly OperatorFeature[] = [
  certificatesFeature,
  annotationsFeature,
  policyFeature,
  issuersFeature,
  rotationFeature,
  historyFeature,
  revokeFeature,
  revocationPublishingFeature,
  trustFeature,
  secretSyncFeature,
  serveFeature,
  insightFeature,
];
