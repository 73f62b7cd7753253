import { expect, it } from "vitest";
import { configMap, ingress, secret } from "../harness/haproxy.js";
import { certloom, type Manifest, makeCA, tempFile, yamlOf } from "../harness/index.js";
import { hostsWith, nginxIngress } from "./objects.js";

const migrate = (manifests: Manifest[], ...flags: string[]) =>
  certloom(["migrate", tempFile(yamlOf(manifests), "all.yaml"), ...flags]);

it("says of each Ingress in a file whether it stays the same, differs or is closed", async () => {
  const { status, stdout } = await migrate([
    ...hostsWith({
      same: { "proxy-body-size": "8m", "proxy-read-timeout": "300", "proxy-send-timeout": "300" },
      ewma: { "load-balance": "ewma" },
      walled: { "enable-modsecurity": "true" },
    }),
    nginxIngress("squatter", { "same.test": "web" }, {}, { namespace: "other", tls: true }),
    ingress("plain", { "plain.test": "web" }),
    ingress("waf", { "waf.test": "web" }, { keys: { waf: "modsecurity" } }),
    { ...nginxIngress("foreign", { "a.test": "web" }), spec: { ingressClassName: "traefik" } },
  ]);
  expect(stdout).toMatchInlineSnapshot(`
    "Would be closed, in whole or in part:
      Ingress default/waf: waf guards access, and Certloom does not support it; the route is closed
      Ingress default/waf: waf is refused: Certloom has no ModSecurity agent to speak to. A route with \`waf\` is closed.
      Ingress default/walled: enable-modsecurity may guard access, and Certloom has no ModSecurity; the route is closed

    Would be served differently:
      Ingress default/ewma: load-balance: \`ewma\` picks the endpoint with the fewest open requests.
      Ingress other/squatter: the path / of same.test is taken by the Ingress default/same

    Would be served the same:
      Ingress default/plain
      Ingress default/same

    2 of 6 Ingresses of ingress-nginx or haproxy-ingress would be served the same.
    The controller's ConfigMap was not read; name it with --configmap.
    "
  `);
  expect(status).toBe(1);
});

it("finds the chart's ConfigMap, whose snippet closes every route", async () => {
  const settings = configMap("ingress-nginx-controller", { "server-snippet": "deny 10.0.0.0/8;" });
  settings.metadata.labels = { "app.kubernetes.io/name": "ingress-nginx" };
  const { stdout } = await migrate([settings, ...hostsWith({ web: {} })], "-o", "json");
  expect(JSON.parse(stdout).ingresses).toContainEqual({
    kind: "Ingress",
    object: "default/web",
    dialect: "ingress-nginx",
    verdict: "closed",
    reasons: [
      expect.stringMatching(/^server-snippet has the directive "deny".* ConfigMap ingress-nginx-controller/),
    ],
  });
});

it.each([
  [{}, ["closed", "different", "same", "same"]],
  [{ "ignore-verify-depth": "true" }, ["same", "same", "same", "same"]],
])("reports a depth of chains that cannot be applied, with the keys %j", async (keys, verdicts) => {
  const verifying = { "backend-protocol": "HTTPS", "proxy-ssl-verify": "on", "proxy-ssl-name": "inner.test" };
  const manifests = [
    configMap("settings", keys),
    secret("free", { "ca.crt": (await makeCA()).cert }),
    secret("own", { "ca.crt": (await makeCA({ subject: "/CN=inner.test" })).cert }),
    ...hostsWith({
      a: { ...verifying, "proxy-ssl-secret": "own", "proxy-ssl-verify-depth": "2" },
      b: { ...verifying, "proxy-ssl-secret": "own" },
      c: { ...verifying, "proxy-ssl-secret": "free", "proxy-ssl-verify-depth": "2" },
      d: { "auth-tls-secret": "free", "auth-tls-verify-depth": "2" },
    }),
  ];
  const { stdout } = await migrate(manifests, "--configmap", "default/settings", "-o", "json");
  const found = JSON.parse(stdout).ingresses.map(({ verdict }: Manifest) => verdict);
  expect(found).toEqual(["same", ...verdicts]);
});

it("exits with 0 if nothing is closed, and with 1 if a file cannot be read or none holds an Ingress", async () => {
  expect((await migrate(hostsWith({ web: {} }))).status).toBe(0);
  expect(await migrate([configMap("a", {})])).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("no valid Ingress"),
  });
  const { status, stdout, stderr } = await migrate(hostsWith({ web: {} }), tempFile("a: [", "broken.yaml"));
  expect([status, stdout.includes("1 of 1"), stderr.includes("broken.yaml")]).toEqual([1, true, true]);
});
