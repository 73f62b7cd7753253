import { setTimeout } from "node:timers/promises";
import {
  type Address,
  type Answer,
  endpointSlice,
  type ServedCluster,
  tlsSecret,
} from "../../test/harness/haproxy.js";
import { secondsFor } from "../frame/benchmark.js";
import { certificateFor, hostName, hostObjects, objectName, rootPem } from "./hosts.js";

/** Everyday changes. Each resolves to the milliseconds from the start of its API writes to the first right answer. */
export function changesOf(proxy: ServedCluster, endpoints: readonly Address[]) {
  const { cluster } = proxy;

  async function timed(index: number, write: () => Promise<unknown>, isRight: (answer?: Answer) => boolean) {
    const ask = () => proxy.get(`https://${hostName(index)}/`, { ca: rootPem }).catch(() => undefined);
    const seconds = await secondsFor(async () => {
      const deadline = Date.now() + 120_000;
      await write();
      // Asking without a pause would take the processor from what is being measured.
      do {
        await setTimeout(2);
        if (Date.now() > deadline) throw new Error(`${hostName(index)} did not change`);
      } while (!isRight(await ask()));
    });
    return seconds * 1000;
  }

  return {
    async renew(index: number) {
      const pair = await certificateFor(hostName(index));
      const write = () => cluster.apply(tlsSecret(objectName(index), pair));
      return timed(index, write, (answer) => answer?.certificate?.serialNumber === pair.serial);
    },

    async add(index: number) {
      const objects = await hostObjects(index, endpoints[0]);
      const write = () => Promise.all(objects.map((object) => cluster.apply(object)));
      return timed(index, write, (answer) => answer?.from === "0");
    },

    async remove(index: number) {
      const paths = await Promise.all(
        (await hostObjects(index, endpoints[0])).map((object) => cluster.pathOf(object)),
      );
      const write = () => Promise.all(paths.map((path) => cluster.send("DELETE", path)));
      return timed(index, write, (answer) => answer === undefined);
    },

    moveEndpoint(index: number, to: number) {
      const write = () => cluster.apply(endpointSlice(objectName(index), endpoints[to]));
      return timed(index, write, (answer) => answer?.from === String(to));
    },
  };
}
