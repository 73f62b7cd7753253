import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { gateway, gatewayClass, https } from "../gateway/objects.js";
import { ingress, serveFolder, service, startEcho } from "../harness/haproxy.js";
import { eventually, makeFolder, tempDir } from "../harness/index.js";
import { certificate, issuer } from "./objects.js";

const selfSigned = issuer("ca", { selfSigned: {} });

describe.concurrent("in a folder", () => {
  it("checks what our own HAProxy serves for an Ingress and a Gateway, before and after a renewal", async () => {
    const byName = ["shop", "blog"];
    const { folder } = await serveFolder({
      "ingress.yaml": [
        selfSigned,
        certificate("web"),
        ingress("web", { "web.test": "web" }, { tls: "web" }),
        ...service("web", await startEcho("web")),
      ],
      "gateway.yaml": [
        gatewayClass(),
        gateway([
          https(
            "*.edge.test",
            byName.map((name) => ({ name })),
          ),
          https("plain.test", [{ name: "plain" }], { name: "clash", port: 80 }),
        ]),
        ...byName.map((name) => certificate(name, { dnsNames: [`${name}.edge.test`] })),
        certificate("plain"),
      ],
    });
    const explained = (subject, words, status = 0) =>
      eventually(
        async () => {
          const outcome = await folder.command("explain", subject);
          expect(outcome).toMatchObject({ status, stdout: expect.stringContaining(words) });
          return /serial (\w+)/.exec(outcome.stdout)[1];
        },
        { interval: 1000 },
      );
    const served = () =>
      explained("https://web.test/", "the current certificate is served by web.test at 127.0.0.1");

    const first = await served();
    await folder.command("renew", "web");
    await eventually(async () => (await served()) !== first);

    for (const name of byName)
      await explained(`${name}.edge.test:443`, "listener https, the current certificate is served");
    await explained("gateway/edge", "Cause:   PortUnavailable: the port 80 serves HTTP", 1);
  });

  it("runs --on-change for what changed, not for a start, and again after it failed", async () => {
    const [log, gate] = ["log", "gate"].map((name) => join(tempDir(), name));
    const command = `test ! -e ${gate} && cd "$CERTLOOM_STATE/secrets" && for s in $CERTLOOM_SECRETS; do test -s $s/tls.crt && echo "$s of $CERTLOOM_CERTIFICATES" >> ${log}; done`;
    const folder = makeFolder({ "old.yaml": [selfSigned, certificate("old")] });
    await folder.once();

    expect(await folder.once("--on-change", command)).toMatchObject({ status: 0 });
    expect(existsSync(log)).toBe(false);

    writeFileSync(gate, "");
    folder.write("new.yaml", certificate("new", { secretName: "new-tls" }));
    const failed = await folder.once("--on-change", command);
    expect(failed.stderr).toContain("the --on-change command failed");
    expect(failed.status).toBe(1);

    rmSync(gate);
    await folder.start("--on-change", command);
    await eventually(() => expect(readFileSync(log, "utf8")).toBe("default/new-tls of default/new\n"));
    await folder.command("renew", "old");
    await eventually(() =>
      expect(readFileSync(log, "utf8")).toBe("default/new-tls of default/new\ndefault/old of default/old\n"),
    );
  });
});
