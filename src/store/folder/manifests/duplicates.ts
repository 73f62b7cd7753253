import { isDeepStrictEqual } from "node:util";
import { idOf } from "../state/records.js";
import { describeObject, describePlace, type ManifestProblem } from "./problem.js";
import type { Manifest } from "./read-manifests.js";

/** Manifests by the object that they declare. */
export interface Declarations {
  /** The first manifest of each object, by `idOf`. */
  readonly byId: Map<string, Manifest>;
  /** Objects that two manifests declare differently. */
  readonly contested: Set<string>;
  readonly problems: ManifestProblem[];
}

/** Finds the objects that are declared twice. Equal copies, as of a Namespace, are no problem. */
export function gatherDeclarations(manifests: Iterable<Manifest>): Declarations {
  const declarations: Declarations = { byId: new Map(), contested: new Set(), problems: [] };
  for (const manifest of manifests) {
    const { kind, object, file, line } = manifest;
    if (!object.metadata.name) continue;

    const id = idOf(kind, object.metadata);
    const first = declarations.byId.get(id);
    if (!first) declarations.byId.set(id, manifest);
    else if (!isDeepStrictEqual(first.object, object)) {
      const message = `also declared, differently, at ${describePlace(first)}; remove or rename one`;
      declarations.contested.add(id);
      declarations.problems.push({ file, line, severity: "error", object: describeObject(object), message });
    }
  }
  return declarations;
}
