import { describe, expect, it } from "vitest";
import { GATEWAY_GROUP } from "./gateway.js";
import { isReferenceAllowed } from "./reference-grant.js";

const gateway = { group: GATEWAY_GROUP, kind: "Gateway", namespace: "edge" };
const secret = { group: "", kind: "Secret", namespace: "shop", name: "tls" };
const secrets = { group: "", kind: "Secret" };

function grant(from: object, to: object, namespace = "shop") {
  return { metadata: { name: "grant", namespace }, spec: { from: [from], to: [to] } };
}

describe("a reference", () => {
  it("needs no grant within a namespace", () => {
    expect(isReferenceAllowed([], gateway, { ...secret, namespace: "edge" })).toBe(true);
  });

  it("is allowed by a grant for its target, or for all of that kind", () => {
    expect(isReferenceAllowed([grant(gateway, secrets)], gateway, secret)).toBe(true);
    expect(isReferenceAllowed([grant(gateway, { ...secrets, name: "tls" })], gateway, secret)).toBe(true);
  });

  it.each([
    ["no grant", []],
    ["a grant in the referrer's namespace", [grant(gateway, secrets, "edge")]],
    ["a grant for another name", [grant(gateway, { ...secrets, name: "other" })]],
    ["a grant to another namespace", [grant({ ...gateway, namespace: "other" }, secrets)]],
    ["a grant to another group", [grant({ ...gateway, group: "example.test" }, secrets)]],
    [
      "halves of two grants",
      [grant(gateway, { ...secrets, kind: "Service" }), grant({ ...gateway, kind: "HTTPRoute" }, secrets)],
    ],
    ["a grant without a spec", [{ metadata: { name: "grant", namespace: "shop" } }]],
  ])("is not allowed by %s", (_title, grants) => {
    expect(isReferenceAllowed(grants, gateway, secret)).toBe(false);
  });
});
