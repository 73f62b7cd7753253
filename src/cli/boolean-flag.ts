import { InvalidArgumentError, Option } from "commander";

/** A switch as Go programs take it: `--name`, `--name=true` or `--name=false`. */
export function booleanFlag(name: string, description: string, byDefault: boolean): Option {
  return new Option(`--${name} [true|false]`, description)
    .preset("true")
    .default(byDefault)
    .argParser(parseBoolean);
}

function parseBoolean(text: string): boolean {
  if (/^(true|t|1)$/i.test(text)) return true;
  if (/^(false|f|0)$/i.test(text)) return false;
  throw new InvalidArgumentError("Write =true or =false.");
}
