import { generateKeyPairSync } from "node:crypto";
import { createServer } from "node:http";
import { setTimeout } from "node:timers/promises";
import { AcmeClient } from "../../src/acme/client.js";
import {
  buildNames,
  createRequest,
  generateKey,
  keySpec,
  parseRequest,
  subjectFromFields,
} from "../../src/pki/index.js";
import { systemClock } from "../../src/time/clock.js";
import { listen, onCleanup } from "../../test/harness/index.js";
import type { Pebble } from "../../test/harness/pebble.js";

export type Algorithm = "RSA" | "ECDSA";

/** Gets a certificate by the protocol alone: it stores nothing, routes nothing, and checks nothing first. */
export async function startBareClient(
  pebble: Pebble,
  address: string,
): Promise<(name: string, algorithm?: Algorithm) => Promise<void>> {
  const { privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
  const client = await AcmeClient.open(
    { server: pebble.server, caBundle: pebble.tls.cert },
    privateKey,
    systemClock,
  );
  onCleanup(() => client.close());
  await client.register({});

  const answerTokens = createServer(({ url = "" }, response) => {
    response.end(client.keyAuthorization(url.slice(url.lastIndexOf("/") + 1)));
  });
  await listen(answerTokens, address, 80);

  async function orderOnce(url: string, status: string) {
    for (let pause = 20; ; pause *= 1.5) {
      await setTimeout(pause);
      const order = await client.order(url);
      if (order.status === status) return order;
      if (order.status === "invalid")
        throw new Error(`The bare client's order failed: ${order.error?.detail}`);
    }
  }

  return async (name, algorithm = "ECDSA") => {
    const key = await generateKey(keySpec({ algorithm }));
    const profile = {
      subject: subjectFromFields({}),
      names: buildNames({ dnsNames: [name] }),
      usages: [],
      isCA: false,
    };
    const {
      url,
      authorizations,
      finalize = "",
    } = await client.newOrder({ identifiers: [{ type: "dns", value: name }] });

    const { challenges } = await client.authorization(authorizations[0]);
    await client.accept(challenges?.find(({ type }) => type === "http-01")?.url ?? "");
    await orderOnce(url, "ready");
    await client.finalize(url, finalize, parseRequest(createRequest(profile, key), { verify: false }).der);
    await client.chain((await orderOnce(url, "valid")).certificate ?? "");
  };
}
