import { Command, Option } from "commander";
import { Secret } from "../../api/kubernetes/core.js";
import { type InventoryEntry, inventoryKinds, takeInventory } from "../../insight/inventory/inventory.js";
import { Lookup, mayList } from "../../insight/objects/lookup.js";
import { systemClock } from "../../time/clock.js";
import { addConnectFlags, type ConnectFlags, withStore } from "../connect.js";
import { EXIT } from "../exit.js";
import { addNamespaceFlags, type NamespaceFlags } from "../flags/namespace-flags.js";
import { formatCsv } from "../output/csv.js";
import { formatTable, printable, printJson } from "../output/print.js";
import { fromNow } from "../output/status-table.js";

interface InventoryFlags extends Omit<ConnectFlags, "output">, NamespaceFlags {
  readonly output?: "json" | "csv";
  readonly unmanaged?: boolean;
  readonly strict?: boolean;
}

const CSV_COLUMNS = [
  "kind",
  "namespace",
  "name",
  "field",
  "subject",
  "issuer",
  "names",
  "serial",
  "fingerprint",
  "isCA",
  "key",
  "notBefore",
  "notAfter",
  "expires",
  "managedBy",
  "usedBy",
  "weaknesses",
] as const;

/** `certloom inventory`. */
export function inventoryCommand(): Command {
  const command = new Command("inventory")
    .description(
      "List every certificate, managed or not: who uses it, when it ends, and what is weak about it.",
    )
    .addOption(new Option("-o, --output <format>", "print for a program to read").choices(["json", "csv"]))
    .option("--unmanaged", "only those that no Certificate renews")
    .option("--strict", "exit with 1 if any has a weakness");
  return addNamespaceFlags(addConnectFlags(command, { output: false })).action(inventory);
}

async function inventory({ output, unmanaged, strict, ...flags }: InventoryFlags): Promise<void> {
  await withStore(flags, inventoryKinds, async ({ store, namespace }) => {
    const seesAll =
      flags.allNamespaces || (flags.namespace === undefined && (await mayList(store, Secret, undefined)));
    const now = systemClock.now();
    const { certificates: all, unseen } = await takeInventory(
      new Lookup(store),
      { ...flags, namespace: seesAll ? undefined : namespace },
      now,
    );
    const certificates = all.filter(({ managedBy }) => !unmanaged || !managedBy);

    if (output === "json") printJson({ certificates, unseen });
    else if (output === "csv") process.stdout.write(formatCsv([CSV_COLUMNS, ...certificates.map(csvRow)]));
    else if (certificates.length > 0) process.stdout.write(inventoryTable(certificates, now));
    else process.stderr.write("No certificates found.\n");

    if (!seesAll && flags.namespace === undefined)
      unseen.unshift(`Secrets outside the namespace ${namespace}`);
    if (unseen.length > 0)
      process.stderr.write(`Left out, as you may not read them: ${printable(unseen.join(", "))}\n`);
    process.exitCode =
      strict && certificates.some(({ weaknesses }) => weaknesses.length > 0) ? EXIT.notWell : EXIT.ok;
  });
}

function csvRow(entry: InventoryEntry): string[] {
  const cells = { ...entry, weaknesses: entry.weaknesses.map(({ reason }) => reason) };
  return CSV_COLUMNS.map((column) => [cells[column] ?? []].flat().join("; "));
}

function inventoryTable(entries: readonly InventoryEntry[], now: Date): string {
  const rows = entries.map(
    ({ kind, namespace, name, subject, names, expires, managedBy, usedBy, weaknesses }) => [
      kind,
      namespace ?? "-",
      name,
      subject || names?.[0] || "-",
      expires ? `${expires.slice(0, 10)} (${fromNow(expires, now)})` : "-",
      managedBy ?? "-",
      weaknesses.map(({ reason }) => reason).join(",") || "-",
      usedBy.join(", ") || "-",
    ],
  );
  return formatTable([
    ["KIND", "NAMESPACE", "NAME", "SUBJECT", "EXPIRES", "MANAGED BY", "WEAKNESSES", "USED BY"],
    ...rows,
  ]);
}
