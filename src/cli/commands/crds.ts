import { Command, Option } from "commander";
import { stringify } from "yaml";
import { definitions } from "../../api/definitions.js";
import { MUTATING_POLICY_VERSIONS, requesterStamp } from "../../api/request-policies.js";

/** kubectl reads YAML 1.1, in which a bare `on` or `no` is a boolean. */
const KUBECTL_YAML = { version: "1.1", aliasDuplicateObjects: false, lineWidth: 0 } as const;

/** `certloom crds`. */
export function crdsCommand(): Command {
  return new Command("crds")
    .description("print the CRDs and admission policies, for `kubectl apply --server-side -f -`")
    .addOption(
      new Option(
        "--mutating-policy <version>",
        "also name the requester in each request; the cluster must serve MutatingAdmissionPolicy at this version",
      ).choices(MUTATING_POLICY_VERSIONS),
    )
    .action(({ mutatingPolicy }: { mutatingPolicy?: string }) => {
      const objects = [...definitions(), ...(mutatingPolicy ? requesterStamp(mutatingPolicy) : [])];
      const documents = objects.map((object) => `---\n${stringify(object, KUBECTL_YAML)}`);
      process.stdout.write(documents.join(""));
    });
}
