import { expect, it } from "vitest";
import { Certificate } from "../../../src/api/cert-manager/certificate.js";
import { ClusterIssuer } from "../../../src/api/cert-manager/issuer.js";
import { base64, ConfigMap, Secret } from "../../../src/api/kubernetes/core.js";
import { appliedKeys, controllerReference } from "../../../src/api/object.js";
import { eventually } from "../../harness/index.js";
import { type Fresh, failureOf, certificateSpec as spec } from "./subject.js";

const condition = (type, status = "True") => ({ type, status });

/** What every store does when it is written to. */
export function writeContract(fresh: Fresh): void {
  const named = async () => {
    const { store, namespace } = await fresh();
    return { store, namespace, ref: { namespace, name: "a" } };
  };

  it("gives a new object its type, identity and version, and refuses a second of that name", async () => {
    const { store, ref } = await named();
    const created = await store.create(Certificate, { metadata: ref, spec });

    expect(created).toMatchObject({ apiVersion: "cert-manager.io/v1", kind: "Certificate", spec });
    expect(created.metadata).toMatchObject({
      generation: 1,
      uid: expect.stringMatching(/./),
      resourceVersion: expect.stringMatching(/^\d+$/),
      creationTimestamp: expect.stringMatching(/^\d{4}-.*:\d\dZ$/),
    });
    expect(await store.get(Certificate, ref)).toEqual(created);
    expect(await failureOf(store.create(Certificate, { metadata: ref, spec }))).toBe("AlreadyExists");
  });

  it("keeps a cluster-scoped object outside any namespace", async () => {
    const { store, namespace: name } = await fresh();
    const created = await store.create(ClusterIssuer, { metadata: { name }, spec: { selfSigned: {} } });

    expect(created.metadata.namespace).toBeUndefined();
    expect(await store.list(ClusterIssuer, { namespace: "other" })).toContainEqual(created);
  });

  it("refuses a bad name, a bad spec and an oversized Secret", async () => {
    const { store, namespace, ref } = await named();
    const refused = [
      store.create(Secret, { metadata: { namespace, name: "../a" } }),
      store.create(Secret, { metadata: { namespace, name: "Not_A_Name" } }),
      store.create(Secret, { metadata: ref, data: { "../key": base64("x") } }),
      store.create(Secret, { metadata: ref, data: { big: base64(Buffer.alloc(2 ** 20 + 1)) } }),
      store.create(Certificate, { metadata: ref, spec: { dnsNames: ["a.test"] } }),
    ];
    expect(await Promise.all(refused.map(failureOf))).toEqual(refused.map(() => "Invalid"));
  });

  it("merges a patch: null removes, and a list is replaced", async () => {
    const { store, ref } = await named();
    await store.create(Certificate, { metadata: { ...ref, labels: { a: "1", b: "2" } }, spec });
    const patch = { metadata: { labels: { a: null, c: "3" } }, spec: { dnsNames: ["b.test"] } };
    const patched = await store.patch(Certificate, ref, patch);

    expect(patched.metadata.labels).toEqual({ b: "2", c: "3" });
    expect(patched.spec).toMatchObject({ secretName: "tls", dnsNames: ["b.test"] });
  });

  it("raises the generation only when the spec changes, and the version only when anything does", async () => {
    const { store, ref } = await named();
    const steps = [
      await store.create(Certificate, { metadata: ref, spec }),
      await store.patch(Certificate, ref, { metadata: { labels: { a: "1" } } }),
      await store.patch(Certificate, ref, { status: { revision: 1 } }, { subresource: "status" }),
      await store.patch(Certificate, ref, { spec: { secretName: "other" } }),
      await store.patch(Certificate, ref, { spec: { secretName: "other" } }),
    ];
    const versions = steps.map(({ metadata }) => Number(metadata.resourceVersion));

    expect(steps.map(({ metadata }) => metadata.generation)).toEqual([1, 1, 1, 2, 2]);
    expect(versions.slice(1).map((version, at) => Math.sign(version - versions[at]))).toEqual([1, 1, 1, 0]);
  });

  it("changes status only through its subresource, and nothing else through that", async () => {
    const { store, ref } = await named();
    const created = await store.create(Certificate, { metadata: ref, spec, status: { revision: 7 } });
    const patched = await store.patch(Certificate, ref, { status: { revision: 8 } });
    const both = { spec: { secretName: "other" }, status: { revision: 9 } };

    expect([created.status, patched.status]).toEqual([undefined, undefined]);
    expect(await store.patch(Certificate, ref, both, { subresource: "status" })).toMatchObject({
      spec,
      status: { revision: 9 },
    });
  });

  it("refuses a write that carries an old version or another object's uid", async () => {
    const { store, ref } = await named();
    const { resourceVersion } = (await store.create(ConfigMap, { metadata: ref })).metadata;
    await store.patch(ConfigMap, ref, { metadata: { resourceVersion }, data: { a: "1" } });
    const late = { metadata: { resourceVersion }, data: { a: "2" } };

    expect(await failureOf(store.patch(ConfigMap, ref, late))).toBe("Conflict");
    expect(await failureOf(store.apply(ConfigMap, ref, late, { fieldOwner: "x" }))).toBe("Conflict");
    expect(await failureOf(store.delete(ConfigMap, ref, { resourceVersion }))).toBe("Conflict");
    expect(await failureOf(store.delete(ConfigMap, ref, { uid: "another" }))).toBe("Conflict");
    expect((await store.get(ConfigMap, ref)).data).toEqual({ a: "1" });
  });

  it("neither patches nor gives a status to an object that is not there", async () => {
    const { store, ref } = await named();
    const options = { fieldOwner: "x", subresource: "status" };

    expect(await failureOf(store.patch(Certificate, ref, { spec }))).toBe("NotFound");
    expect(await failureOf(store.apply(Certificate, ref, { status: { revision: 1 } }, options))).toBe(
      "NotFound",
    );
    expect(await store.delete(Certificate, ref)).toBeUndefined();
  });

  it("removes on apply what the owner leaves out, and keeps what others set", async () => {
    const { store, ref } = await named();
    await store.apply(ConfigMap, ref, { data: { a: "1", b: "1", shared: "1" } }, { fieldOwner: "us" });
    await store.apply(ConfigMap, ref, { data: { theirs: "1", shared: "1" } }, { fieldOwner: "them" });
    await store.patch(ConfigMap, ref, { data: { patched: "1", a: "edited" } });
    const applied = await store.apply(ConfigMap, ref, { data: { a: "2" } }, { fieldOwner: "us" });

    expect(applied.data).toEqual({ a: "2", shared: "1", theirs: "1", patched: "1" });
    expect(appliedKeys(applied, "us", ["data"])).toEqual(["a"]);
    expect(await store.apply(ConfigMap, ref, { data: { a: "2" } }, { fieldOwner: "us" })).toEqual(applied);
  });

  it("applies any text unchanged", async () => {
    const { store, ref } = await named();
    const data = { a: 'é😀\r\n\t"\\ # no', b: "\u007f\u0085\u0090\u2028\ufeff\ufffe", c: "yes" };
    expect((await store.apply(ConfigMap, ref, { data }, { fieldOwner: "us" })).data).toEqual(data);
  });

  it("merges applied conditions by type", async () => {
    const { store, ref } = await named();
    const apply = (fieldOwner, ...conditions) =>
      store.apply(Certificate, ref, { status: { conditions } }, { fieldOwner, subresource: "status" });
    await store.create(Certificate, { metadata: ref, spec });
    await apply("us", condition("Ready", "False"), condition("Issuing"));
    await apply("them", condition("Served"));

    expect((await apply("us", condition("Ready"))).status.conditions).toEqual([
      condition("Ready"),
      condition("Served"),
    ]);
  });

  it("keeps a Secret's type, and an immutable Secret's data", async () => {
    const { store, ref } = await named();
    const created = await store.create(Secret, { metadata: ref, data: { a: base64("1") }, immutable: true });

    expect(created.type).toBe("Opaque");
    expect(await failureOf(store.patch(Secret, ref, { type: "a.test/other" }))).toBe("Invalid");
    expect(await failureOf(store.patch(Secret, ref, { data: { a: base64("2") } }))).toBe("Invalid");
  });

  it("holds a deleted object until its last finalizer goes", async () => {
    const { store, ref } = await named();
    await store.create(Certificate, { metadata: { ...ref, finalizers: ["a.test/hold"] }, spec });

    expect((await store.delete(Certificate, ref)).metadata.deletionTimestamp).toBeDefined();
    expect(await store.get(Certificate, ref)).toBeDefined();
    await store.patch(Certificate, ref, { metadata: { finalizers: null } });
    expect(await store.get(Certificate, ref)).toBeUndefined();
  });

  it("deletes what a deleted object owns, and nothing else", async () => {
    const { store, namespace, ref } = await named();
    const ownerReferences = [controllerReference(await store.create(Certificate, { metadata: ref, spec }))];
    await store.create(Secret, { metadata: { namespace, name: "owned", ownerReferences } });
    await store.create(Secret, { metadata: { namespace, name: "free" } });

    expect(await store.delete(Certificate, ref)).toBeUndefined();
    await eventually(async () => {
      expect((await store.list(Secret, { namespace })).map(({ metadata }) => metadata.name)).toEqual([
        "free",
      ]);
    });
  });
}
