import { expect, it } from "vitest";
import { sameIssuer } from "./issuer-ref.js";

it.each([
  [{ name: "ca", kind: "Issuer", group: "cert-manager.io" }, true],
  [{ name: "ca", kind: "", group: "" }, true],
  [{ name: "ca", kind: "ClusterIssuer" }, false],
  [{ name: "ca", group: "example.test" }, false],
  [{ name: "other" }, false],
])("whether %j means the issuer of a bare name is %s", (ref, same) => {
  expect(sameIssuer({ name: "ca" }, ref)).toBe(same);
});
