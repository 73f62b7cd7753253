import { describe, expect, it } from "vitest";
import { base64 } from "../../api/kubernetes/core.js";
import { readDevice } from "./device-key.js";

const read = (uri: string, login: object = { "key.pin": "1234", "key.token": "t" }) => {
  const data = Object.entries({ "key.uri": uri, ...login }).map(([entry, text]) => [entry, base64(text)]);
  return readDevice({
    apiVersion: "v1",
    kind: "Secret",
    metadata: { name: "ca" },
    data: Object.fromEntries(data),
  });
};

describe("key.uri", () => {
  it("is read as p11tool prints it and as an editor saves it", () => {
    const { access, name } = read(
      "\uFEFFpkcs11:model=SoftHSM%20v2;token=a%3Bb;id=%ff%00;object=r%C3%B8t;type=private\r\n",
    );
    expect(access.uri).toEqual({
      token: { model: "SoftHSM v2", token: "a;b" },
      id: Buffer.of(0xff, 0),
      object: Buffer.from("røt"),
    });
    expect(name).toBe("pkcs11:token=a%3Bb;model=SoftHSM%20v2");
  });

  it("is read as the URL of a transit key behind a path", () => {
    const { access, name } = read("https://pki.test/vault/v1/team/transit/keys/root?namespace=a/b");
    expect(access.uri).toEqual({
      server: "https://pki.test/vault",
      mount: "team/transit",
      key: "root",
      namespace: "a/b",
    });
    expect(name).toBe("https://pki.test/vault/v1/team/transit/keys/?namespace=a/b");
  });

  it.each([
    ["pkcs11:token=ca;object=a?module-path=/tmp/mine.so", "only the operator's --pkcs11-module"],
    ["pkcs11:token=ca;object=a?module-name=mine", "only the operator's --pkcs11-module"],
    ["pkcs11:token=ca;object=a?pin-source=file:/etc/pin", "put the PIN into key.pin"],
    ["pkcs11:token=ca;object=a;pin-value=s3cret", "put the PIN into key.pin"],
    ["pkcs11:object=a", "names no token"],
    ["pkcs11:token=ca;token=other", "token is given twice"],
    ["pkcs11:token=ca;id=%f", "two hexadecimal digits"],
    ["pkcs11:token=ca;type=cert", "type must be private"],
    ["pkcs11:token=ca;s3cret", "NAME=VALUE"],
    ["https://me:s3cret@vault.test/v1/transit/keys/a", "write the URL of a transit key"],
    ["https://vault.test/v1/transit/keys/a/../../../sys/seal", "write the URL of a transit key"],
    ["https://vault.test/v1/transit/keys/a?approle=../sys", "its query may have only"],
    ["file:/etc/key", "must be a pkcs11: URI"],
  ])("is refused as %s, with no secret in the message", (uri, cause) => {
    expect(() => read(uri)).toThrow(cause);
    expect(() => read(uri)).not.toThrow("s3cret");
  });
});
