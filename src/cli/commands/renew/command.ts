import { Command } from "commander";
import { Certificate } from "../../../api/cert-manager/certificate.js";
import { NEW_KEY_REQUESTED, needsNewKey, newKeyPatch } from "../../../api/certloom/new-key.js";
import { conditionOf, conditionPatch, isTrue } from "../../../api/condition.js";
import type { LabelSelector } from "../../../api/label-selector.js";
import { keyOf } from "../../../api/object.js";
import { messageOf } from "../../../runtime/log.js";
import type { Store } from "../../../store/store.js";
import { failedWith } from "../../../store/store-error.js";
import { MINUTE, systemClock } from "../../../time/clock.js";
import { parseDuration } from "../../../time/duration.js";
import { addConnectFlags, type ConnectFlags, withStore } from "../../connect.js";
import { EXIT, flagValue, UsageError } from "../../exit.js";
import { selectorFlag } from "../../flags/selector-flag.js";
import { printable, printJson } from "../../output/print.js";
import { showProgress } from "../../output/progress.js";
import { chooseCertificates, noneFound } from "../choose-certificates.js";
import { awaitRenewals, type RenewalResult } from "./wait.js";

const MOST_ATTEMPTS = 10;

interface RenewFlags extends ConnectFlags {
  readonly all?: boolean;
  readonly selector?: LabelSelector;
  readonly newKey?: boolean;
  readonly wait?: boolean;
  readonly timeout?: number;
}

/** `certloom renew`. */
export function renewCommand(): Command {
  const command = new Command("renew")
    .description("Ask for Certificates to be renewed now.")
    .argument("[names...]", "the Certificates to renew")
    .option("--all", "renew every Certificate in the namespace, or with -A in all")
    .addOption(selectorFlag())
    .option("--new-key", "make a new key, also under rotationPolicy: Never")
    .option("--wait", "wait for the new certificates, and exit with 1 if one does not come")
    .option("--timeout <duration>", "wait, but no longer than this (default: 5m)", flagValue(parseDuration));
  return addConnectFlags(command).action(renew);
}

async function renew(names: string[], flags: RenewFlags): Promise<void> {
  const ways = [names.length > 0, flags.all, flags.selector].filter(Boolean);
  if (ways.length !== 1)
    throw new UsageError("say which Certificates in one way: by name, with --all, or with -l");
  const waits = flags.wait || flags.timeout !== undefined;

  await withStore(flags, [Certificate], async (connection) => {
    const { store, scope, isAttended } = connection;
    const certificates = await chooseCertificates(connection, names, flags.selector);
    if (certificates.length === 0) process.stderr.write(noneFound(connection));
    else if (!isAttended)
      process.stderr.write('Nothing runs on this state; the next "certloom local" renews.\n');

    let renewals = await requestAll(store, certificates, flags.newKey);
    if (waits) renewals = await awaitRenewals(store, scope, renewals, flags.timeout ?? 5 * MINUTE);

    report(renewals, flags.output);
    process.exitCode = renewals.some(({ result }) => result === "failed") ? EXIT.notWell : EXIT.ok;
  });
}

async function requestAll(
  store: Store,
  certificates: readonly Certificate[],
  newKey?: boolean,
): Promise<RenewalResult[]> {
  const progress = showProgress("Asking for renewal");
  const renewals: RenewalResult[] = [];
  for (const certificate of certificates) {
    progress.update(renewals.length, certificates.length);
    const failed = (error: unknown): RenewalResult => ({
      certificate,
      result: "failed",
      message: messageOf(error),
    });
    renewals.push(await requestRenewal(store, certificate, newKey).catch(failed));
  }
  progress.clear();
  return renewals;
}

/** Sets `Issuing`, as cmctl does. */
export async function requestRenewal(
  store: Store,
  first: Certificate,
  newKey = false,
): Promise<RenewalResult> {
  let certificate: Certificate | undefined = first;
  for (let attempt = 1; certificate; attempt++) {
    const { metadata }: Certificate = certificate;
    if (isTrue(certificate, "Issuing") && (!newKey || needsNewKey(certificate))) {
      return { certificate, result: "underway", message: conditionOf(certificate, "Issuing")?.message };
    }
    const patch = renewalPatch(certificate, newKey, systemClock.now());

    try {
      const patched = await store.patch(Certificate, metadata, patch, { subresource: "status" });
      return { certificate: patched, result: "requested" };
    } catch (error) {
      if (!failedWith(error, "Conflict") || attempt === MOST_ATTEMPTS) throw error;
      certificate = await store.get(Certificate, metadata);
    }
  }
  throw new Error("it was deleted");
}

function renewalPatch(certificate: Certificate, newKey: boolean, now: Date) {
  const reason = "ManuallyTriggered";
  if (newKey) {
    const message = "A new key was asked for with certloom renew";
    return newKeyPatch(certificate, NEW_KEY_REQUESTED, { reason, message }, now);
  }
  const message = "Renewal was asked for with certloom renew";
  const observedGeneration = certificate.metadata.generation;
  return conditionPatch(
    certificate,
    { type: "Issuing", status: "True", reason, message, observedGeneration },
    now,
  );
}

const WORDS: Record<RenewalResult["result"], string> = {
  requested: "renewal requested",
  underway: "already being issued",
  renewed: "renewed",
  failed: "not renewed",
};

function report(renewals: readonly RenewalResult[], output: RenewFlags["output"]): void {
  if (output === "json") {
    const certificates = renewals.map(({ certificate: { metadata, status }, result, message }) => {
      const { namespace, name } = metadata;
      return { namespace, name, result, message, revision: status?.revision, notAfter: status?.notAfter };
    });
    printJson({ certificates });
    return;
  }
  for (const { certificate, result, message } of renewals) {
    const line = [`Certificate ${keyOf(certificate.metadata)}`, WORDS[result], message]
      .filter(Boolean)
      .join(": ");
    (result === "failed" ? process.stderr : process.stdout).write(`${printable(line)}\n`);
  }
}
