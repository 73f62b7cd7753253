import fc from "fast-check";
import { expect, it } from "vitest";
import { issue } from "../../../test/pki/issue.js";
import { Certificate } from "../../api/cert-manager/certificate.js";
import { buildNames, subjectFields, subjectFromFields } from "../../pki/index.js";
import { secretContent } from "../secret/secret-content.js";
import { keyPairOf } from "../secret/stored-secret.js";
import { fieldAnnotations } from "./fields.js";
import { annotatedIngress } from "./sources.js";
import { wantedCertificates } from "./wanted.js";

function wantedFor(annotations: Record<string, string>) {
  const ingress = {
    apiVersion: "networking.k8s.io/v1",
    kind: "Ingress",
    metadata: {
      name: "web",
      namespace: "shop",
      annotations: { ...annotations, "cert-manager.io/issuer": "ca" },
    },
    spec: { tls: [{ secretName: "tls", hosts: ["a.test"] }] },
  };
  return wantedCertificates(annotatedIngress(ingress, []), { copiedAnnotations: [] });
}

it("reads the annotations of a Secret as the subject and names that they were written from", async () => {
  const item = fc
    .string({ unit: fc.constantFrom(...'ab,"\n é'), minLength: 1 })
    .filter((text) => /\S$/.test(text));
  const items = fc.array(item, { minLength: 1, maxLength: 3 });
  const subjects = fc.record({ organizations: items, localities: items, streetAddresses: items });
  const hosts = fc.uniqueArray(fc.domain(), { maxLength: 3 });
  const [plain] = wantedFor({}).certificates;

  const property = fc.asyncProperty(subjects, hosts, async (fields, dnsNames) => {
    const subject = subjectFromFields(fields);
    const { key, certificate } = await issue("", { subject, names: buildNames({ dnsNames }) });
    const { annotations } = secretContent(plain, keyPairOf(key, [certificate], [], new Date()));

    const [{ spec }] = wantedFor(annotations).certificates;
    expect(subjectFields(subjectFromFields(spec.subject))).toEqual(subjectFields(subject));
    expect(spec.dnsNames).toEqual(["a.test", ...dnsNames]);
  });
  await fc.assert(property, { seed: 1, numRuns: 100 });
});

it("makes of any text in an annotation a valid Certificate, or else a fault that names the annotation", () => {
  const pieces = [...'01ah,"-. é{}[]\n', "null", "2160h", "RSA", "::1", '{"labels":', "server auth"];
  const values = fc.oneof(
    fc.string({ unit: fc.constantFrom(...pieces), maxLength: 4 }),
    fc.json({ maxDepth: 2 }),
  );
  const property = fc.property(fc.constantFrom(...fieldAnnotations), values, ({ name }, value) => {
    const { certificates, faults } = wantedFor({ [name]: value });
    if (faults.length === 0) {
      expect(certificates.map((each) => Certificate.validateSpec(each))).toEqual([[]]);
    } else {
      expect(certificates).toEqual([]);
      expect(faults.join()).toContain(name);
    }
  });
  fc.assert(property, { seed: 1, numRuns: 2000 });
});
