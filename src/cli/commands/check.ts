import { statSync } from "node:fs";
import { normalize } from "node:path";
import { Command } from "commander";
import { definedKinds } from "../../api/definitions.js";
import { type Kind, resourceName } from "../../api/kind.js";
import { ConfigMap, Namespace, Secret } from "../../api/kubernetes/core.js";
import type { Requester } from "../../api/policy/approval.js";
import { counted } from "../../api/text-values.js";
import { policyProblems } from "../../preflight/check/policies.js";
import { referenceWarnings } from "../../preflight/check/references.js";
import { gatherDeclarations } from "../../store/folder/manifests/duplicates.js";
import { findManifestFiles } from "../../store/folder/manifests/find-files.js";
import { describeProblem, type ManifestProblem } from "../../store/folder/manifests/problem.js";
import {
  type ManifestFile,
  MOST_FILE_BYTES,
  readManifestFile,
  readManifests,
} from "../../store/folder/manifests/read-manifests.js";
import { outputFlag } from "../connect.js";
import { EXIT, UsageError } from "../exit.js";
import { requesterFlag } from "../flags/requester-flag.js";
import { features } from "../operator/features.js";
import { printable, printJson } from "../output/print.js";
import { showProgress } from "../output/progress.js";

const STANDARD_INPUT = "-";

interface CheckFlags {
  readonly namespace?: string;
  readonly strict?: boolean;
  readonly requester?: Requester;
  readonly output?: "json";
}

/** `certloom check`. */
export function checkCommand(): Command {
  return new Command("check")
    .description("Validate manifests offline. Exits with 1 if any is not valid.")
    .argument("<paths...>", "files, folders, or - for standard input")
    .option("-n, --namespace <name>", "the namespace of objects that name none (default: `default`)")
    .option("--strict", "exit with 1 on warnings too")
    .addOption(requesterFlag("nobody, as in a folder"))
    .addOption(outputFlag())
    .action(check);
}

async function check(paths: string[], flags: CheckFlags): Promise<void> {
  const files = await readManifestsAt(paths, flags.namespace);
  const manifests = files.flatMap((file) => file.manifests);
  const { byId, problems: duplicates } = gatherDeclarations(manifests);
  const problems = [
    ...files.flatMap((file) => file.problems),
    ...duplicates,
    ...referenceWarnings([...byId.values()]),
    ...(await policyProblems([...byId.values()], flags.requester)),
  ];
  problems.sort(byPlace);

  const errors = problems.filter(({ severity }) => severity === "error").length;
  const warnings = problems.length - errors;
  const passedOver = files.reduce((sum, file) => sum + file.passedOver, 0);
  const valid = errors === 0 && !(flags.strict && warnings > 0);

  if (flags.output === "json") {
    printJson({ valid, files: files.length, objects: manifests.length, passedOver, problems });
  } else {
    const checked = `Checked ${counted(manifests.length, "object")} in ${counted(files.length, "file")}`;
    const others = passedOver > 0 ? ` (and passed over ${passedOver} of other kinds)` : "";
    const verdict =
      problems.length > 0 ? `${counted(errors, "error")}, ${counted(warnings, "warning")}` : "all valid";
    const lines = [...problems.map(describeProblem), `${checked}${others}: ${verdict}.`];
    process.stdout.write(`${lines.map(printable).join("\n")}\n`);
  }
  process.exitCode = valid ? EXIT.ok : EXIT.notWell;
}

/** Reads files, folders and `-` for standard input. */
export function readManifestsAt(paths: readonly string[], namespace?: string): Promise<ManifestFile[]> {
  return readAll([...new Set(paths.flatMap(filesAt))], namespace);
}

/** A file named on the command line is read whatever its extension. */
function filesAt(path: string): string[] {
  if (path === STANDARD_INPUT) return [path];
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats) throw new UsageError(`${path}: no such file or folder`);
  if (!stats.isDirectory()) return [normalize(path)];

  const { files, unreadable } = findManifestFiles(path);
  if (files.size + unreadable.size === 0) throw new UsageError(`${path} holds no .yaml, .yml or .json file`);
  return [...files.keys(), ...unreadable.keys()];
}

async function readAll(paths: readonly string[], namespace: string | undefined): Promise<ManifestFile[]> {
  const kinds = checkedKinds();
  const progress = showProgress("Checking files");
  const files: ManifestFile[] = [];
  for (const path of paths) {
    if (path === STANDARD_INPUT) {
      files.push(readManifests("<stdin>", await readStandardInput(), kinds, namespace));
    } else {
      progress.update(files.length, paths.length);
      files.push(readManifestFile(path, kinds, namespace));
    }
  }
  progress.clear();
  return files;
}

function checkedKinds(): Kind[] {
  const kinds = [
    ...features.flatMap((feature) => feature.kinds),
    Secret,
    ConfigMap,
    Namespace,
    ...definedKinds,
  ];
  return [...new Map(kinds.map((kind) => [resourceName(kind), kind])).values()];
}

/** Stops reading just past the size limit. The manifest reader then refuses the input. */
async function readStandardInput(): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let length = 0;
  for await (const chunk of process.stdin) {
    chunks.push(chunk);
    length += chunk.length;
    if (length > MOST_FILE_BYTES) break;
  }
  return Buffer.concat(chunks);
}

function byPlace(a: ManifestProblem, b: ManifestProblem): number {
  return a.file.localeCompare(b.file, "en") || (a.line ?? 0) - (b.line ?? 0);
}
