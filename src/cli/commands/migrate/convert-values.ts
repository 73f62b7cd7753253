import { CommanderError } from "commander";
import { isRecord, valueAt } from "../../../api/json.js";
import {
  flagRules,
  serviceAccountRule,
  type ValueOutcome,
  valueRules,
} from "../../../preflight/migrate/value-rules.js";
import { UsageError } from "../../exit.js";
import { carryOver } from "../../flags/carried/carry-over.js";
import { runCommand } from "../../operator/run.js";

type Values = Record<string, unknown>;

/** A value that does not carry over. One to `ignore` is not needed here. */
export interface ValueNote {
  readonly effect: "ignore" | "refuse";
  readonly value: string;
  readonly message: string;
}

/** The values of our chart that mean what `theirs` mean for cert-manager's, and what is left over. */
export function convertValues(theirs: Values): { values: Values; notes: ValueNote[] } {
  const isAccountMade = valueAt(theirs, ["serviceAccount", "create"]) !== false;
  const rules = { ...valueRules, "serviceAccount.name": serviceAccountRule(isAccountMade) };
  const values: Values = {};
  const notes: ValueNote[] = [];

  function apply(outcome: ValueOutcome, path: string): void {
    if (outcome.kind === "value") {
      setValue(values, outcome.path, outcome.value);
    } else if (outcome.kind === "flags") {
      for (const flag of joinValues(outcome.flags.map(String))) applyFlag(flag, path);
    } else {
      notes.push({ effect: outcome.kind, value: path, message: outcome.message });
    }
  }

  function applyFlag(flag: string, path: string): void {
    const [name = "", value] = flag.split("=");
    const rule = flagRules.get(name);
    if (rule && value) {
      apply(rule(value), path);
      return;
    }
    const verdict = checkFlag(flag);
    if (verdict) notes.push({ ...verdict, value: path });
    if (verdict?.effect !== "refuse") setValue(values, "operator.extraArgs", [flag]);
  }

  for (const [path, rule] of Object.entries(rules)) {
    const value = remainder(valueAt(theirs, path.split(".")), path, Object.keys(rules));
    if (value !== undefined) apply(rule(value), path);
  }

  for (const value of unknownPaths(theirs, "", Object.keys(rules))) {
    notes.push({ effect: "refuse", value, message: "our chart has no such value" });
  }
  return { values, notes };
}

/** `value` without the parts that have a rule of their own. Nothing if it is empty, as cert-manager's defaults are. */
function remainder(value: unknown, path: string, known: readonly string[]): unknown {
  if (value === null || value === "") return undefined;
  if (Array.isArray(value)) return value.length > 0 || path === "approveSignerNames" ? value : undefined;
  if (!isRecord(value)) return value;

  const entries = Object.entries(value).filter(([key, inner]) => {
    const innerPath = `${path}.${key}`;
    if (known.includes(innerPath)) return false;
    return !hasRuleBelow(innerPath, known) || remainder(inner, innerPath, known) !== undefined;
  });
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

function hasRuleBelow(path: string, known: readonly string[]): boolean {
  return known.some((each) => each.startsWith(`${path}.`));
}

function unknownPaths(values: Values, prefix: string, known: readonly string[]): string[] {
  return Object.entries(values).flatMap(([key, value]) => {
    const path = prefix + key;
    if (known.includes(path) || remainder(value, path, []) === undefined) return [];
    return isRecord(value) && hasRuleBelow(path, known) ? unknownPaths(value, `${path}.`, known) : [path];
  });
}

/** Several values add to the lists of flags and of variables. Any other value is replaced. */
function setValue(values: Values, path: string, value: unknown): void {
  const keys = path.split(".");
  const last = keys.pop() ?? path;
  let parent = values;
  for (const key of keys) {
    parent[key] ??= {};
    parent = parent[key] as Values;
  }
  const earlier = parent[last];
  const addsUp = path === "operator.extraArgs" || path === "operator.env";
  parent[last] = addsUp && Array.isArray(earlier) ? earlier.concat(value) : value;
}

/** Turns `["--flag", "value"]` into `["--flag=value"]`. */
function joinValues(words: readonly string[]): string[] {
  const flags: string[] = [];
  for (const word of words) {
    const isValue = !word.startsWith("-") && flags.length > 0;
    flags.push(isValue ? `${flags.pop()}=${word}` : word);
  }
  return flags;
}

/** Asks `certloom run` itself, so that the answer is the one that the operator will give. */
function checkFlag(flag: string): Omit<ValueNote, "value"> | undefined {
  const command = runCommand()
    .exitOverride()
    .configureOutput({ writeErr: () => {} });
  try {
    const { operands, unknown } = command.parseOptions([flag]);
    if (operands.length + unknown.length > 0) {
      return { effect: "refuse", message: `certloom run has no flag ${flag.split("=")[0]}` };
    }
    const notes = carryOver(command);
    return notes.length > 0 ? { effect: "ignore", message: notes.join("; ") } : undefined;
  } catch (error) {
    if (!(error instanceof UsageError || error instanceof CommanderError)) throw error;
    return { effect: "refuse", message: error.message.replace(/^error: /, "") };
  }
}
