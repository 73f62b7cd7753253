import { booleanOf } from "../../../api/text-values.js";
import { parseListenAddress } from "../../../runtime/health-server.js";

/** Our own flags, by commander's names for them, as a flag of another program sets them. */
export interface FlagSettings {
  readonly values?: Readonly<Record<string, unknown>>;
  /** Controllers to leave out. */
  readonly without?: readonly string[];
}

/** What becomes of a flag or a feature gate. `text` says what it does, why it needs no effect, or what to do instead. */
export type Treatment =
  | { readonly kind: "works"; readonly text: string; apply(value: string): FlagSettings }
  | { readonly kind: "no effect"; readonly text: string }
  | { readonly kind: "refused"; readonly text: string };

/** Some flags or gates, and what becomes of them. A name that ends in `?` is a switch, which needs no value. */
export type FlagRow = readonly [names: string, treatment: Treatment];

const works = (text: string, apply: (value: string) => FlagSettings): Treatment => ({
  kind: "works",
  text,
  apply,
});
const noEffect = (text: string): Treatment => ({ kind: "no effect", text });
const refused = (text: string): Treatment => ({ kind: "refused", text });

function isOn(value: string): boolean {
  const on = booleanOf(value);
  if (on === undefined) throw new Error("write =true or =false");
  return on;
}

const switchFor = (...controllers: string[]): Treatment =>
  works(
    `false leaves out ${controllers.join(" and ")}. It is on by default, once the cluster has the API`,
    (value) => ({
      without: isOn(value) ? [] : controllers,
    }),
  );

/** The flags of cert-manager's controller and of trust-manager that are not among our own. */
export const carriedFlags: readonly FlagRow[] = [
  [
    "v",
    works("4 and above is --log-level=debug", (value) => {
      if (!/^\d+$/.test(value)) throw new Error("write a whole number");
      return { values: Number(value) >= 4 ? { logLevel: "debug" } : {} };
    }),
  ],
  ["enable-gateway-api?", switchFor("gateway-shim", "listenerset")],
  ["enable-gateway-api-listenerset?", switchFor("listenerset")],
  [
    "metrics-port",
    works("the same as --listen=:PORT", (port) => ({ values: { listen: parseListenAddress(`:${port}`) } })),
  ],
  [
    "acme-http01-solver-image acme-http01-solver-resource-request-cpu acme-http01-solver-resource-request-memory " +
      "acme-http01-solver-resource-limits-cpu acme-http01-solver-resource-limits-memory " +
      "acme-http01-solver-run-as-non-root? acme-http01-solver-runtime-class-name",
    noEffect("the operator answers HTTP-01 challenges itself, and starts no Pod"),
  ],
  [
    "kube-api-qps kube-api-burst",
    noEffect("the operator limits how many requests it has open, and follows the API server's flow control"),
  ],
  ["concurrent-workers", noEffect("each controller has the number of workers that suits its work")],
  [
    "max-certificate-size max-private-key-size max-certificate-chain-length max-certificate-bundle-size",
    noEffect("whatever fits into a Secret is read"),
  ],
  [
    "internal-healthz-listen-address internal-healthz-leader-election-timeout readiness-probe-port readiness-probe-path",
    noEffect("/healthz and /readyz are served at --listen; point the probes there"),
  ],
  [
    "webhook-host webhook-port webhook-certificate-dir tls-min-version tls-cipher-suites",
    noEffect("there is no admission webhook"),
  ],
  ["enable-profiling? profiler-address", noEffect("Go's profiler does not apply; Node takes --cpu-prof")],
  [
    "logging-format log-format log-flush-frequency vmodule add_dir_header? alsologtostderr? log_backtrace_at log_dir " +
      "log_file log_file_max_size logtostderr? one_output? skip_headers? skip_log_headers? stderrthreshold",
    noEffect("the log is always lines of JSON on standard error"),
  ],
  [
    "cache-dir disable-compression? request-timeout",
    noEffect("the operator keeps no cache on disk, and sets its own encodings and time limits"),
  ],
  ["config", refused("give the settings of that file as flags")],
  [
    "acme-http01-solver-extra-labels",
    refused(
      "set the labels on the issuer's solver, in ingressTemplate.metadata.labels or gatewayHTTPRoute.labels",
    ),
  ],
  [
    "metrics-tls-cert-file metrics-tls-private-key-file metrics-tls-cipher-suites metrics-tls-min-version " +
      "metrics-dynamic-serving-leaf-duration metrics-dynamic-serving-ca-secret-namespace " +
      "metrics-dynamic-serving-ca-secret-name metrics-dynamic-serving-dns-names",
    refused("metrics are served without TLS; remove the flag, and guard the port with a NetworkPolicy"),
  ],
  [
    "master server cluster user token as as-group as-uid as-user-extra certificate-authority client-certificate " +
      "client-key insecure-skip-tls-verify? tls-server-name",
    refused("put the connection into a kubeconfig, and name that with --kubeconfig"),
  ],
];

/** The entries of cert-manager's `--feature-gates`. */
export const featureGates: readonly FlagRow[] = [
  [
    "ACMEHTTP01IngressPathTypeExact",
    works("the same as --acme-http01-exact-path", (on) => ({ values: { acmeHttp01ExactPath: isOn(on) } })),
  ],
  [
    "ACMEUseARI",
    works("the same as --acme-renewal-information", (on) => ({
      values: { acmeRenewalInformation: isOn(on) },
    })),
  ],
  ["ExperimentalGatewayAPISupport", switchFor("gateway-shim", "listenerset")],
  ["ListenerSets", switchFor("listenerset")],
  [
    "DefaultPrivateKeyRotationPolicyAlways",
    works(
      "true is how it is. false is refused: set privateKey.rotationPolicy: Never where a key must stay",
      (on) => {
        if (isOn(on)) return {};
        throw new Error("set privateKey.rotationPolicy: Never on the Certificates whose key must stay");
      },
    ),
  ],
  [
    "AdditionalCertificateOutputFormats LiteralCertificateSubject NameConstraints OtherNames " +
      "ExperimentalCertificateSigningRequestControllers UseCertificateRequestBasicConstraints " +
      "DisallowInsecureCSRUsageDefinition AllAlpha AllBeta",
    noEffect("these features are always on"),
  ],
  [
    "ServerSideApply StableCertificateRequestName SecretsFilteredCaching UseDomainQualifiedFinalizer",
    noEffect("they choose between ways in which cert-manager works inside"),
  ],
  ["ValidateCAA", noEffect("the CA checks CAA records itself")],
];
