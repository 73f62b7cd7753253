import { expect, it } from "vitest";
import { issuer, startSetting } from "../acme/setting.js";
import { service, startEcho } from "../harness/haproxy.js";
import { eventually, freeAddress, makeFolder, run, tempFile } from "../harness/index.js";
import { nginxIngress } from "./objects.js";

it("gets a certificate by HTTP-01, past a redirect, a rewrite and an allow list", async () => {
  const [address, host] = [freeAddress(), "app.example.test"];
  const setting = await startSetting({ "example.test": `app A ${address}` });
  const keys = { "rewrite-target": "/inner/$1", "whitelist-source-range": "127.0.1.1" };
  const app = nginxIngress("app", { [`ImplementationSpecific ${host}/(.*)`]: "app" }, keys, { tls: "app" });
  app.metadata.annotations["cert-manager.io/issuer"] = "acme";
  const solvers = [{ http01: { ingress: { ingressClassName: "nginx" } } }];
  const folder = makeFolder({
    "all.yaml": [issuer(setting.pebble, { solvers }), app, service("app", await startEcho("app"))],
  });
  await folder.start(
    ...setting.flags,
    "--serve",
    "--ingress-nginx",
    `--serve-address=${address}`,
    "--http-port=80",
    "--https-port=443",
  );

  const flags = ["--cacert", tempFile(await setting.pebble.root()), "--resolve", `${host}:443:${address}`];
  const answer = await eventually(() =>
    run("curl", ["-sSf", "--interface", "127.0.1.1", ...flags, `https://${host}/a`]),
  );
  expect(JSON.parse(answer).url).toBe("/inner/a");
});
