import { expect, it } from "vitest";
import { unloadedPolicyAmong } from "./manifests.js";

it.each([
  ["/missing/shop-policy.yaml", true],
  ["/missing/Policies", true],
  ["/missing/web.yaml", false],
])("%s, which cannot be opened, may hold a policy: %s", (file, expected) => {
  const cause = unloadedPolicyAmong([{ file, severity: "error", message: "cannot be read" }]);
  expect(cause).toBe(expected ? `${file}: cannot be read` : undefined);
});
