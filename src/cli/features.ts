import type { Feature } from "./feature.js";
import { issuersFeature } from "./features/issuers.js";

/** What `certloom run` and `certloom local` are made of. */
export const features: readonly Feature[] = [issuersFeature];
