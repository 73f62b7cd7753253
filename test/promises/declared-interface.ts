// What a release promises and can be read without running it. Each function gives one line for each fact,
// so that a later release keeps the promise if it gives at least the same lines.
import { readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { build } from "esbuild";
import ts from "typescript";
import { CHART, type Manifest, objectsIn, run, tempDir } from "../harness/index.js";
import { ROOT } from "./releases.js";

/** `--help` leaves out hidden flags, so the commands themselves are asked. */
const PRINT_COMMANDS = `
  import { commands } from "./src/cli/commands.js";
  const describe = (command) => ({
    names: [command.name(), ...command.aliases()],
    options: command.options,
    arguments: command.registeredArguments,
    commands: command.commands.map(describe),
  });
  const loaded = await Promise.all(Object.values(commands).map(({ load }) => load()));
  console.log(JSON.stringify(loaded.map(describe)));
`;

/** The commands, with their arguments, flags and defaults. */
export async function commandFacts(): Promise<string[]> {
  const folder = tempDir();
  symlinkSync(join(ROOT, "node_modules"), join(folder, "node_modules"));
  const outfile = join(folder, "commands.mjs");
  const stdin = { contents: PRINT_COMMANDS, resolveDir: ROOT };
  await build({ stdin, outfile, bundle: true, packages: "external", platform: "node", format: "esm" });
  return JSON.parse(await run(process.execPath, [outfile])).flatMap((command) => factsOfCommand(command));
}

function factsOfCommand(command: Manifest, parent = "certloom"): string[] {
  const facts = [
    ...command.arguments.map(({ variadic }, index) => `takes argument ${index + 1}${variadic ? "..." : ""}`),
    `needs ${command.arguments.filter(({ required }) => required).length} arguments`,
    `needs ${command.options.filter(({ mandatory }) => mandatory).length} flags`,
    ...command.options.flatMap(factsOfFlag),
  ];
  return command.names.flatMap((name) => [
    ...facts.map((fact) => `${parent} ${name} ${fact}`),
    ...command.commands.flatMap((each) => factsOfCommand(each, `${parent} ${name}`)),
  ]);
}

function factsOfFlag({ long, short, required, optional, argChoices = [], ...flag }: Manifest): string[] {
  const forms = [...(required ? [] : [""]), ...(required || optional ? ["=VALUE"] : [])];
  const usual = flag.defaultValueDescription ?? JSON.stringify(flag.defaultValue);
  return [
    ...[long, short].filter(Boolean).flatMap((name) => forms.map((form) => name + form)),
    ...argChoices.map((choice) => `${long}=${choice}`),
    ...(usual ? [`${long} defaults to ${usual}`] : []),
  ];
}

/** The programs and library entries of the package: each export, with its members and parameters. */
export async function exportFacts(): Promise<string[]> {
  const { bin, exports } = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));
  const sourceOf = (entry: string) =>
    join(ROOT, exports[entry].types.replace("dist/types", "src").replace(".d.ts", ".ts"));
  const program = ts.createProgram(Object.keys(exports).map(sourceOf), {
    module: ts.ModuleKind.NodeNext,
    target: ts.ScriptTarget.ES2023,
    strict: true,
    types: [],
  });
  const checker = program.getTypeChecker();

  const facts = Object.keys(bin).map((name) => `program ${name}`);
  for (const entry of Object.keys(exports)) {
    const built = await import(join(ROOT, exports[entry].default));
    facts.push(...Object.keys(built).map((name) => `${entry} ${name} is a value`));
    const module = checker.getSymbolAtLocation(program.getSourceFile(sourceOf(entry)));
    for (const exported of checker.getExportsOfModule(module)) {
      facts.push(...factsOfExport(checker, exported).map((fact) => `${entry} ${exported.name} ${fact}`));
    }
  }
  return facts;
}

function factsOfExport(checker: ts.TypeChecker, exported: ts.Symbol): string[] {
  const symbol = exported.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(exported) : exported;
  const isOurs = ({ declarations }: ts.Symbol) =>
    declarations?.some((each) => !each.getSourceFile().fileName.includes("node_modules"));
  const isType = symbol.flags & ts.SymbolFlags.Type;
  const type = isType ? checker.getDeclaredTypeOfSymbol(symbol) : checker.getTypeOfSymbol(symbol);
  const members = type.getProperties().filter((member) => isOurs(member) && !member.name.startsWith("#"));
  const parameters = type.getCallSignatures().flatMap((signature) => signature.declaration?.parameters ?? []);

  return [
    "is exported",
    ...members.map(({ name }) => `has ${name}`),
    ...members.filter(({ flags }) => flags & ts.SymbolFlags.Optional).map(({ name }) => `may lack ${name}`),
    ...parameters.map((_, index) => `takes argument ${index + 1}`),
    `needs ${parameters.filter((each) => !checker.isOptionalParameter(each)).length} arguments`,
  ];
}

/** The names, versions, columns and fields of the CRDs among `definitions`. */
export function crdFacts(definitions: Manifest[]): string[] {
  return definitions
    .filter(({ kind }) => kind === "CustomResourceDefinition")
    .flatMap(({ metadata, spec }) => {
      const versions = spec.versions.filter(({ served }) => served);
      return versions.flatMap(({ name, schema, subresources = {}, additionalPrinterColumns = [] }) =>
        [
          `is ${spec.scope}`,
          ...[spec.names.kind, ...(spec.names.shortNames ?? [])].map((each) => `is called ${each}`),
          ...Object.keys(subresources).map((each) => `has the subresource ${each}`),
          ...additionalPrinterColumns.map((column) => `has the column ${column.name}`),
          ...factsOfSchema(schema.openAPIV3Schema, ""),
        ].map((fact) => `${metadata.name}/${name} ${fact}`),
      );
    });
}

function factsOfSchema(schema: Manifest, path: string): string[] {
  const { type, properties = {}, items, additionalProperties, required = [] } = schema;
  return [
    `${path} is ${type}`,
    `${path} needs [${[...required].sort()}]`,
    ...(schema.enum ?? []).map((value) => `${path} may be ${value}`),
    ...("default" in schema ? [`${path} defaults to ${JSON.stringify(schema.default)}`] : []),
    ...Object.entries(properties).flatMap(([name, field]) => factsOfSchema(field, `${path}.${name}`)),
    ...(items ? factsOfSchema(items, `${path}[]`) : []),
    ...(additionalProperties?.type ? factsOfSchema(additionalProperties, `${path}.*`) : []),
  ];
}

/** The chart's values, with their defaults. */
export function chartValues(): Manifest {
  return objectsIn(readFileSync(join(CHART, "values.yaml"), "utf8"))[0];
}

/** Each path in `value`, and what `describe` says of the text, number or boolean at its end. */
export function pathFacts(value: unknown, describe: (leaf: unknown) => string, path = ""): string[] {
  if (typeof value !== "object" || value === null) return [`${path} is ${describe(value)}`];
  const step = (key: string) => (Array.isArray(value) ? "[]" : `.${key}`);
  return [
    path,
    ...Object.entries(value).flatMap(([key, each]) => pathFacts(each, describe, path + step(key))),
  ];
}
