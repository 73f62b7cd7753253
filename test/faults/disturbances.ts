import { Lease } from "../../src/api/kubernetes/core.js";
import { eventually } from "../harness/index.js";
import { LEASE_SECONDS } from "./replicas.js";

/** How often each kind of network fault strikes. */
const STRIKES = 5;

const patience = { timeout: 180_000 };

/** The disturbances after which a leader that is alone must win its Lease again. */
export const pastTheLease = [
  "kill etcd for as long as the Lease lasts",
  "freeze the leader while it makes RSA-8192 keys",
];

/** Freezes a leader until its Lease has run out, or a standby has taken it. */
async function freeze(cluster, leader) {
  const lease = async () =>
    (await cluster.store.list(Lease, { fields: { "metadata.name": "certloom" } }))[0].spec;
  const { holderIdentity } = await lease();
  leader.signal("SIGSTOP");
  await eventually(async () => {
    const now = await lease();
    const hasRunOut = Date.now() - Date.parse(now.renewTime) > (LEASE_SECONDS + 1) * 1000;
    return now.holderIdentity !== holderIdentity || hasRunOut;
  }, patience);
  leader.signal("SIGCONT");
}

/**
 * Each is given `stir`, which asks for renewals, and `amidWork`, which does so too and resolves when
 * the first of them is stored, so that the fault strikes work in progress.
 */
export const disturbances = {
  async "kill the leader"({ replicas, amidWork }) {
    const leader = await replicas.leader();
    await amidWork();
    await replicas.remove(leader, "kill");
    await replicas.add();
  },

  async "freeze the leader past its Lease"({ cluster, replicas, amidWork }) {
    const leader = await replicas.leader();
    await amidWork();
    await freeze(cluster, leader);
  },

  async "freeze the leader while it makes RSA-8192 keys"({ cluster, replicas, amidWork, progress }) {
    await progress.startFlood();
    const leader = await eventually(async () => {
      const found = await replicas.leader();
      return /^certloom_keys_pending \d\d/m.test(await found.metrics()) && found;
    }, patience);
    await amidWork();
    await freeze(cluster, leader);
  },

  async "kill etcd for as long as the Lease lasts"({ cluster, replicas, amidWork }) {
    const leader = await replicas.leader();
    await amidWork();
    await cluster.etcd.kill();
    const killedAt = Date.now();
    await eventually(async () => {
      const hasLost = /^certloom_leader 0$/m.test(await leader.metrics());
      return hasLost && Date.now() - killedAt > LEASE_SECONDS * 1000;
    }, patience);
    await cluster.startEtcd();
  },

  async "restart the API server"({ cluster, amidWork }) {
    await amidWork();
    await cluster.restartApiServer();
  },

  async "restart etcd"({ cluster, amidWork }) {
    await amidWork();
    await cluster.etcd.kill();
    await cluster.startEtcd();
  },

  async "compact etcd while the watches are cut"({ cluster, proxy, stir }) {
    const call = async (method, body) => {
      const response = await fetch(`${cluster.etcdUrl}/v3/kv/${method}`, {
        method: "POST",
        body: JSON.stringify(body),
      });
      if (!response.ok) throw new Error(`etcd refused ${method}: ${await response.text()}`);
      return response.json();
    };
    proxy.down = true;
    proxy.cut();
    await stir();
    await call("compaction", { revision: (await call("range", { key: "AA==" })).header.revision });
    proxy.down = false;
  },

  async "drop, delay and fail requests and their answers"({ replicas, proxy, chance, stir }) {
    await replicas.leader();
    const delay = () => new Promise((resolve) => setTimeout(resolve, 1500 * chance.next()));
    const faults = [
      "reset",
      "lose-answer",
      delay,
      { status: 500 },
      { status: 429, headers: { "retry-after": "1" } },
    ];
    const left = faults.map(() => STRIKES);
    for (const [index, fault] of faults.entries()) {
      const strikes = () => chance.next() < 0.06 && left[index]-- > 0;
      proxy.inject(strikes, fault, STRIKES);
    }
    // Watches are requests too, but only new ones can be struck.
    proxy.cut();
    await stir();
    await eventually(() => left.every((count) => count <= 0), { timeout: 300_000 });
  },
};
