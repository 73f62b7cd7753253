import { apiVersionOf, type Kind, type Problem } from "../../../api/kind.js";
import { editDistance } from "../../../api/schema/suggestion.js";

/** Groups that once served kinds of ours, under other schemas. */
const FORMER_GROUPS = ["certmanager.k8s.io", "extensions"];

/** Groups of which we serve every kind, so that an unknown one is a mistake. */
const WHOLE_GROUPS = ["cert-manager.io", "acme.cert-manager.io"];

/** Which of `kinds` an object is; else the slip that keeps it from being one; else nothing. */
export function recogniseKind(
  object: Record<string, unknown>,
  kinds: readonly Kind[],
): Kind | Problem | undefined {
  for (const field of ["apiVersion", "kind"].filter((each) => !(each in object))) {
    const written = Object.keys(object).find((each) => each.toLowerCase() === field.toLowerCase());
    if (written) return { path: [written], message: `${written} is unknown; did you mean "${field}"?` };
  }

  const { apiVersion, kind: name } = object;
  const namesakes = kinds.filter(({ kind }) => kind === name);
  if (typeof name !== "string") return { path: ["kind"], message: "kind is missing" };
  if (typeof apiVersion !== "string") {
    const cure = namesakes[0] ? `; write apiVersion: ${apiVersionOf(namesakes[0])}` : "";
    return name === "Kustomization"
      ? undefined
      : { path: ["apiVersion"], message: `apiVersion is missing${cure}` };
  }

  const exact = namesakes.find((kind) =>
    kind.versions.some((each) => apiVersionOf(kind, each) === apiVersion),
  );
  if (exact) return exact;

  const [first = "", version] = apiVersion.split("/");
  const group = version === undefined && !first.includes(".") ? "" : first;
  const meant = namesakes.find(
    (kind) =>
      group === "" || FORMER_GROUPS.includes(group) || isSlip(group, kind.group) || isSibling(group, kind),
  );
  if (meant) {
    const message = `apiVersion "${apiVersion}" has no ${name}; did you mean "${apiVersionOf(meant)}"?`;
    return { path: ["apiVersion"], message };
  }

  const misspelt = kinds.find(
    (kind) => kind.group === group && (isSlip(name, kind.kind) || name.toLowerCase() === kind.plural),
  );
  if (!misspelt && !WHOLE_GROUPS.includes(group)) return undefined;
  const cure = misspelt ? `; did you mean "${misspelt.kind}"?` : ` in ${group}`;
  return { path: ["kind"], message: `kind "${name}" is unknown${cure}` };
}

/** `cert-manager.io` for `trust.cert-manager.io`, and the reverse. */
function isSibling(group: string, kind: Kind): boolean {
  const family = ["cert-manager.io", "acme.cert-manager.io", "trust.cert-manager.io"];
  return family.includes(group) && family.includes(kind.group);
}

/** Short names get less room, or TCPRoute would pass for a misspelt TLSRoute. */
function isSlip(written: string, known: string): boolean {
  const tolerance = known.length < 10 ? 1 : 2;
  if (Math.abs(written.length - known.length) > tolerance) return false;
  return editDistance(written.toLowerCase(), known.toLowerCase()) <= tolerance;
}
