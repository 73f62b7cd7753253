import { rootCertificates } from "node:tls";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import {
  encodeCertificates,
  PkiError,
  parseCertificate,
  parseCertificates,
  pemLimits,
  readPem,
  writePem,
} from "./index.js";

const clean = `${rootCertificates.slice(0, 3).join("\n")}\n`;
const fingerprints = (pem: string | Buffer) => parseCertificates(pem).map((each) => each.fingerprint);

const savedForms: Record<string, (pem: string) => string> = {
  CRLF: (pem) => pem.replaceAll("\n", "\r\n"),
  "CR alone": (pem) => pem.replaceAll("\n", "\r"),
  "a BOM before each block": (pem) => pem.replaceAll("-----BEGIN", "\uFEFF-----BEGIN"),
  "trailing blanks": (pem) => pem.replaceAll("\n", " \t\n"),
  indentation: (pem) => pem.replace(/^/gm, "    "),
  "blank lines": (pem) => pem.replaceAll("\n", "\n\n"),
  comments: (pem) => pem.replaceAll("-----BEGIN", "# Főtanúsítvány\nsubject=CN = a\n-----BEGIN"),
  "no final line break": (pem) => pem.trimEnd(),
  "no break between blocks": (pem) => pem.replaceAll("-----\n-----", "----------"),
  "lines folded by YAML": (pem) => pem.replaceAll("\n", " "),
  "a block that is commented out": (pem) => `${rootCertificates[5]?.replace(/^/gm, "# ")}\n${pem}`,
};

describe("PEM", () => {
  it.each(Object.entries(savedForms))("gives the same certificates with %s", (_, save) => {
    expect(fingerprints(save(clean))).toEqual(fingerprints(clean));
    expect(fingerprints(Buffer.from(save(clean)))).toEqual(fingerprints(clean));
  });

  it("reads back any bytes that it wrote, however they were saved", () => {
    const blocks = fc.array(fc.uint8Array({ minLength: 1, maxLength: 300 }), { minLength: 1, maxLength: 4 });
    fc.assert(
      fc.property(blocks, fc.constantFrom(...Object.values(savedForms)), (contents, save) => {
        const ders = contents.map((bytes) => Buffer.from(bytes));
        const pem = ders.map((der) => writePem("CERTIFICATE", der)).join("");
        expect(readPem(save(pem)).map(({ der }) => der)).toEqual(ders);
      }),
      { seed: 1 },
    );
  });

  it.each([
    ["", "the data is empty"],
    ["hello", "no -----BEGIN line"],
    [Buffer.from(clean).toString("base64"), "base64-encoded once too often"],
    [Buffer.from(clean, "utf16le"), "UTF-16"],
    [parseCertificates(clean)[0].der, "binary"],
    [clean.slice(0, 200), "block at line 1 has no END line"],
    [clean.slice(200), "has no BEGIN line"],
    [clean.replace("MII", "M*I"), "block at line 1 is not valid base64"],
    [clean.replaceAll("\n", "\\n"), "in place of line breaks"],
    [
      `\n\n${writePem("CERTIFICATE", Buffer.from("nonsense"))}`,
      "line 3 cannot be used: its DER content is damaged",
    ],
    [writePem("PUBLIC KEY", Buffer.from("x")), "holds only PUBLIC KEY"],
  ])("names the cause of bad input %#", (input, cause) => {
    expect(() => parseCertificates(input)).toThrow(cause);
  });

  it("refuses input past its limits", () => {
    const block = writePem("CERTIFICATE", Buffer.from("x"));
    expect(readPem(block.repeat(pemLimits.blocks))).toHaveLength(pemLimits.blocks);
    expect(() => readPem(block.repeat(pemLimits.blocks + 1))).toThrow("limit of 10000 blocks");
    expect(() => readPem(Buffer.alloc(pemLimits.bytes + 1))).toThrow("limit of 16 MiB");
  });

  it("reads every public root, and writes the same bytes again", () => {
    const roots = parseCertificates(rootCertificates.join("\n"));
    expect(roots).toHaveLength(rootCertificates.length);
    expect(encodeCertificates(roots).replaceAll("\n", "")).toBe(
      rootCertificates.join("").replaceAll("\n", ""),
    );
  });

  it("answers a damaged certificate with a PkiError and no other", () => {
    const [{ der }] = parseCertificates(clean);
    fc.assert(
      fc.property(fc.nat(der.length - 1), fc.nat(255), (index, byte) => {
        const damaged = Buffer.from(der);
        damaged[index] = byte;
        try {
          parseCertificate(damaged);
        } catch (error) {
          expect(error).toBeInstanceOf(PkiError);
        }
      }),
      { seed: 1, numRuns: 2000 },
    );
  });
});
