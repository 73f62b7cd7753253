export const DIGEST = `sha256:${"ab".repeat(32)}`;
export const PROMETHEUS = [{ namespaceSelector: { matchLabels: { team: "monitoring" } } }];

/** Values that use all that the chart offers to a cluster with strict rules. */
export const regulatedValues = {
  global: {
    commonLabels: { owner: "platform", tier: "global" },
    hostUsers: false,
    imagePullSecrets: [{ name: "shared" }],
    leaderElection: { namespace: "cert-manager", leaseDuration: "60s" },
    logLevel: 2,
    nodeSelector: { pool: "system", os: "any" },
    podSecurityPolicy: { enabled: false },
    priorityClassName: "system-cluster-critical",
    rbac: { aggregateClusterRoles: false },
    revisionHistoryLimit: 0,
    runtimeClassName: "gvisor",
  },
  fullnameOverride: "pki",
  commonLabels: { tier: "infrastructure", "app.kubernetes.io/name": "ignored" },
  image: { digest: DIGEST, pullSecrets: ["own"] },
  containerSecurityContext: { readOnlyRootFilesystem: false, runAsUser: 2000 },
  operator: {
    nodeSelector: { os: "linux" },
    serviceAccount: { name: "signer" },
    podDisruptionBudget: { minAvailable: "50%" },
    topologySpreadConstraints: [{ topologyKey: "zone", maxSkew: 2, whenUnsatisfiable: "DoNotSchedule" }],
    networkPolicy: { enabled: true, metricsFrom: PROMETHEUS, egress: [{ ports: [{ port: 443 }] }] },
    strategy: { type: "Recreate" },
    hostAliases: [{ ip: "192.0.2.1", hostnames: ["ca.test"] }],
    dnsPolicy: "None",
    dnsConfig: { nameservers: ["192.0.2.53"] },
    extraContainers: [{ name: "login", image: "login" }],
  },
  ingress: {
    enabled: true,
    className: "strict",
    podDisruptionBudget: { enabled: false },
    networkPolicy: { enabled: true },
  },
};
