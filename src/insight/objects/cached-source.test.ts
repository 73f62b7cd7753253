import { expect, it } from "vitest";
import { isSelected } from "../../store/selection.js";
import { CachedSource } from "./cached-source.js";

const secret = (name, type) => ({ type, metadata: { namespace: "shop", name, uid: name } });
const many = (stem, type) => Array.from({ length: 100 }, (_, index) => secret(`${stem}-${index}`, type));

/** A source on a store with these Secrets, and the names that the store has sent. */
function sourceOn(stored) {
  const sent = [];
  const store = {
    async *pages(_, selection) {
      for (const each of stored.filter((object) => isSelected(object, selection))) {
        sent.push(each.metadata.name);
        yield [each];
      }
    },
  };
  return { source: new CachedSource({ store, caches: undefined, isUsable: undefined }), sent };
}

it("learns the type of a few new Secrets without listing their namespace, and remembers it", async () => {
  const added = [secret("bought", "kubernetes.io/tls"), secret("password", "Opaque")];
  const { source, sent } = sourceOn([...many("web", "kubernetes.io/tls"), ...added]);
  expect(await source.ofTlsType(added)).toEqual([added[0]]);
  expect(await source.ofTlsType(added)).toEqual([added[0]]);
  expect(sent).toEqual(["bought"]);
});

it("learns the type of many Secrets from the pages of a list", async () => {
  const [tls, others] = [many("web", "kubernetes.io/tls"), many("password", "Opaque")];
  const { source } = sourceOn([...tls, ...others]);
  expect(await source.ofTlsType([...others, ...tls])).toEqual(tls);
});
