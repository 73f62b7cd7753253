import { stringify } from "yaml";
import { definitions } from "../src/api/definitions.js";
import { requesterStamp } from "../src/api/request-policies.js";

/** Where the Helm chart keeps the CRDs and admission policies. */
export const CHART_DEFINITIONS = new URL("../deploy/chart/files/definitions.yaml", import.meta.url);

/** What `certloom crds --mutating-policy=v1` prints, as one list. */
export function chartDefinitions(): string {
  const list = stringify([...definitions(), ...requesterStamp("v1")], {
    version: "1.1",
    aliasDuplicateObjects: false,
    lineWidth: 0,
  });
  return `# Written by \`npm run reference\` from src/api.\n${list}`;
}
