import {
  type CertificateRevocation,
  type CertificateRevocationSpec,
  DEFAULT_MAX_WAIT,
  WORKING,
} from "../../../api/certloom/certificate-revocation.js";
import { keyOf } from "../../../api/object.js";
import { isCompromise } from "../../../authority/revocation/index.js";
import type { RevocationPlan } from "../../../revocation/revoke/plan.js";
import { readyOf } from "../../../revocation/revoke/progress.js";
import { printable } from "../../output/print.js";

const text = (lines: readonly string[]): string => lines.map((line) => `${printable(line)}\n`).join("");

/** Says what a revocation will do, in the order in which it does it. */
export function printPlan(
  { targets, historyWasRead }: RevocationPlan,
  spec: CertificateRevocationSpec,
  isDryRun = false,
): void {
  const { reason, immediate, maxWait = DEFAULT_MAX_WAIT } = spec;
  const will = isDryRun ? "Would" : "Will";
  const users = [...new Set(targets.flatMap(({ replace = [] }) => replace.map(keyOf)))];

  const replacing = users.map((user) => `${will} give Certificate ${user} a new key.`);
  if (users.length > 0 && !immediate) replacing.push(`${will} wait up to ${maxWait} for that to be served.`);
  const revoking = targets.map(({ serial, issuerRef, subject, names, notAfter }) => {
    const holder =
      names.length > 3 ? `${names.slice(0, 3).join(", ")} and more` : names.join(", ") || subject;
    return `  ${serial}  ${holder}  from ${issuerRef.kind} ${issuerRef.name}, valid until ${notAfter}`;
  });
  if (targets.length > 0) revoking.unshift(`${will} revoke, for ${reason}:`);

  const lines = immediate ? [...revoking, ...replacing] : [...replacing, ...revoking];
  if (isCompromise(reason) && targets.some(({ isOwnKey }) => isOwnKey))
    lines.push(`${will} never certify the old key again.`);
  if (targets.some(({ isCA }) => isCA)) {
    lines.push(
      'This revokes a CA. Other certificates that it signed are not replaced: run "certloom renew" for them, or use "certloom rotate --now" instead.',
    );
  }
  if (!historyWasRead)
    lines.push("You cannot read the history or the Secret, so the operator may find more to revoke.");
  else if (targets.length === 0) lines.push("There is no unexpired certificate to revoke.");
  process.stdout.write(text(lines));
}

/** Says what came of a revocation. */
export function printOutcome(revocation: CertificateRevocation): void {
  const { metadata, status } = revocation;
  const ready = readyOf(revocation);
  const lines = (status?.certificates ?? []).map(
    ({ serial, state, message }) => `  ${serial}  ${state}: ${message}`,
  );
  if (status?.withoutHistory)
    lines.push("The operator cannot read the history, so other certificates for the key may remain.");
  process.stdout.write(text(lines));

  const label = `CertificateRevocation ${keyOf(metadata)}`;
  if (ready?.status === "True") process.stdout.write(text([`${ready.message}.`]));
  else if (!ready)
    process.stderr.write(
      text([`Nothing has acted on ${label}; check that Certloom runs, with the rights that its chart has.`]),
    );
  else
    process.stderr.write(
      text([
        ready.reason === WORKING
          ? `${label} goes on without this command. ${ready.message}`
          : `${ready.message}`,
      ]),
    );
}

/** For `-o json`: what was planned, joined with what the operator has reported. */
export function revocationJson(
  { targets, historyWasRead }: RevocationPlan,
  revocation?: CertificateRevocation,
): object {
  const certificates = new Map<string, object>();
  for (const { serial, namespace, issuerRef, subject, names, notAfter, replace = [] } of targets)
    certificates.set(serial, { serial, namespace, issuerRef, subject, names, notAfter, replace });
  for (const line of revocation?.status?.certificates ?? [])
    certificates.set(line.serial, { ...certificates.get(line.serial), ...line });

  const { reason, message } = (revocation && readyOf(revocation)) ?? {};
  const { total, revoked } = revocation?.status ?? {};
  const { namespace, name } = revocation?.metadata ?? {};
  return {
    certificates: [...certificates.values()],
    historyWasRead,
    revocation: revocation && { namespace, name, reason, message, total, revoked },
  };
}
