import { Command } from "commander";
import { Certificate } from "../../api/cert-manager/certificate.js";
import { CertificateRequest } from "../../api/cert-manager/certificate-request.js";
import { Secret } from "../../api/kubernetes/core.js";
import { keyOf, refOf } from "../../api/object.js";
import { subjectText } from "../../pki/index.js";
import { createLog } from "../../runtime/log.js";
import { restoreKeptKey } from "../../store/folder/restore-kept-key.js";
import { checkFormat } from "../../store/folder/state/format.js";
import { type KeptKey, KeptKeys } from "../../store/folder/state/kept-keys.js";
import { timestamp } from "../../time/clock.js";
import { outputFlag, withStore } from "../connect.js";
import { UsageError } from "../exit.js";
import { formatTable, printJson } from "../output/print.js";

interface CaKeysFlags {
  readonly state: string;
  readonly output?: "json";
  readonly secret?: string;
}

/** `certloom ca-keys`. */
export function caKeysCommand(): Command {
  const command = new Command("ca-keys")
    .description("List, restore or purge the replaced and deleted CA keys that a state folder keeps.")
    .exitOverride();
  const subcommand = (usage: string, description: string, isDefault = false): Command =>
    command
      .command(usage, { isDefault })
      .description(description)
      .option("--state <dir>", "the state folder of `certloom local`", ".certloom");

  subcommand("list", "List the kept keys.", true).addOption(outputFlag()).action(list);
  subcommand("restore <id>", "Put a kept CA back into its Secret. The CA that it replaces is kept in turn.")
    .option("--secret <name>", "another Secret of the same namespace to put it into")
    .action(restore);
  subcommand("purge <ids...>", "Destroy kept keys for good.").action(purge);
  return command;
}

function list(flags: CaKeysFlags): void {
  const keys = open(flags)
    .list()
    .map(({ id, folder, certificate }) => ({
      id,
      subject: subjectText(certificate.subject),
      fingerprint: certificate.fingerprint,
      notBefore: timestamp(certificate.notBefore),
      notAfter: timestamp(certificate.notAfter),
      folder,
    }))
    .sort((a, b) => a.notBefore.localeCompare(b.notBefore));
  const rows = keys.map(({ id, subject, notBefore, notAfter }) => [id, subject, notBefore, notAfter]);

  if (flags.output === "json") printJson({ keys });
  else if (keys.length === 0) process.stderr.write(`${flags.state} keeps no CA key aside.\n`);
  else process.stdout.write(formatTable([["ID", "SUBJECT", "VALID FROM", "KEPT UNTIL"], ...rows]));
}

async function restore(id: string, flags: CaKeysFlags): Promise<void> {
  const kept = find(open(flags), id, flags);
  const { namespace, name } = refOf(id.slice(0, id.lastIndexOf("/")));
  const target = { namespace, name: flags.secret ?? name };
  await withStore(flags, [Secret, Certificate, CertificateRequest], ({ store }) =>
    restoreKeptKey(store, kept, target),
  );
  process.stdout.write(
    `Secret ${keyOf(target)} holds that CA again. Renew what another CA has signed meanwhile.\n`,
  );
}

function purge(ids: string[], flags: CaKeysFlags): void {
  const keys = open(flags);
  const chosen = ids.map((id) => find(keys, id, flags));
  for (const id of chosen.flatMap((kept) => keys.purge(kept))) process.stdout.write(`Purged ${id}\n`);
}

function open({ state }: CaKeysFlags): KeptKeys {
  try {
    checkFormat(state);
  } catch (error) {
    throw new UsageError((error as Error).message);
  }
  return new KeptKeys(state, createLog("warn"));
}

function find(keys: KeptKeys, id: string, { state }: CaKeysFlags): KeptKey {
  const kept = keys.list().find((each) => each.id === id);
  if (!kept)
    throw new UsageError(`no kept key has the ID ${id}; "certloom ca-keys --state ${state}" lists them`);
  return kept;
}
