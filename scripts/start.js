// npm start: installs, builds, issues the certificates of examples/quickstart and shows them.
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { installAndBuild, main, root, runCommand } from "./setup/command.js";

const STATE = ".certloom";

await main(() => {
  installAndBuild();
  certloom("local", "examples/quickstart", "--once", "--state", STATE);

  console.log("\nThe files:");
  for (const secret of foldersIn(join(STATE, "secrets")).flatMap(foldersIn)) {
    console.log(`  ${secret}/  ${namesIn(secret).join(" ")}`);
  }
  console.log(`\nTo look closer: node dist/certloom.js status --state ${STATE} -A`);
  return 0;
});

function certloom(...args) {
  console.log(`$ certloom ${args.join(" ")}`);
  runCommand(process.execPath, ["dist/certloom.js", ...args]);
}

function foldersIn(folder) {
  return namesIn(folder).map((name) => join(folder, name));
}

function namesIn(folder) {
  const names = existsSync(join(root, folder)) ? readdirSync(join(root, folder)) : [];
  return names.filter((name) => !name.startsWith("."));
}
