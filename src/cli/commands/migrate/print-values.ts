import { isUtf8 } from "node:buffer";
import { readFile } from "node:fs/promises";
import { buffer } from "node:stream/consumers";
import { stringify } from "yaml";
import { isRecord } from "../../../api/json.js";
import { messageOf } from "../../../runtime/log.js";
import { yamlDocuments } from "../../../store/folder/manifests/yaml-documents.js";
import { YamlError } from "../../../store/folder/manifests/yaml-error.js";
import { EXIT, UsageError } from "../../exit.js";
import { printable, printJson } from "../../output/print.js";
import { convertValues } from "./convert-values.js";

const HEADINGS = { refuse: "Not carried over", ignore: "Not needed" } as const;

/** The first line of what `helm get values` prints. For a release without values, the second is `null`. */
const HELM_HEADING = /^(USER-SUPPLIED|COMPUTED) VALUES:/;

/** `certloom migrate --values FILE`: prints our values, and on standard error what they leave out. */
export async function printConvertedValues(file: string, output?: "json"): Promise<void> {
  const { values, notes } = convertValues(await readValues(file));
  if (output === "json") {
    printJson({ values, notes });
  } else {
    process.stdout.write(stringify(values, { version: "1.1" }));
    for (const { effect, value, message } of notes) {
      process.stderr.write(`${printable(`${HEADINGS[effect]}: ${value}: ${message}`)}\n`);
    }
  }
  process.exitCode = notes.some(({ effect }) => effect === "refuse") ? EXIT.notWell : EXIT.ok;
}

async function readValues(file: string): Promise<Record<string, unknown>> {
  const bytes = await (file === "-" ? buffer(process.stdin) : readFile(file)).catch((error: unknown) => {
    throw new UsageError(`cannot read ${file}: ${messageOf(error)}`);
  });
  if (!isUtf8(bytes) || bytes.includes(0)) throw new Error(`${file}: not UTF-8 text; save it as UTF-8`);

  try {
    const text = new TextDecoder().decode(bytes).replace(HELM_HEADING, "");
    const documents = [...yamlDocuments(text)].filter(({ value }) => value !== null);
    const [values = {}] = documents.map(({ value }) => value);
    if (documents.length > 1 || !isRecord(values))
      throw new Error(`${file}: expected one map of Helm values`);
    return values;
  } catch (error) {
    throw error instanceof YamlError ? new Error(`${file}:${error.line}: ${error.message}`) : error;
  }
}
