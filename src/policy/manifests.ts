import { readFileSync } from "node:fs";
import { basename } from "node:path";
import { CertificateRequestPolicy } from "../api/policy/certificate-request-policy.js";
import { describeProblem, type ManifestProblem } from "../store/folder/manifests/problem.js";

const { kind, group } = CertificateRequestPolicy;

/** A problem lasts as long as its file's content, so each file is read once. */
const verdicts = new WeakMap<ManifestProblem, boolean>();

/** The first error in a folder's manifests that may have kept a policy out of the store. */
export function unloadedPolicyAmong(problems: readonly ManifestProblem[]): string | undefined {
  const found = problems.find((problem) => {
    const verdict = verdicts.get(problem) ?? concernsPolicy(problem);
    verdicts.set(problem, verdict);
    return verdict;
  });
  return found && describeProblem(found);
}

function concernsPolicy({ severity, object, file }: ManifestProblem): boolean {
  if (severity !== "error") return false;
  if (object) return object.startsWith(`${kind} `) || object === kind;
  try {
    // Without its NULs, a file that was saved as UTF-16 can be searched too.
    const text = readFileSync(file, "latin1").replaceAll("\0", "");
    return text.includes(kind) || text.includes(group);
  } catch {
    // For an unreadable file, only the name shows whether it holds a policy. Other unreadable files must not
    // stop renewals in a folder without policies.
    return /polic(y|ies)/i.test(basename(file));
  }
}
