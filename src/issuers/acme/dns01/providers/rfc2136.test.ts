import { once } from "node:events";
import { createServer } from "node:net";
import { setImmediate } from "node:timers/promises";
import packet from "dns-packet";
import fc from "fast-check";
import { expect, it, onTestFinished } from "vitest";
import { systemClock } from "../../../../time/clock.js";
import { openRfc2136 } from "./rfc2136.js";

/** dns-packet has no name for the class NONE. */
const CLASSES = { add: { class: "IN", ttl: 60 }, remove: { class: "UNKNOWN_254", ttl: 0 } };

it("sends an update of just that one value for any record, and reads an answer that comes in any two pieces", async () => {
  let received: packet.Packet;
  let cut = 0;
  const server = createServer({ noDelay: true }, async (socket) => {
    const [request] = await once(socket, "data");
    received = packet.streamDecode(request);
    const answer = packet.streamEncode({ type: "response", id: received.id });
    socket.write(answer.subarray(0, cut));
    await setImmediate();
    socket.end(answer.subarray(cut));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  const provider = await openRfc2136(
    { nameserver: `127.0.0.1:${server.address().port}`, protocol: "TCP" },
    { clock: systemClock, signal: new AbortController().signal },
  );

  const actions = fc.constantFrom("add", "remove");
  const values = fc.string({ unit: "grapheme-composite", minLength: 1, maxLength: 60, size: "max" });
  const property = fc.asyncProperty(
    actions,
    fc.domain(),
    values,
    fc.nat(13),
    async (action, zone, value, at) => {
      const name = `_acme-challenge.${zone}`;
      cut = at;
      await provider[action]({ name, value, zone: async () => zone });
      expect(received).toMatchObject({
        opcode: "UPDATE",
        questions: [{ name: zone, type: "SOA" }],
        answers: [],
        authorities: [{ name, type: "TXT", data: [Buffer.from(value)], ...CLASSES[action] }],
      });
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 60 });
});
