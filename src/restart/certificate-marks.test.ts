import { describe, expect, it } from "vitest";
import { writePem } from "../pki/index.js";
import { combinedMark, marksOf } from "./certificate-marks.js";

const pem = (content: string, label = "CERTIFICATE") => writePem(label, Buffer.from(content));
const markOf = (entries: Record<string, string>, keys?: string[]) =>
  combinedMark(marksOf(Object.entries(entries)), keys);

describe("the mark of what a Pod reads", () => {
  const before = { "tls.crt": pem("leaf"), "ca.crt": pem("root"), "tls.key": pem("key", "PRIVATE KEY") };
  const renewed = { ...before, "tls.crt": pem("next leaf") };

  it("stays when only line ends, comments, the order of entries or other entries change", () => {
    const resaved = {
      note: "new",
      "ca.crt": `# ours\r\n${pem("root").replaceAll("\n", "\r\n")}`,
      "tls.crt": pem("leaf"),
    };
    expect(markOf(resaved)).toBe(markOf(before));
  });

  it("changes with the leaf for a reader of everything or of a keystore, but not of the CA alone", () => {
    expect(markOf(renewed)).not.toBe(markOf(before));
    expect(markOf(renewed, ["keystore.p12"])).not.toBe(markOf(before, ["keystore.p12"]));
    expect(markOf(renewed, ["ca.crt"])).toBe(markOf(before, ["ca.crt"]));
  });

  it("is absent without a readable certificate", () => {
    expect(
      markOf({ password: "hunter2", "tls.crt": "-----BEGIN CERTIFICATE-----\ncut off" }),
    ).toBeUndefined();
  });
});
