import { expect, it } from "vitest";
import { ingress, service, startEcho } from "../../harness/haproxy.js";
import {
  describeCertificate,
  eventually,
  freeAddress,
  type Manifest,
  run,
  tempFile,
} from "../../harness/index.js";
import { certificate, rfc2136 } from "../setting.js";
import { newTenant, type Tenant, type World } from "../tenant.js";

const ROUTES = ["challenges", "ingresses", "httproutes", "services", "endpointslices", "endpoints"];

function solving(http01: Manifest, more: Manifest = {}): Manifest {
  return { solvers: [{ http01, ...more }] };
}

/** Resolves to the objects of some kinds as they were when the CA was first asked to validate. */
function atValidation(tenant: Tenant, ...plurals: string[]): Promise<Manifest[][]> {
  return new Promise((resolve) => {
    let lists: Promise<Manifest[][]> | undefined;
    tenant.proxy.intercept = async ({ path }, forward) => {
      if (path.startsWith("/chalZ")) {
        lists ??= Promise.all(plurals.map((plural) => tenant.list(plural)));
        resolve(await lists);
      }
      return forward();
    };
  });
}

export function http01Tests(world: World): void {
  it.for(["a route of its own", "edit-in-place"])(
    "takes one annotated Ingress to HTTPS that curl verifies, through HAProxy by %s",
    async (way) => {
      const tenant = await newTenant(world);
      const host = `${tenant.namespace}.haproxy.test`;
      const app = ingress("app", { [host]: "app" }, { tls: "app-tls", keys: { "ssl-redirect": "true" } });
      app.metadata.annotations["cert-manager.io/issuer"] = "acme";
      if (way === "edit-in-place")
        app.metadata.annotations["acme.cert-manager.io/http01-edit-in-place"] = "true";
      const backend = service("app", await startEcho("app", freeAddress()));
      await tenant.apply(tenant.issuer(solving({ ingress: { class: "haproxy" } })), backend, app);

      const trust = [
        "--cacert",
        tempFile(await world.pebble.root()),
        "--resolve",
        `${host}:443:${world.haproxy}`,
      ];
      expect(await eventually(() => run("curl", ["-sSfi", ...trust, `https://${host}/`]))).toContain(
        "x-echo: app",
      );
      await tenant.hasNo("challenges");
      expect(await tenant.list("ingresses")).toMatchObject([{ spec: app.spec }]);
    },
  );

  it("is reached through another controller's Ingress, made from the template, and cleans up", async () => {
    const tenant = await newTenant(world);
    const metadata = { labels: { team: "a" }, annotations: { "proxy.test/entry": "web" } };
    const ingress = { ingressClassName: "other", serviceType: "ClusterIP", ingressTemplate: { metadata } };
    const seen = atValidation(tenant, "ingresses", "services");
    await tenant.apply(
      tenant.issuer(solving({ ingress })),
      certificate("web", [`${tenant.namespace}.web.test`]),
    );

    await tenant.issued("web");
    expect(await seen).toMatchObject([[{ metadata }], [{ spec: { type: "ClusterIP" } }]]);
    await tenant.hasNo(...ROUTES);
  });

  it("names the operator's Pod and node, in Endpoints too, for the controllers that need them", async () => {
    const tenant = await newTenant(world);
    const seen = atValidation(tenant, "endpointslices", "endpoints");
    const solvers = solving({ ingress: { class: "other" } });
    await tenant.apply(tenant.issuer(solvers), certificate("web", [`${tenant.namespace}.web.test`]));

    const [[slice], [endpoints]] = await seen;
    const pod = {
      nodeName: "node-1",
      targetRef: { kind: "Pod", namespace: "cert-manager", name: "operator-1" },
    };
    expect(slice.endpoints).toMatchObject([pod]);
    expect(endpoints).toMatchObject({
      metadata: { name: slice.metadata.labels["kubernetes.io/service-name"] },
      subsets: [{ addresses: [{ ip: slice.endpoints[0].addresses[0], ...pod }], ports: slice.ports }],
    });
    await tenant.hasNo(...ROUTES);
  });

  it("proves an IP address, and chooses a solver for each name by its selector", async () => {
    const tenant = await newTenant(world);
    const solvers = [
      { http01: { ingress: { class: "nobody" } } },
      { http01: { ingress: { class: "other" } }, selector: { matchLabels: { edge: "yes" } } },
      { ...rfc2136(world.bind), selector: { dnsZones: ["EXAMPLE.test"] } },
    ];
    await tenant.apply(
      tenant.issuer({ solvers }),
      certificate("web", [tenant.domain], { ipAddresses: [world.web] }, { labels: { edge: "yes" } }),
    );
    const names = await describeCertificate(await tenant.issued("web"), "-ext", "subjectAltName");
    expect(names).toContain(`DNS:${tenant.domain}, IP Address:${world.web}`);
  });

  it("adds its paths to the Ingress that a Certificate names, and leaves it as it was", async () => {
    const tenant = await newTenant(world);
    const [host, other] = ["a", "b"].map((label) => `${label}.${tenant.namespace}.web.test`);
    const backend = { service: { name: "app", port: { number: 80 } } };
    const spec = {
      ingressClassName: "other",
      rules: [{ host, http: { paths: [{ path: "/", pathType: "Prefix", backend }] } }],
    };
    const annotations = { "acme.cert-manager.io/http01-override-ingress-name": "app" };
    const seen = atValidation(tenant, "ingresses");
    await tenant.apply(
      { apiVersion: "networking.k8s.io/v1", kind: "Ingress", metadata: { name: "app" }, spec },
      tenant.issuer(solving({ ingress: { class: "nobody" } })),
      certificate("web", [host, other], {}, { annotations }),
    );

    await tenant.issued("web");
    expect(await seen).toMatchObject([[{ metadata: { name: "app" } }]]);
    await tenant.hasNo("challenges", "services");
    expect((await tenant.get("ingresses", "app")).spec).toEqual(spec);
  });

  it("leads a namespace's routes to one Service, and keeps it until the last has gone", async () => {
    const tenant = await newTenant(world);
    const [quick, stuck] = ["quick", "stuck"].map((label) => `${label}.${tenant.namespace}.web.test`);
    const solvers = [
      { http01: { ingress: { class: "other" } } },
      { http01: { ingress: { class: "nobody" } }, selector: { dnsNames: [stuck] } },
    ];
    await tenant.apply(tenant.issuer({ solvers }), certificate("stuck", [stuck]));
    await tenant.presented();
    const services = await tenant.list("services");
    expect(services).toMatchObject([{ spec: { type: "NodePort" } }]);

    const seen = atValidation(tenant, "services");
    await tenant.apply(certificate("quick", [quick]));
    await tenant.issued("quick");
    await eventually(async () => expect(await tenant.list("challenges")).toHaveLength(1));
    expect(await seen).toEqual([services]);
    expect(await tenant.list("services")).toEqual(services);

    // As people do to a Challenge that seems stuck.
    const [{ metadata }] = await tenant.list("challenges");
    await world.cluster.send("PATCH", tenant.path("challenges", metadata.name), {
      metadata: { finalizers: null },
    });
    await tenant.delete("certificates", "stuck");
    await tenant.hasNo(...ROUTES);
  });

  it("is reached through an HTTPRoute", async () => {
    const tenant = await newTenant(world);
    const gatewayHTTPRoute = { parentRefs: [{ name: "edge", sectionName: "http" }], labels: { team: "a" } };
    const seen = atValidation(tenant, "httproutes");
    await tenant.apply(
      tenant.issuer(solving({ gatewayHTTPRoute })),
      certificate("web", [`${tenant.namespace}.web.test`]),
    );

    await tenant.issued("web");
    const { parentRefs, labels } = gatewayHTTPRoute;
    expect(await seen).toMatchObject([[{ metadata: { labels }, spec: { parentRefs } }]]);
    await tenant.hasNo(...ROUTES);
  });

  it("shows a failing self-check on the Certificate, and does not trouble the CA", async () => {
    const tenant = await newTenant(world);
    await tenant.apply(
      tenant.issuer(solving({ ingress: { class: "nobody" } })),
      certificate("web", [`${tenant.namespace}.web.test`]),
    );
    await tenant.shows("certificates", "web", /HTTP-01 self-check to pass: GET http:\S+ gave HTTP 404/);
    expect(tenant.proxy.requests.filter(({ path }) => path.startsWith("/chalZ"))).toEqual([]);

    await tenant.delete("certificates", "web");
    await tenant.hasNo(...ROUTES);
  });

  it("shows what the CA found when the self-check is skipped, and takes the route away", async () => {
    const tenant = await newTenant(world);
    await tenant.apply(
      tenant.issuer(solving({ ingress: { class: "nobody" } }, { waitInsteadOfSelfCheck: "0s" })),
      certificate("web", [`${tenant.namespace}.web.test`]),
    );
    await tenant.shows("certificates", "web", /Issuing=False.*Non-200 status code.*404.*unauthorized/);
    await tenant.hasNo("ingresses", "services", "endpointslices");
    expect(await tenant.list("challenges")).toMatchObject([{ status: { state: "invalid" } }]);
  });

  it("completes a good challenge behind sixty whose self-check hangs", async () => {
    const tenant = await newTenant(world);
    const stuck = Array.from({ length: 60 }, (_, index) => `host-${index}.silent.test`);
    const ingress = { class: "other", serviceType: "ClusterIP" };
    await tenant.apply(tenant.issuer(solving({ ingress })), certificate("stuck", stuck));
    await tenant.presented(60);

    await tenant.apply(certificate("web", [`${tenant.namespace}.web.test`]));
    await tenant.issued("web");
  });
}
