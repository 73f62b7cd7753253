import { expect, it, vi } from "vitest";
import { annotations } from "../../api/cert-manager/annotations.js";
import { rotationAnnotations } from "../../api/certloom/rotation.js";
import { Caches } from "../../runtime/caches.js";
import { familyChanges } from "./changes.js";
import { Families } from "./family.js";
import { RotationProgress } from "./progress.js";

const at = (name) => ({ namespace: "shop", name });
const issuer = {
  kind: "Issuer",
  metadata: { ...at("ca"), annotations: { [rotationAnnotations.mode]: "staged" } },
  spec: { ca: { secretName: "ca" } },
};
const goal = { record: { step: "Reissue" }, retired: [], passOver: new Set(), overdue: new Set() };

/** A rotation that re-issues a hundred leaves, on caches that the test feeds. */
function rotationOfLeaves() {
  const caches = new Caches({ watch: (_kind, _selection, report) => report({ type: "synced" }) }, undefined);
  const families = new Families({ cache: (kind, selection = {}) => caches.cache(kind, selection) }, "system");
  void families.certificates.loaded();

  let version = 0;
  const put = (cache, { metadata, ...rest }) => {
    const object = { ...rest, metadata: { ...metadata, resourceVersion: String(++version) } };
    cache.receive({ type: "changed", object });
  };
  const writeSecret = (name) =>
    put(families.secrets, {
      metadata: { ...at(name), annotations: { [annotations.certificateName]: name } },
    });
  put(families.issuers[0], issuer);
  for (let index = 0; index < 100; index++) {
    const name = `web-${index}`;
    const spec = { secretName: name, issuerRef: { name: "ca" } };
    put(families.certificates, { kind: "Certificate", metadata: at(name), spec });
    writeSecret(name);
  }

  const renewed = new Set();
  const read = vi.fn(async ({ name }) => ({ isFromOtherThan: () => !renewed.has(name) }));
  const dependencies = { families, leaves: { read }, holders: { subscribe: () => [] } };
  const subject = { issuer, caSecret: at("ca") };
  const progress = new RotationProgress(dependencies, subject);
  const wake = vi.fn();
  familyChanges(dependencies, () => new Map([["shop/ca", { progress }]])).follow(wake);
  const survey = () => progress.survey(subject, goal, "first goal", new Date());
  return { survey, writeSecret, renewed, read, wake };
}

it("looks at every leaf once, and from then on only at those that change", async () => {
  const { survey, writeSecret, renewed, read, wake } = rotationOfLeaves();
  expect((await survey()).awaited.count).toBe(100);
  read.mockClear();

  writeSecret("unrelated");
  await survey();
  expect([wake.mock.calls, read.mock.calls]).toEqual([[], []]);

  renewed.add("web-7");
  writeSecret("web-7");
  expect(wake.mock.calls).toEqual([[at("ca")]]);
  expect((await survey()).awaited.count).toBe(99);
  expect(read.mock.calls).toEqual([[at("web-7")]]);
});
