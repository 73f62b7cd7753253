import { expect, it } from "vitest";
import { objectsIn, renderChart } from "../harness/index.js";

it.each([
  [{}, "http://certloom-revocation.pki.svc"],
  [{ url: "http://pki.example.com" }, "http://pki.example.com"],
])("the chart's Service leads to the revocation server of every replica: %j", async (values, url) => {
  const operator = { revocation: { enabled: true, ...values } };
  const objects = objectsIn(await renderChart("certloom", "pki", { operator }));
  const service = objects.find(({ metadata }) => metadata.name === "certloom-revocation").spec;
  const { metadata, spec } = objects.find(({ kind }) => kind === "Deployment").spec.template;
  const [{ args, ports }] = spec.containers;
  const { containerPort } = ports.find(({ name }) => name === service.ports[0].targetPort);

  expect(metadata.labels).toMatchObject(service.selector);
  expect(args).toContain(`--revocation-listen=:${containerPort}`);
  expect(args).toContain(`--revocation-url=${url}`);
});
