import { isRecord } from "../../api/json.js";

/** What becomes of one value of cert-manager's chart. */
export type ValueOutcome =
  | { readonly kind: "value"; readonly path: string; readonly value: unknown }
  | { readonly kind: "flags"; readonly flags: readonly unknown[] }
  | { readonly kind: "ignore" | "refuse"; readonly message: string };

type Rule = (value: unknown) => ValueOutcome;

const movesTo =
  (path: string, convert = (value: unknown): unknown => value): Rule =>
  (value) => ({ kind: "value", path, value: convert(value) });
const becomesFlag =
  (name: string): Rule =>
  (value) => ({ kind: "flags", flags: [`--${name}=${value}`] });
const becomesVariable = (name: string): Rule =>
  movesTo("operator.env", (value) => [{ name, value: String(value) }]);
const needless =
  (message: string): Rule =>
  () => ({ kind: "ignore", message });
const refused =
  (message: string): Rule =>
  () => ({ kind: "refuse", message });
/** For a boolean value that matters only when it differs from its default. */
const unless =
  (usual: boolean, rule: Rule): Rule =>
  (value) =>
    value === usual ? { kind: "flags", flags: [] } : rule(value);

function each(names: string, ruleFor: (name: string) => Rule): Record<string, Rule> {
  return Object.fromEntries(names.split(" ").map((name) => [name, ruleFor(name)]));
}

/** cert-manager's constraints select its own Pods. Without a selector, our chart selects ours. */
function withoutSelectors(constraints: unknown): unknown {
  if (!Array.isArray(constraints)) return constraints;
  return constraints.map((constraint) =>
    isRecord(constraint) ? { ...constraint, labelSelector: undefined } : constraint,
  );
}

const switchesOffApproval: Rule = () => ({ kind: "value", path: "operator.approveSignerNames", value: [] });

const approvesFor: Rule = (names) =>
  Array.isArray(names) && names.length === 0
    ? {
        kind: "refuse",
        message: "an empty list approves for every signer there; list yours in operator.approveSignerNames",
      }
    : { kind: "value", path: "operator.approveSignerNames", value: names };

/** By the value's path. They apply in this order, so a later one wins. */
export const valueRules: Readonly<Record<string, Rule>> = {
  ...each(
    "global.commonLabels global.hostUsers global.imagePullSecrets global.leaderElection global.logLevel " +
      "global.nodeSelector global.priorityClassName global.rbac.aggregateClusterRoles global.revisionHistoryLimit " +
      "global.runtimeClassName containerSecurityContext",
    (name) => movesTo(name),
  ),
  ...each(
    "affinity clusterResourceNamespace extraContainers hostAliases nodeSelector podAnnotations podDisruptionBudget " +
      "podLabels resources runtimeClassName strategy tolerations volumeMounts volumes networkPolicy.enabled " +
      "networkPolicy.egress",
    (name) => movesTo(`operator.${name}`),
  ),
  replicaCount: movesTo("operator.replicas"),
  securityContext: movesTo("podSecurityContext"),
  podDnsPolicy: movesTo("operator.dnsPolicy"),
  podDnsConfig: movesTo("operator.dnsConfig"),
  topologySpreadConstraints: movesTo("operator.topologySpreadConstraints", withoutSelectors),
  "serviceAccount.annotations": movesTo("operator.serviceAccountAnnotations"),
  "serviceAccount.create": unless(true, movesTo("operator.serviceAccount.create")),
  "image.pullPolicy": movesTo("image.pullPolicy"),
  "cainjector.enabled": movesTo("operator.caInjector"),
  approveSignerNames: approvesFor,
  disableAutoApproval: unless(false, switchesOffApproval),
  "prometheus.servicemonitor.enabled": unless(false, movesTo("monitoring.serviceMonitor")),
  "prometheus.podmonitor.enabled": unless(false, movesTo("monitoring.serviceMonitor")),
  ...each("prometheus.podmonitor.interval prometheus.servicemonitor.interval", () =>
    movesTo("monitoring.interval"),
  ),
  ...each("prometheus.podmonitor.labels prometheus.servicemonitor.labels", () =>
    movesTo("monitoring.labels"),
  ),

  extraEnv: movesTo("operator.env"),
  ...each("http_proxy https_proxy no_proxy", (name) => becomesVariable(name.toUpperCase())),

  extraArgs: (flags) =>
    Array.isArray(flags)
      ? { kind: "flags", flags }
      : { kind: "refuse", message: "it must be a list of flags" },
  featureGates: becomesFlag("feature-gates"),
  maxConcurrentChallenges: becomesFlag("max-concurrent-challenges"),
  enableCertificateOwnerRef: becomesFlag("enable-certificate-owner-ref"),
  dns01RecursiveNameservers: becomesFlag("dns01-recursive-nameservers"),
  dns01RecursiveNameserversOnly: becomesFlag("dns01-recursive-nameservers-only"),
  "ingressShim.defaultIssuerName": becomesFlag("default-issuer-name"),
  "ingressShim.defaultIssuerKind": becomesFlag("default-issuer-kind"),
  "ingressShim.defaultIssuerGroup": becomesFlag("default-issuer-group"),

  ...each("installCRDs crds", () =>
    needless("install with crds=false first, and take the CRDs over in the last step"),
  ),
  ...each("image imageRegistry imageNamespace", () =>
    needless("set image.repository to your image of Certloom"),
  ),
  ...each("nameOverride fullnameOverride", () =>
    needless("both releases run for a while, so they need different names"),
  ),
  webhook: needless("there is no admission webhook"),
  cainjector: needless("the operator injects CAs itself"),
  acmesolver: needless("the operator answers HTTP-01 challenges itself"),
  startupapicheck: needless("there is no webhook to wait for"),
  livenessProbe: needless("the chart sets its own probes"),
  enableServiceLinks: needless("Certloom reads no Service from its environment"),
  prometheus: needless("metrics are always served, and `monitoring` has the settings for scraping them"),
  "global.podSecurityPolicy": needless("Kubernetes has no PodSecurityPolicy any more"),
  ...each("creator enabled", () => needless("only cert-manager's own templates use it")),

  "global.rbac.create": unless(
    true,
    refused("the chart always makes its roles; remove them with a post-renderer"),
  ),
  ...each("automountServiceAccountToken serviceAccount.automountServiceAccountToken", () =>
    unless(true, refused("the chart always mounts the token")),
  ),
  "networkPolicy.ingress": refused("name who may connect in operator.networkPolicy.metricsFrom and .from"),
  namespace: refused("install the release into that namespace with --namespace"),
  config: refused("give its settings as flags, in operator.extraArgs"),
  extraObjects: refused("apply these objects yourself"),
};

/** Flags in `extraArgs` that must not be passed on, because our chart's own flags and roles depend on them. */
export const flagRules: ReadonlyMap<string, Rule> = new Map([
  ["--leader-election-namespace", movesTo("global.leaderElection.namespace")],
  ["--metrics-listen-address", needless("--metrics-listen-address: the chart serves metrics on port 9402")],
]);

/**
 * Uninstalling cert-manager deletes a ServiceAccount that its release made. So only one made elsewhere
 * carries over.
 */
export function serviceAccountRule(isMadeByChart: boolean): Rule {
  return isMadeByChart
    ? needless(
        "that account belongs to cert-manager's release; let your cloud and your roles trust `certloom`",
      )
    : movesTo("operator.serviceAccount.name");
}
