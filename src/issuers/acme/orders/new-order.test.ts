import { execFileSync } from "node:child_process";
import { expect, it } from "vitest";
import { orderedFor } from "./new-order.js";

it("refuses an IP address as the commonName before it orders from Let's Encrypt, and from no other CA", () => {
  const key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", "/dev/null"];
  const names = ["-subj", "/CN=192.0.2.7", "-addext", "subjectAltName=IP:192.0.2.7"];
  const csr = execFileSync("openssl", ["req", "-new", ...key, ...names], { stdio: "pipe" }).toString();
  const order = (server) => orderedFor({ csr } as never, { server } as never);

  expect(() => order("https://acme-v02.api.letsencrypt.org/directory")).toThrow(
    /remove the commonName "192.0.2.7"/,
  );
  expect(order("https://step.example.test/acme/directory").ipAddresses).toEqual(["192.0.2.7"]);
});
