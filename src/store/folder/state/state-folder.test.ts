import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import fc from "fast-check";
import { expect, it } from "vitest";
import { base64, ConfigMap } from "../../../api/kubernetes/core.js";
import { idOf } from "./records.js";
import { StateFolder } from "./state-folder.js";

const complain = (...what: unknown[]) => expect.unreachable(JSON.stringify(what));
const log = { info: complain, warn: complain, error: complain };

/** Keys like the folder's own names are among them. */
const keys = fc.constantFrom("a", "tls.crt", ".hidden", "data", ".draft", "__proto__");
const files = fc.array(fc.tuple(keys, fc.uint8Array().map(base64))).map(Object.fromEntries);
const names = fc.constantFrom("one", "two.example");
const changes = fc.array(fc.tuple(names, fc.option(files, { freq: 4 })), { maxLength: 8 });

function shownIn(folder: string): Record<string, string> | undefined {
  if (!existsSync(folder)) return undefined;
  const shown = readdirSync(folder).filter((name) => !name.startsWith(".."));
  return Object.fromEntries(shown.map((name) => [name, base64(readFileSync(join(folder, name)))]));
}

it("shows the last data as files after any writes and removals, and reads the same records again", () => {
  const property = fc.property(changes, (steps) => {
    const path = mkdtempSync(join(tmpdir(), "certloom-"));
    try {
      const state = new StateFolder(path, () => true, log);
      for (const [index, [name, binaryData]] of steps.entries()) {
        const metadata = { namespace: "default", name, resourceVersion: String(index + 1) };
        const id = idOf(ConfigMap, metadata);
        if (binaryData)
          state.put(id, { object: { apiVersion: "v1", kind: "ConfigMap", metadata, binaryData } });
        else state.remove(id);
        expect(shownIn(join(path, id))).toEqual(binaryData ?? undefined);
      }

      const reopened = new StateFolder(path, () => true, log);
      reopened.audit(Number.POSITIVE_INFINITY);
      expect(reopened.all()).toEqual(state.all());
    } finally {
      rmSync(path, { recursive: true });
    }
  });
  fc.assert(property, { seed: 1, numRuns: 60 });
});
