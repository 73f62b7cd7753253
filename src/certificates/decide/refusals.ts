import { builtInIssuerOf, Certificate } from "../../api/cert-manager/certificate.js";
import { keyDeviceProblem } from "../../api/certloom/key-device.js";
import { pathLengthProblem } from "../../api/policy/annotations.js";
import { memo } from "../../pki/index.js";
import type { Cause } from "./cause.js";

/** What decides whether a Certificate is acted on at all. */
export interface RefusalFacts {
  readonly certificate: Certificate;
  /** All Certificates that name its Secret, itself included. */
  readonly claimants: readonly Certificate[];
  /** The Certificate that the Secret says it belongs to. */
  readonly notedOwner: string | undefined;
  /** The value of `--namespace`. */
  readonly onlyNamespace: string | undefined;
}

/** Why a Certificate is left alone until somebody changes something, if it is. */
export function refusalOf(facts: RefusalFacts): Cause | undefined {
  return specIsInvalid(facts) ?? issuerIsOutOfReach(facts) ?? secretIsAnothers(facts);
}

/** The spec may be missing. It is wrapped in a list so that `JSON.stringify` still returns a string. */
const specProblems = memo(({ spec }: Certificate) => JSON.stringify([spec]), Certificate.validateSpec);

function specIsInvalid({ certificate }: RefusalFacts): Cause | undefined {
  const ofAnnotations = [pathLengthProblem(certificate), keyDeviceProblem(certificate)];
  const problems = [
    ...specProblems(certificate),
    ...ofAnnotations.flatMap((message) => (message ? { message } : [])),
  ];
  if (problems.length === 0) return undefined;
  return {
    reason: "InvalidSpec",
    message: problems
      .slice(0, 10)
      .map(({ message }) => message)
      .join("; "),
  };
}

function issuerIsOutOfReach({ certificate, onlyNamespace }: RefusalFacts): Cause | undefined {
  const issuer = builtInIssuerOf(certificate);
  if (!onlyNamespace || !issuer || issuer.namespace) return undefined;
  return {
    reason: "ClusterIssuerRefused",
    message: `spec.issuerRef names ClusterIssuer ${issuer.name}, but Certloom runs with --namespace=${onlyNamespace} and serves no ClusterIssuer; use an Issuer`,
  };
}

/** The Certificate that the Secret names keeps it. Failing that, the oldest gets it. */
function secretIsAnothers({ certificate, claimants, notedOwner }: RefusalFacts): Cause | undefined {
  const seniority = ({ metadata }: Certificate): string => `${metadata.creationTimestamp} ${metadata.name}`;
  const oldest = claimants.reduce(
    (first, each) => (seniority(each) < seniority(first) ? each : first),
    certificate,
  );
  const owner = claimants.find(({ metadata }) => metadata.name === notedOwner) ?? oldest;
  if (owner.metadata.name === certificate.metadata.name) return undefined;
  return {
    reason: "DuplicateSecretName",
    message: `Secret ${certificate.spec.secretName} belongs to Certificate ${owner.metadata.name}; choose another spec.secretName`,
  };
}
