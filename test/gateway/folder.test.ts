import { beforeAll, expect, it } from "vitest";
import {
  annotations,
  ingress,
  type ServedFolder,
  serveFolder,
  service,
  startEcho,
  tlsSecret,
} from "../harness/haproxy.js";
import { eventually, type Manifests, makeCertificate, makeFolder } from "../harness/index.js";
import { gateway, gatewayClass, http, https, prefix, route, to } from "./objects.js";

let proxy: ServedFolder;
let files: Record<string, Manifests>;

beforeAll(async () => {
  const issuer = {
    apiVersion: "cert-manager.io/v1",
    kind: "Issuer",
    metadata: { name: "self" },
    spec: { selfSigned: {} },
  };
  const annotations = {
    "cert-manager.io/issuer": "self",
    "cert-manager.io/private-key-algorithm": "ECDSA",
    "cert-manager.io/common-name": "shop.test",
  };
  const edge = {
    ...gateway([http(), https("shop.test", [{ name: "shop-tls" }])]),
    metadata: { name: "edge", annotations },
  };
  const app = await startEcho("app");
  files = {
    "edge.yaml": [gatewayClass(), issuer, edge],
    "app.yaml": [
      service("app", app),
      route("HTTPRoute", "web", { hostnames: ["shop.test"], rules: [to("app")] }),
    ],
    "guarded.yaml": service("guarded", app, { "allowlist-source-range": "198.51.100.0/24" }),
  };
  proxy = await serveFolder(files);
});

it("serves a folder's Gateway on the ports of --serve, with the certificate that it asks for", async () => {
  await proxy.answers("http://shop.test/", "app");
  const ca = await eventually(() => proxy.folder.secret("shop-tls")["tls.crt"] ?? false);
  await proxy.answers("https://shop.test/", "app", { ca });
});

it("keeps the guards that a Service's annotations set", async () => {
  proxy.folder.write(
    "route.yaml",
    route("HTTPRoute", "guarded", { hostnames: ["guarded.test"], rules: [to("guarded")] }),
  );
  await proxy.answers("http://guarded.test/", 403);
});

it("keeps those guards on a route that rewrites the path of ACME's challenges", async () => {
  const path = "/.well-known/acme-challenge";
  const urlRewrite = { path: { type: "ReplacePrefixMatch", replacePrefixMatch: "/" } };
  const rules = [{ ...to("guarded", prefix(path)), filters: [{ type: "URLRewrite", urlRewrite }] }];
  proxy.folder.write("way.yaml", route("HTTPRoute", "way", { hostnames: ["way.test"], rules }));
  await proxy.answers(`http://way.test${path}/admin`, 403);
});

it("logs what is wrong with a route, and that its keys have no effect", async () => {
  const metadata = { name: "lost", annotations: annotations({ "allowlist-source-range": "10.0.0.0/8" }) };
  proxy.folder.write("lost.yaml", {
    ...route("HTTPRoute", "lost", {
      parentRefs: [{ name: "edge", sectionName: "web" }],
      rules: [to("none")],
    }),
    metadata,
  });
  await proxy.program.waitForOutput(
    "NoMatchingParent: no listener has this sectionName and port; BackendNotFound: the Service default/none does not exist",
  );
  expect(await proxy.warning("lost", "UnsupportedField")).toContain("allowlist-source-range has no effect");
});

it("tells a listener that HAProxy refuses its certificate, and serves the others", async () => {
  const weak = await makeCertificate({ altNames: ["DNS:weak.test"], key: "weak" });
  proxy.folder.write("weak-tls.yaml", tlsSecret("weak", weak));
  proxy.folder.write("weak.yaml", gateway([https("weak.test", [{ name: "weak" }])], {}, "weak"));
  await proxy.program.waitForOutput(
    "InvalidCertificateRef on the listener https: HAProxy refuses a certificate",
  );
  await proxy.answers("https://shop.test/", "app", { ca: proxy.folder.secret("shop-tls")["tls.crt"] });

  const sound = await makeCertificate({ altNames: ["DNS:weak.test"] });
  proxy.folder.write("weak-tls.yaml", tlsSecret("weak", sound));
  await proxy.answers("https://weak.test/", 404, { ca: sound.cert });
});

it("lets no text of a route that has passed no CRD into HAProxy's files", async () => {
  const header = { name: "x-a", value: "a\r\nx-b: b" };
  const filters = [{ type: "RequestHeaderModifier", requestHeaderModifier: { set: [header] } }];
  proxy.folder.write("odd.yaml", [
    route("HTTPRoute", "host", { hostnames: ["odd.test/ x\nother"], rules: [to("app")] }),
    route("HTTPRoute", "header", {
      hostnames: ["odd.test"],
      rules: [{ ...to("app"), filters }, to("app", prefix("/a b"))],
    }),
  ]);
  await proxy.answers("http://odd.test/a%20b", "app");
  await proxy.answers("http://odd.test/", 500);
  await proxy.answers("http://shop.test/", "app");
});

it("names the field of a route that has the wrong shape", async () => {
  const folder = makeFolder({
    "a.yaml": route("HTTPRoute", "web", { hostname: "a.test", rules: to("app") }),
  });
  const { status, stdout, stderr } = await folder.once();
  expect(status).toBe(1);
  expect(stdout + stderr).toMatch(/spec\.hostname\b/);
  expect(stdout + stderr).toContain("spec.rules");
});

it("serves no Gateway with --watch-gateway=false", async () => {
  const all = { ...files, "ingress.yaml": ingress("old", { "old.test": "app" }) };
  const plain = await serveFolder(all, { flags: ["--watch-gateway=false"] });
  await plain.answers("http://old.test/", "app");
  expect((await plain.get("http://shop.test/")).status).toBe(404);
});
