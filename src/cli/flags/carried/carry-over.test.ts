import { expect, it } from "vitest";
import { runCommand } from "../../operator/run.js";
import { carryOver } from "./carry-over.js";

function parse(line) {
  const command = runCommand().exitOverride();
  const { unknown, operands } = command.parseOptions(line.split(" "));
  expect([...unknown, ...operands]).toEqual([]);
  return { notes: carryOver(command), flags: command.opts() };
}

it("takes what cert-manager's chart passes, and says which flags have no effect", () => {
  const { notes, flags } = parse(
    "--v=2 --cluster-resource-namespace=certs --leader-election-namespace=kube-system --enable-gateway-api " +
      "--acme-http01-solver-image=solver:1 --kube-api-qps 50 --max-concurrent-challenges=60 " +
      "--feature-gates=ServerSideApply=true,ACMEHTTP01IngressPathTypeExact=false",
  );
  expect(flags).toMatchObject({
    clusterResourceNamespace: "certs",
    acmeHttp01ExactPath: false,
    controllers: ["*"],
  });
  expect(notes.map((note) => note.split(" has no effect: ")[0])).toEqual([
    "--acme-http01-solver-image",
    "--kube-api-qps",
    "--feature-gates ServerSideApply",
  ]);
});

it("takes what trust-manager's chart passes", () => {
  const { flags } = parse(
    "--log-format=text --log-level=1 --metrics-port=9402 --readiness-probe-port=6060 --readiness-probe-path=/readyz " +
      "--leader-elect=true --trust-namespace=trust --webhook-host=0.0.0.0 --webhook-port=6443 " +
      "--webhook-certificate-dir=/tls --secret-targets-enabled=true",
  );
  expect(flags).toMatchObject({ logLevel: "info", listen: { port: 9402 }, trustNamespace: "trust" });
});

it.each([
  ["-v=5", { logLevel: "debug" }],
  ["--v=5 --log-level=warn", { logLevel: "warn" }],
  ["--enable-gateway-api=false", { controllers: ["*", "-gateway-shim", "-listenerset"] }],
  ["--controllers=-certificaterequests-issuer-venafi", { controllers: ["*"] }],
  ["--controllers=issuers,certificates-trigger", { controllers: ["issuers", "certificates"] }],
])("%s sets %j", (line, flags) => expect(parse(line).flags).toMatchObject(flags));

it.each([
  ["--metrics-tls-cert-file=tls.crt", /--metrics-tls-cert-file is not supported: .*NetworkPolicy/],
  ["--feature-gates=DefaultPrivateKeyRotationPolicyAlways=false", /rotationPolicy: Never/],
  ["--feature-gates=Teleport=true", /Teleport is not supported: cert-manager has no such gate/],
  ["--controllers=*,-certificaterequests-issuer-ca", /leave out certificaterequests, or keep it/],
  ["--enable-gateway-api=maybe", /write =true or =false/],
])("refuses %s with the cure", (line, message) => expect(() => parse(line)).toThrow(message));
