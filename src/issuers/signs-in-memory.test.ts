import { expect, it } from "vitest";
import { base64 } from "../api/kubernetes/core.js";
import { signsInMemory } from "./signs-in-memory.js";

const IN_SECRET = { "tls.key": base64("a key") };
const IN_DEVICE = { "tls.key": "", "key.uri": base64("pkcs11:object=ca") };
const IN_DEVICE_WITH_BLANK = { ...IN_DEVICE, "tls.key": base64("\n") };
const ca = { ca: { secretName: "key" } };

it.each([
  [ca, IN_SECRET, true],
  [ca, IN_DEVICE, false],
  [ca, IN_DEVICE_WITH_BLANK, false],
  [{ vault: {} }, IN_SECRET, false],
])("the issuer %j with the Secret %j signs in memory: %s", async (spec, data, expected) => {
  const issuer = { metadata: { namespace: "shop", name: "ca", uid: "1" }, spec };
  const secret = async ({ name }, read) => (name === "key" ? read({ data }) : undefined);

  expect(await signsInMemory(issuer, { namespace: "shop", secret })).toBe(expected);
});
