const isWork = ({ path, isWatch }) => !isWatch && !path.includes("/leases");

/** Each is given `stir`, which starts renewals, so that it strikes work in progress. */
export const disturbances = {
  async "kill the leader"({ replicas, stir }) {
    const leader = await replicas.leader();
    await stir();
    await replicas.remove(leader, "kill");
    await replicas.add();
  },

  async "freeze the leader past its Lease"({ replicas, stir }) {
    const leader = await replicas.leader();
    await stir();
    leader.signal("SIGSTOP");
    await replicas.leader(leader);
    leader.signal("SIGCONT");
  },

  async "restart the API server"({ cluster, stir }) {
    await stir();
    await cluster.restartApiServer();
  },

  async "restart etcd"({ cluster, stir }) {
    await stir();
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
    for (const fault of faults) proxy.inject((request) => isWork(request) && chance.next() < 0.06, fault, 10);
    await stir();
  },
};
