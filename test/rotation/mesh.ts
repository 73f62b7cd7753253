import { once } from "node:events";
import type { AddressInfo } from "node:net";
import { setTimeout } from "node:timers/promises";
import { connect, createSecureContext, createServer, type SecureContext, type Server } from "node:tls";
import { ConfigMap, Secret, secretText } from "../../src/api/kubernetes/core.js";
import type { ObjectMeta } from "../../src/api/object.js";
import type { Store } from "../../src/store/store.js";

interface Files {
  key?: string;
  cert?: string;
  ca?: string;
}

/** A pod that is both a server and a client, with the files that it last loaded. */
class Peer {
  readonly name: string;
  readonly server: Server;
  files: Files = {};
  context?: SecureContext;
  readonly #versions = { pair: 0, ca: 0 };

  constructor(name: string) {
    this.name = name;
    this.server = createServer({ requestCert: true, rejectUnauthorized: true }, (socket) => {
      socket.on("error", () => {});
      socket.end("welcome");
    });
  }

  /** Like a mounted volume, it may skip a version but never goes back to one. */
  load(part: "pair" | "ca", version: number, files: Files) {
    if (version < this.#versions[part]) return;
    this.#versions[part] = version;
    const next = { ...this.files, ...files };
    if (next.cert === this.files.cert && next.ca === this.files.ca) return;
    this.files = next;
    if (!next.cert || !next.ca) return;
    this.server.setSecureContext(next);
    this.context = createSecureContext(next);
  }
}

/**
 * Peers that make mutual-TLS handshakes with one another. Each loads a change of its Secret after a random
 * delay. Every second one trusts the ConfigMap `bundle`, loaded after a delay of its own, in place of `ca.crt`.
 */
export class Mesh {
  handshakes = 0;
  readonly failures: string[] = [];
  readonly peers: Peer[];

  readonly #stop = new AbortController();
  readonly #work: Promise<unknown>[] = [];
  readonly #longestDelay: number;
  #seed = 1;
  /** When each change that is still to be loaded is due. */
  readonly #pending = new Set<{ at: number; load(): void }>();

  constructor(names: string[], longestDelay: number) {
    this.peers = names.map((name) => new Peer(name));
    this.#longestDelay = longestDelay;
  }

  async start(store: Store, namespace: string, bundle: string) {
    await Promise.all(this.peers.map(({ server }) => once(server.listen(0, "127.0.0.1"), "listening")));
    const onSecret = (secret: Secret) => {
      const index = this.peers.findIndex(({ name }) => name === secret.metadata.name);
      if (index < 0) return;
      const version = Number(secret.metadata.resourceVersion);
      const [key, cert, ca] = ["tls.key", "tls.crt", "ca.crt"].map((each) => secretText(secret, each));
      this.#later(secret.metadata, () =>
        this.peers[index].load("pair", version, { key, cert, ...(index % 2 === 0 && { ca }) }),
      );
    };
    const onConfigMap = ({ metadata, data }: ConfigMap) => {
      if (metadata.name !== bundle) return;
      for (const peer of this.peers.filter((_, index) => index % 2 === 1)) {
        this.#later(metadata, () =>
          peer.load("ca", Number(metadata.resourceVersion), { ca: data?.["ca.crt"] }),
        );
      }
    };
    const { signal } = this.#stop;
    this.#work.push(
      store.watch(Secret, { namespace }, (event) => "object" in event && onSecret(event.object), signal),
      store.watch(
        ConfigMap,
        { namespace },
        (event) => "object" in event && onConfigMap(event.object),
        signal,
      ),
      this.#run(),
    );
  }

  /** Whether every peer has its files and no change is on its way. */
  get isSettled() {
    return this.#pending.size === 0 && this.peers.every(({ context }) => context);
  }

  async stop() {
    this.#stop.abort();
    await Promise.all(this.#work);
    for (const { server } of this.peers) server.close();
  }

  #random() {
    this.#seed = (this.#seed * 48271) % 2147483647;
    return this.#seed / 2147483647;
  }

  /** The delay counts from the write, so that a watch that lags does not lengthen it. */
  #later({ managedFields }: ObjectMeta, load: () => void) {
    const written = Math.max(...managedFields.map(({ time }) => Date.parse(time)));
    this.#pending.add({ at: written + this.#random() * this.#longestDelay, load });
  }

  /** Loads that are due come before the next handshake, so a starved test process lengthens no delay. */
  async #run() {
    while (!this.#stop.signal.aborted) {
      await setTimeout(40);
      for (const change of this.#pending) {
        if (change.at > Date.now()) continue;
        this.#pending.delete(change);
        change.load();
      }
      const [client, server] = [0, 1].map(() => this.peers[Math.floor(this.#random() * this.peers.length)]);
      if (client.context && server.context) await this.#handshake(client, server);
    }
  }

  async #handshake(client: Peer, server: Peer) {
    const { port } = server.server.address() as AddressInfo;
    const socket = connect({
      host: "127.0.0.1",
      port,
      servername: `${server.name}.test`,
      secureContext: client.context,
    });
    // In TLS 1.3 only the server's first words show that it has accepted the client.
    const answer = await socket.toArray().then(
      (chunks) => chunks.join(""),
      (error) => error.message,
    );
    this.handshakes += 1;
    if (answer !== "welcome") this.failures.push(`${client.name} to ${server.name}: ${answer || "refused"}`);
  }
}
