import { Command } from "commander";
import { stringify } from "yaml";
import { definitions } from "../api/definitions.js";

/** kubectl reads YAML 1.1, in which a bare `on` or `no` is a boolean. */
const KUBECTL_YAML = { version: "1.1", aliasDuplicateObjects: false, lineWidth: 0 } as const;

/** `certloom crds`. */
export function crdsCommand(): Command {
  return new Command("crds")
    .description("print the CRDs and admission policies, for `kubectl apply --server-side -f -`")
    .action(() => {
      const documents = definitions().map((object) => `---\n${stringify(object, KUBECTL_YAML)}`);
      process.stdout.write(documents.join(""));
    });
}
