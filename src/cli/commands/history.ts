import { Command, Option } from "commander";
import * as z from "zod";
import { HistoryBatch } from "../../api/certloom/history-batch.js";
import type { HistoryEntry } from "../../authority/history/entry.js";
import type { HistoryFilter } from "../../authority/history/filter.js";
import { readHistory } from "../../authority/history/read.js";
import { DAY, later, systemClock } from "../../time/clock.js";
import { durationOf } from "../../time/duration.js";
import { addConnectFlags, type ConnectFlags, withStore } from "../connect.js";
import { EXIT, flagValue, UsageError } from "../exit.js";
import { historyCsv, historyTable } from "../output/history-formats.js";
import { printJson } from "../output/print.js";

interface HistoryFlags
  extends Omit<ConnectFlags, "output">,
    Pick<HistoryFilter, "certificate" | "issuer" | "host" | "serial" | "since" | "until"> {
  readonly output?: "table" | "json" | "csv";
  readonly denied?: boolean;
}

function parseSerial(text: string): string {
  const serial = text.trim();
  if (!/^(0x)?[0-9a-f]+(:[0-9a-f]+)*$/i.test(serial)) {
    throw new Error("It must be hexadecimal, as `openssl x509 -serial` prints it after the =.");
  }
  return serial;
}

/** A bare date is a day in UTC, and `intoDay` says which moment of it is meant. */
function timeFlag(name: string, description: string, intoDay: number): Option {
  function parse(text: string): Date {
    if (z.iso.date().safeParse(text).success) return later(new Date(text), intoDay);
    if (z.iso.datetime({ offset: true }).safeParse(text).success) return new Date(text);
    const age = /^\d+d$/.test(text) ? Number.parseInt(text, 10) * DAY : durationOf(text);
    if (age !== undefined && age >= 0) return later(systemClock.now(), -age);
    throw new Error("It must be a date (2030-01-31), a time (2030-01-31T09:00:00Z) or an age (24h, 30d).");
  }
  return new Option(`--${name} <time>`, description).argParser(flagValue(parse));
}

/** `certloom history`. */
export function historyCommand(): Command {
  const command = new Command("history")
    .description("Show which certificates were issued to whom, and which requests were denied; oldest first.")
    .argument("[certificate]", "only this Certificate")
    .option("--certificate <name>", "the same as the argument")
    .option("--issuer <name>", "only from this issuer: NAME or KIND/NAME")
    .option("--host <name>", "only what is good for this DNS name or IP address")
    .option("--serial <hex>", "only this serial; without -n, in every namespace", flagValue(parseSerial))
    .addOption(timeFlag("since", "only from this date, time or age on", 0))
    .addOption(timeFlag("until", "only up to this date, time or age", DAY - 1))
    .option("--denied", "only denials")
    .addOption(new Option("-o, --output <format>", "how to print").choices(["table", "json", "csv"]));
  return addConnectFlags(command, { output: false }).action(history);
}

async function history(name: string | undefined, { output, ...flags }: HistoryFlags): Promise<void> {
  const { issuer, host, serial, since, until, certificate = name } = flags;
  if (name !== undefined && name !== certificate) throw new UsageError("name the Certificate only once");
  if (since && until && since > until) throw new UsageError("--since must not be later than --until");

  await withStore(flags, [HistoryBatch], async ({ store, scope }) => {
    // A search by serial number covers all namespaces, since the user may not know the right one.
    const namespace = serial && !flags.namespace ? undefined : scope.namespace;
    const outcome = flags.denied ? "Denied" : undefined;
    const filter = { namespace, certificate, issuer, host, serial, since, until, outcome } as const;
    const entries = await readHistory(store, filter, (batch) => {
      process.stderr.write(`HistoryBatch ${batch} is damaged, so its entries are missing; restore it\n`);
      process.exitCode = EXIT.notWell;
    });

    if (output === "json") printJson(byOutcome(entries));
    else if (output === "csv") process.stdout.write(historyCsv(entries));
    else if (entries.length > 0) process.stdout.write(historyTable(entries));
    else
      process.stderr.write(`No entries${namespace ? ` in namespace ${namespace}; -A looks in all` : ""}.\n`);
  });
}

function byOutcome(entries: readonly HistoryEntry[]): Record<"certificates" | "denials", HistoryEntry[]> {
  return {
    certificates: entries.filter(({ outcome }) => outcome === "Issued"),
    denials: entries.filter(({ outcome }) => outcome === "Denied"),
  };
}
