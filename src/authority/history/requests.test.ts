import { expect, it, vi } from "vitest";
import { packPem } from "../../runtime/packed-pem.js";
import { isDecided } from "./requests.js";

const pem = (label) => btoa(`-----BEGIN ${label}-----\nAAAA\n-----END ${label}-----\n`);

it.each([
  ["a certificate", { certificate: pem("CERTIFICATE") }, true],
  ["an empty certificate", { certificate: "" }, false],
  ["no status", undefined, false],
])("tells whether a cached request with %s is decided without unpacking it", (_, status, expected) => {
  const request = { kind: "CertificateRequest", spec: { request: pem("CERTIFICATE REQUEST") }, status };
  packPem(request);

  const encodings = vi.spyOn(Buffer, "from");
  const found = [isDecided(request), encodings.mock.calls.length];
  encodings.mockRestore();
  expect(found).toEqual([expected, 0]);
});
