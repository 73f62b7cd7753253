import { once } from "node:events";
import type { AddressInfo } from "node:net";
import { after, test } from "node:test";
import { conformanceCases } from "certloom/issuer-sdk/testing";
import { demoCa } from "./demo-ca.js";
import { httpIssuer } from "./issuer.js";

const ca = demoCa("demo").listen(0, "127.0.0.1");
await once(ca, "listening");
after(() => ca.close());

const url = `http://127.0.0.1:${(ca.address() as AddressInfo).port}`;
const cases = conformanceCases({
  issuerRef: { group: "http-ca.example.com", kind: "HttpIssuer", name: "demo" },
  unsupported: ["isCA"],
  target: {
    issuer: httpIssuer,
    objects: [
      { apiVersion: "v1", kind: "Secret", metadata: { name: "token" }, data: { token: btoa("demo") } },
      {
        apiVersion: "http-ca.example.com/v1",
        kind: "HttpIssuer",
        metadata: { name: "demo" },
        spec: { url, tokenSecretName: "token" },
      },
    ],
  },
});

for (const { name, run } of cases) void test(name, run);
