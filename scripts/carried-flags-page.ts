import { carriedFlags, type FlagRow, featureGates } from "../src/cli/flags/carried/table.js";

function table(heading: string, rows: readonly FlagRow[], prefix: string): string {
  const lines = rows.map(([names, { kind, text }]) => {
    const list = names.split(" ").map((name) => `\`${prefix}${name.replace("?", "")}\``);
    return `| ${list.join(", ")} | ${kind} | ${text} |`;
  });
  return [`| ${heading} | Result | Details |`, "| --- | --- | --- |", ...lines].join("\n");
}

/** The page on the flags of cert-manager and trust-manager. */
export function carriedFlagsPage(): string {
  return `<!-- biome-ignore-all format: \`npm run reference\` makes this page from src/cli/carried-flags. -->

# Flags of cert-manager and trust-manager

\`certloom run\` knows every flag of cert-manager's controller and of trust-manager. Those that \`certloom run --help\`
lists mean the same here. The others are below. One that has no effect is named in the log at the start. One that is
refused stops the operator, with a message that says what to do instead.

${table("Flag", carriedFlags, "--")}

## Feature gates

${table("Entry of `--feature-gates`", featureGates, "")}

## Controllers

In \`--controllers\`, cert-manager's \`certificates-*\` mean our \`certificates\`, and its
\`certificaterequests-issuer-*\` and \`certificatesigningrequests-issuer-*\` for our \`certificaterequests\`. Such a part
cannot be left out by itself.
`;
}
