import { expect, it } from "vitest";
import { base64, ConfigMap, Lease, Secret } from "../../../src/api/kubernetes/core.js";
import { type Cluster, eventually } from "../../harness/index.js";
import { failureOf } from "../contract/subject.js";
import { throughProxy } from "./through-proxy.js";

const isCreate = ({ method }) => method === "POST";
const anything = () => true;

/** How single requests fare when things go wrong. */
export function requestFaults(cluster: () => Cluster): void {
  it("shares its connection with the next, and writes as the field manager certloom", async () => {
    const { store, proxy, metadata } = await throughProxy(cluster());
    await store.create(ConfigMap, { metadata, data: { a: "1" } });
    await failureOf(store.create(ConfigMap, { metadata }));
    const patched = await store.patch(ConfigMap, metadata, { data: { b: "1" } });

    expect(proxy.connections).toBe(1);
    expect(patched.metadata.managedFields.map(({ manager }) => manager)).toEqual(["certloom"]);
  });

  it("waits out Retry-After on a 429", async () => {
    const { store, proxy, metadata } = await throughProxy(cluster());
    proxy.inject(isCreate, { status: 429, headers: { "retry-after": "1" } });
    await store.create(ConfigMap, { metadata });

    const [first, second] = proxy.requests;
    expect(second.time - first.time).toBeGreaterThanOrEqual(1000);
  });

  it("fails at once on a 429 that asks for a long wait, and on a gateway's error", async () => {
    const { store, proxy, metadata } = await throughProxy(cluster());
    proxy.inject(isCreate, { status: 429, headers: { "retry-after": "3600" } });
    proxy.inject(isCreate, { status: 502, body: "<html>" });

    expect(await failureOf(store.create(ConfigMap, { metadata }))).toBe("Unavailable");
    await expect(store.create(ConfigMap, { metadata })).rejects.toThrow("answered with status 502");
    expect(proxy.requests).toHaveLength(2);
  });

  it("is sent again on a new connection when a kept one turns out to be closed", async () => {
    const { store, proxy, metadata } = await throughProxy(cluster());
    await store.get(ConfigMap, metadata);
    proxy.inject(isCreate, "reset");

    expect((await store.create(ConfigMap, { metadata })).metadata.name).toBe("a");
    expect(proxy.connections).toBe(2);
  });

  it("does not take its own lost write for somebody else's object", async () => {
    const { store, proxy, metadata } = await throughProxy(cluster());
    await store.get(ConfigMap, metadata);
    proxy.inject(isCreate, "lose-answer");

    expect(await failureOf(store.create(ConfigMap, { metadata }))).toBe("Unavailable");
    expect(await store.get(ConfigMap, metadata)).toBeDefined();
  });

  it("times out when the server is silent, and is not sent again", async () => {
    const { store, proxy, metadata } = await throughProxy(cluster(), { requestTimeout: 2000 });
    proxy.inject(isCreate, "hang");

    await expect(store.create(ConfigMap, { metadata })).rejects.toThrow("silent for 2s");
    await eventually(async () => expect(await store.get(ConfigMap, metadata)).toBeUndefined());
    expect(proxy.requests.filter(isCreate).length).toBeLessThanOrEqual(1);
  });

  it("is not sent again once writing is forbidden, while reads and Leases go on", async () => {
    let leading = true;
    const { store, proxy, metadata } = await throughProxy(cluster(), { mayWrite: () => leading });
    const deposeOnCreate = (request) => {
      leading = false;
      return isCreate(request);
    };
    proxy.inject(deposeOnCreate, { status: 429 });

    await expect(store.create(ConfigMap, { metadata })).rejects.toThrow("not the leader");
    await expect(store.delete(ConfigMap, metadata)).rejects.toThrow("not the leader");
    expect(proxy.requests).toHaveLength(1);
    expect(await store.get(ConfigMap, metadata)).toBeUndefined();
    expect((await store.create(Lease, { metadata })).kind).toBe("Lease");
  });

  it("for a Lease passes others that wait, and those end unsent when the store closes", async () => {
    const { store, proxy, metadata } = await throughProxy(cluster());
    proxy.inject(({ path }) => path.includes("configmaps"), "hang", Number.POSITIVE_INFINITY);
    const stuck = Array.from({ length: 40 }, () => failureOf(store.create(ConfigMap, { metadata })));
    await eventually(() => proxy.requests.length === 32);

    await store.create(Lease, { metadata });
    await store.close();
    expect(new Set(await Promise.all(stuck))).toEqual(new Set(["Unavailable"]));
    expect(proxy.requests).toHaveLength(33);
  });

  it("is called off by its signal", async () => {
    const { store, proxy } = await throughProxy(cluster());
    const calling = new AbortController();
    proxy.inject(anything, "hang");
    const call = store.call("/apis/a.test/v1/calls", {}, calling.signal);
    await eventually(() => proxy.requests.length === 1);

    calling.abort();
    await expect(call).rejects.toThrow("called off");
  });

  it("keeps a Secret's data out of its errors", async () => {
    const { store, proxy, metadata } = await throughProxy(cluster());
    const [stored, sent] = ["stored-private-key", "sent-private-key"];
    await store.create(Secret, { metadata, data: { a: base64(stored) } });
    const echo = JSON.stringify({ kind: "Status", message: `denied: ${sent} ${base64(sent)}` });
    proxy.inject(({ method }) => method === "POST", { status: 400, body: echo });

    const calls = [
      () => store.patch(Secret, metadata, { data: { b: base64(sent) }, immutable: "yes" }),
      () => store.apply(Secret, metadata, { data: { b: { c: sent } } }, { fieldOwner: "x" }),
      () => store.create(Secret, { metadata, data: { b: base64(sent) } }),
    ];
    for (const call of calls) {
      const { reason, message } = await call().catch((error) => error);
      expect(reason).toBe("Invalid");
      expect(message).toContain("[withheld]");
      for (const text of [stored, sent, base64(stored), base64(sent)]) expect(message).not.toContain(text);
    }
  });
}
