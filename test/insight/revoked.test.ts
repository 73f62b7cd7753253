import { beforeAll, describe, expect, it } from "vitest";
import { explainedKinds } from "../../src/insight/explain/kinds.js";
import { createLog } from "../../src/runtime/log.js";
import { visitState } from "../../src/store/folder/visit-state.js";
import { eventually, makeCA, makeFolder, onCleanup } from "../harness/index.js";
import { policy } from "../policy/objects.js";
import { startDashboard } from "./dashboard.js";
import { caIssuer, certificate, issuer, secret } from "./objects.js";
import { agreedVerdicts, explainIn } from "./views.js";

let folder;
let root;
let views;

const inNamespace = (namespace, objects) =>
  objects.map((object) => ({ ...object, metadata: { ...object.metadata, namespace } }));

/** A CA Certificate, and the issuer of the same name that signs with it. */
const intermediate = (name, parent) => [
  certificate(name, { isCA: true, commonName: name, issuerRef: { name: parent } }),
  issuer(name, { ca: { secretName: name } }),
];

/** Waits until the four views agree on these reasons for `web`, by namespace. */
function agreeOn(reasons) {
  return eventually(
    async () => {
      const verdicts = Object.entries(await agreedVerdicts(views));
      expect(Object.fromEntries(verdicts.map(([key, { reason }]) => [key, reason]))).toStrictEqual(reasons);
    },
    { interval: 500 },
  );
}

async function renewFromLowerDown() {
  await folder.command("renew", "lower", "-n", "chain");
  await agreeOn({ leaf: undefined, chain: "CAChanged" });
  await folder.command("renew", "web", "-n", "chain");
  await agreeOn({ leaf: undefined, chain: undefined });
}

beforeAll(async () => {
  root = caIssuer(await makeCA());
  folder = makeFolder({
    "leaf.yaml": inNamespace("leaf", [...root, certificate("web")]),
    "chain.yaml": inNamespace("chain", [
      ...root,
      ...intermediate("upper", "ca"),
      ...intermediate("lower", "upper"),
      certificate("web", { issuerRef: { name: "lower" } }),
    ]),
  });
  const local = await folder.start();
  const store = await visitState({ state: folder.state, kinds: explainedKinds, log: createLog("error") });
  onCleanup(() => store.close());
  const { url: pageUrl } = await startDashboard(folder);
  views = { command: folder.command.bind(folder), store, pageUrl, metrics: () => local.metrics() };
});

describe("status, explain, the page and the metrics", () => {
  it("show a revoked certificate, and one below a revoked CA, until it is replaced", async () => {
    await agreeOn({ leaf: undefined, chain: undefined });

    // A policy that allows nothing holds up the replacements.
    folder.write("policy.yaml", policy("nothing"));
    await agreeOn({ leaf: "RenewalDenied", chain: "RenewalDenied" });
    const flags = ["--reason", "superseded", "--now", "--no-wait"];
    await folder.command("revoke", "web", "-n", "leaf", ...flags);
    await folder.command("revoke", "upper", "-n", "chain", ...flags);
    await agreeOn({ leaf: "Revoked", chain: "CARevoked" });
    const { chains } = await explainIn(views.store, { name: "web", namespace: "chain" });
    expect(JSON.stringify(chains)).toContain('"name":"upper","state":"broken","summary":"Revoked');

    folder.remove("policy.yaml");
    await agreeOn({ leaf: undefined, chain: "CARevoked" });
    await renewFromLowerDown();
  });

  it("show a certificate whose CA was signed by a CA that has a new key", async () => {
    await folder.command("renew", "upper", "-n", "chain", "--new-key");
    await agreeOn({ leaf: undefined, chain: "ParentCAChanged" });
    await renewFromLowerDown();
  });

  it.each(["superseded", "keyCompromise"])(
    "show a CA that is revoked as %s, and that a user copied into a Secret",
    async (reason) => {
      const namespace = reason.toLowerCase();
      const others = { leaf: undefined, chain: undefined };
      const [original] = intermediate("original", "ca");
      const write = (...more) =>
        folder.write("copied.yaml", inNamespace(namespace, [...root, original, ...more]));
      const copyOriginal = () =>
        write(
          secret("copy", folder.secret("original", namespace)),
          issuer("copy", { ca: { secretName: "copy" } }),
          certificate("web", { issuerRef: { name: "copy" } }),
        );

      write();
      await eventually(() => "tls.crt" in folder.secret("original", namespace));
      copyOriginal();
      await agreeOn({ ...others, [namespace]: undefined });

      await folder.command("revoke", "original", "-n", namespace, "--reason", reason);
      await agreeOn({ ...others, [namespace]: "CARevoked" });

      copyOriginal();
      await agreeOn({ ...others, [namespace]: "CAChanged" });
      await folder.command("renew", "web", "-n", namespace);
      await agreeOn({ ...others, [namespace]: undefined });
      folder.remove("copied.yaml");
    },
  );
});
