import { expect, it } from "vitest";
import { certificateId } from "./issued-certificate.js";

it("names a certificate as the example of RFC 9773 does", () => {
  const authorityKeyId = Buffer.from("69885b6b87464041e1b37b847ba0ae2cde01c8d4", "hex");
  expect(certificateId({ authorityKeyId, serialNumber: "0087654321" })).toBe(
    "aYhba4dGQEHhs3uEe6CuLN4ByNQ.AIdlQyE",
  );
});
