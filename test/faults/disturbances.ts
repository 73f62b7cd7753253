import { eventually } from "../harness/index.js";

/** How often each kind of network fault strikes. */
const STRIKES = 5;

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

  async "freeze the leader past its Lease"({ replicas, amidWork }) {
    const leader = await replicas.leader();
    await amidWork();
    leader.signal("SIGSTOP");
    await replicas.leader(leader);
    leader.signal("SIGCONT");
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
