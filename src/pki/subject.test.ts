import fc from "fast-check";
import { describe, expect, it } from "vitest";
import {
  PkiError,
  sameSubject,
  subjectFields,
  subjectFromFields,
  subjectFromLiteral,
  subjectText,
} from "./index.js";

describe("subjects", () => {
  it.each([
    ["CN=a,OU=b,DC=example,DC=test", "CN=a,OU=b,DC=example,DC=test"],
    [" cn = a , o=b ", "CN=a,O=b"],
    ["CN=Doe\\, J.,O=a\\+b", "CN=Doe\\, J.,O=a\\+b"],
    ["CN=Lu\\C4\\8Di\\C4\\87", "CN=Lučić"],
    ["CN=\\ a\\ ", "CN=\\ a\\ "],
    ["CN=a=b", "CN=a=b"],
    ["OU=b+CN=a", "CN=a+OU=b"],
    ["2.5.4.3=#0c0161", "CN=a"],
    ["1.2.3.4=#020105", "1.2.3.4=#020105"],
    ["2.25.329800735698586629295641978511506172918=x", "2.25.329800735698586629295641978511506172918=x"],
    ["CN=a\\0Ab", "CN=a\\0ab"],
  ])("reads the literal %s", (literal, text) => {
    expect(subjectText(subjectFromLiteral(literal))).toBe(text);
  });

  it.each([
    ["O=Widgets, Inc.", 'write "\\,"'],
    ["NICK=a", '"NICK" is unknown'],
    ["CN=a\\b", "is not an escape"],
    ["CN=#zz", "hexadecimal"],
    ["9.9=a", "not an object identifier"],
  ])("says what is wrong with %s", (literal, cause) => {
    expect(() => subjectFromLiteral(literal)).toThrow(cause);
  });

  it("keeps any text through fields, DER and RFC 4514", () => {
    const special = fc.constantFrom(...' ,+"\\<>;=#\n\0é中😀\u00a0a');
    const text = fc.oneof(
      fc.string({ unit: special, minLength: 1 }),
      fc.string({ unit: "grapheme", minLength: 1 }),
    );
    fc.assert(
      fc.property(text, fc.array(text, { maxLength: 3 }), (commonName, organizations) => {
        const der = subjectFromFields({ commonName, organizations });
        expect(subjectFields(der).commonName).toBe(commonName);
        expect(subjectFields(der).organizations.toSorted()).toEqual(organizations.toSorted());
        expect(subjectFromLiteral(subjectText(der))).toEqual(der);
      }),
      { seed: 1, numRuns: 300 },
    );
  });

  it("refuses a literal with a PkiError, or reads it as a subject that it can write and read again", () => {
    const pieces = ["CN=", "O=", "1.2.3=", "#", "0c0161", "0500", "\\ff", "\\c3\\a9", ...'a ,+;\\"='];
    const property = fc.property(fc.string({ unit: fc.constantFrom(...pieces), maxLength: 5 }), (rest) => {
      let der: Buffer;
      try {
        der = subjectFromLiteral(`CN=${rest}`);
      } catch (error) {
        return error instanceof PkiError;
      }
      return sameSubject(subjectFromLiteral(subjectText(der)), der, { ordered: true });
    });
    fc.assert(property, { seed: 1, numRuns: 2000 });
  });

  it("compares by meaning, and by order only when asked", () => {
    const subject = subjectFromLiteral("CN=a,O=b");
    expect(sameSubject(subject, subjectFromLiteral("CN=#0c0161,O=b"), { ordered: true })).toBe(true);
    expect(sameSubject(subject, subjectFromLiteral("O=b,CN=a"))).toBe(true);
    expect(sameSubject(subject, subjectFromLiteral("O=b,CN=a"), { ordered: true })).toBe(false);
    expect(sameSubject(subject, subjectFromLiteral("CN=a,OU=b"))).toBe(false);
  });
});
