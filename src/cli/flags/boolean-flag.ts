import { InvalidArgumentError, Option } from "commander";
import { booleanOf } from "../../api/text-values.js";

/** A switch as Go programs take it: `--name`, `--name=true` or `--name=false`. */
export function booleanFlag(name: string, description: string, byDefault: boolean): Option {
  return new Option(`--${name} [true|false]`, description)
    .preset("true")
    .default(byDefault)
    .argParser(parseBoolean);
}

function parseBoolean(text: string): boolean {
  const value = booleanOf(text);
  if (value === undefined) throw new InvalidArgumentError("Write =true or =false.");
  return value;
}
