#!/usr/bin/env node
import { Command, CommanderError } from "commander";
import manifest from "../../package.json" with { type: "json" };
import { commands } from "./commands.js";
import { EXIT, UsageError } from "./exit.js";

const program = new Command("certloom")
  .description("Issues, renews, distributes and serves TLS certificates, on Kubernetes or from a folder.")
  .version(manifest.version)
  .enablePositionalOptions()
  .exitOverride();

// Only the command that was asked for is loaded. For the help page and for mistakes, names and summaries are enough.
const asked = process.argv.slice(2).find((word) => word !== "help" && !word.startsWith("-"));
for (const [name, { summary, load }] of Object.entries(commands)) {
  const command = name === asked ? await load() : new Command(name);
  program.addCommand(command.summary(summary).exitOverride());
}

// The reader of a pipe, such as `head`, may stop reading.
process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  if (error.code !== "EPIPE") throw error;
});

try {
  await program.parseAsync();
} catch (error) {
  if (error instanceof CommanderError) {
    process.exitCode = error.exitCode === 0 ? EXIT.ok : EXIT.wrongCall;
  } else {
    process.stderr.write(`error: ${error instanceof Error ? error.message : error}\n`);
    process.exitCode = error instanceof UsageError ? EXIT.wrongCall : EXIT.notWell;
  }
}
