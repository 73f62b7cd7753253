import { createHash } from "node:crypto";
import { readFile } from "node:fs/promises";
import { rootCertificates } from "node:tls";
import * as z from "zod";
import { parseRoots, type Roots } from "./roots.js";

/** The public roots that `useDefaultCAs` stands for. */
export interface DefaultCas {
  /** As `status.defaultCAVersion` shows it. */
  readonly version: string;
  readonly roots: Roots;
}

const caPackage = z.object({ name: z.string().min(1), version: z.string().min(1), bundle: z.string() });

function fromPackage({ name, version, bundle }: z.infer<typeof caPackage>): DefaultCas {
  const hash = createHash("sha256").update(bundle).digest("hex").slice(0, 16);
  return { version: `${name}-${version}-${hash}`, roots: parseRoots(bundle, "its bundle") };
}

/** Mozilla's list, as it is built into this Node. */
export function nodeDefaultCas(): DefaultCas {
  return fromPackage({ name: "node", version: process.versions.node, bundle: rootCertificates.join("\n") });
}

/** Reads a package in trust-manager's form: JSON with `name`, `version` and `bundle`. */
export async function loadDefaultCas(path: string): Promise<DefaultCas> {
  const parsed = caPackage.safeParse(JSON.parse(new TextDecoder().decode(await readFile(path))));
  if (!parsed.success) throw new Error('it must be a JSON object with "name", "version" and "bundle"');
  return fromPackage(parsed.data);
}
