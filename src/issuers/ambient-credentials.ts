/** Which kinds of issuer may use the operator's own cloud credentials. */
export interface AmbientCredentials {
  readonly issuer: boolean;
  readonly clusterIssuer: boolean;
}

/** What to tell an issuer that names no credentials, and may not use the operator's. */
export function ambientRefusal(missingField: string, clusterWide: boolean): string {
  const flag = clusterWide ? "--cluster-issuer-ambient-credentials" : "--issuer-ambient-credentials";
  return `Set ${missingField}: this issuer may not use the operator's own cloud credentials (see ${flag})`;
}
