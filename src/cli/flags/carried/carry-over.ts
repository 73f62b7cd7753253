import { type Command, Option } from "commander";
import { commaList } from "../../../api/text-values.js";
import { messageOf } from "../../../runtime/log.js";
import { UsageError } from "../../exit.js";
import { carriedFlags, type FlagRow, featureGates, type Treatment } from "./table.js";

/** cert-manager's controllers that are parts of one of ours. */
const CONTROLLER_PARTS: readonly (readonly [RegExp, string])[] = [
  [/^certificates-[a-z-]+$/, "certificates"],
  [/^certificate(signing)?requests-issuer-[a-z]+$/, "certificaterequests"],
];

function byName(rows: readonly FlagRow[]): [string, Treatment][] {
  return rows.flatMap(([names, treatment]) =>
    names.split(" ").map((name): [string, Treatment] => [name, treatment]),
  );
}

/** Lets a command take the flags of cert-manager's controller and of trust-manager. Its help leaves them out. */
export function addCarriedFlags(command: Command): Command {
  for (const [name] of byName(carriedFlags)) {
    const flags = name.endsWith("?") ? `--${name.slice(0, -1)} [true|false]` : `--${name} <value>`;
    const option = new Option(name === "v" ? `-v, ${flags}` : flags).hideHelp();
    command.addOption(name.endsWith("?") ? option.preset("true") : option);
  }
  const gates = new Option("--feature-gates <list>").hideHelp();
  return command.addOption(
    gates.argParser((text, earlier: string[] = []) => [...earlier, ...commaList(text)]),
  );
}

/**
 * Turns the carried flags that a command was given into its own, which win where both are given. Returns a line
 * for the log on each flag that has no effect, and throws for one that is refused.
 */
export function carryOver(command: Command): string[] {
  const notes: string[] = [];
  const controllers = ourControllers(command.getOptionValue("controllers"), notes);

  for (const { label, value, treatment } of [...givenFlags(command), ...givenGates(command)]) {
    if (treatment.kind === "refused") throw new UsageError(`${label} is not supported: ${treatment.text}`);
    if (treatment.kind === "no effect") {
      notes.push(`${label} has no effect: ${treatment.text}`);
      continue;
    }
    try {
      const { values = {}, without = [] } = treatment.apply(value);
      controllers.push(...without.map((name) => `-${name}`));
      for (const [name, setting] of Object.entries(values)) {
        if (command.getOptionValueSource(name) !== "cli") command.setOptionValue(name, setting);
      }
    } catch (error) {
      throw new UsageError(`${label}=${value} is not supported: ${messageOf(error)}`);
    }
  }
  command.setOptionValue("controllers", controllers);
  return notes;
}

interface Given {
  readonly label: string;
  readonly value: string;
  readonly treatment: Treatment;
}

function givenFlags(command: Command): Given[] {
  return byName(carriedFlags).flatMap(([name, treatment]) => {
    const label = `--${name.replace("?", "")}`;
    const value: string | undefined = command.getOptionValue(new Option(label).attributeName());
    // Go also takes -v=2, of which commander leaves "=2".
    return value === undefined ? [] : [{ label, value: value.replace(/^=/, ""), treatment }];
  });
}

function givenGates(command: Command): Given[] {
  const known = new Map(byName(featureGates));
  const entries: string[] = command.getOptionValue("featureGates") ?? [];
  return entries.map((entry) => {
    const [name = "", value = ""] = entry.split("=").map((part) => part.trim());
    const treatment = known.get(name) ?? {
      kind: "refused",
      text: "cert-manager has no such gate; remove it",
    };
    return { label: `--feature-gates ${name}`, value, treatment };
  });
}

/**
 * Translates `--controllers` into our names. A cert-manager controller that is only part of one of ours can
 * be enabled, but not disabled by itself.
 */
function ourControllers(entries: readonly string[], notes: string[]): string[] {
  const ours = entries.flatMap((entry) => {
    const name = entry.replace(/^-/, "");
    const whole = CONTROLLER_PARTS.find(([pattern]) => pattern.test(name))?.[1];
    if (!whole) return [entry];
    if (name === entry) return [whole];
    if (!name.endsWith("-venafi")) {
      throw new UsageError(`--controllers cannot leave out ${name} alone: leave out ${whole}, or keep it`);
    }
    notes.push(`--controllers ${entry} has no effect: there is no Venafi issuer`);
    return [];
  });
  return ours.length === 0 && entries.length > 0 ? ["*"] : ours;
}
