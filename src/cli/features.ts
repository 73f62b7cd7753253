import type { Feature } from "./feature.js";

/** What `certloom run` and `certloom local` are made of. */
export const features: readonly Feature[] = [];
