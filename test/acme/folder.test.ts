import { beforeAll, describe, expect, it } from "vitest";
import { ingress, service, startEcho } from "../harness/haproxy.js";
import {
  describeCertificate,
  eventually,
  freeAddress,
  keyMatches,
  makeFolder,
  run,
  tempFile,
  verifyChain,
} from "../harness/index.js";
import { certificate, dnsIssuer, issuer, type Setting, startSetting } from "./setting.js";

describe.concurrent("ACME from a folder", () => {
  let setting: Setting;
  let web: string;

  let proxy: string;

  beforeAll(async () => {
    [web, proxy] = [freeAddress(), freeAddress()];
    setting = await startSetting({ "example.test": `www A ${web}\nserved A ${proxy}` });
  });

  it("issues a wildcard with its apex through BIND, leaves no record, and orders nothing more", async () => {
    const names = ["shop.example.test", "*.shop.example.test"];
    const folder = makeFolder({ "all.yaml": [...dnsIssuer(setting), certificate("shop", names)] });

    expect(await folder.once(...setting.flags)).toMatchObject({ status: 0 });
    const { "tls.crt": chain, "tls.key": key } = folder.secret("shop");
    const root = await setting.pebble.root();
    expect(await verifyChain(chain, root, "-verify_hostname", "a.shop.example.test")).toBe("OK");
    expect(await verifyChain(chain, root, "-verify_hostname", "shop.example.test")).toBe("OK");
    expect(await keyMatches(chain, key)).toBe(true);
    expect(await setting.bind.txt("_acme-challenge.shop.example.test")).toEqual([]);

    expect(await folder.once(...setting.flags)).toMatchObject({ status: 0 });
    expect(folder.secret("shop")["tls.crt"]).toBe(chain);
  });

  it("answers HTTP-01 on a port of its own, for a name and an IP address", async () => {
    const folder = makeFolder({
      "all.yaml": [
        issuer(setting.pebble, { solvers: [{ http01: { ingress: {} } }] }),
        certificate("www", ["www.example.test"], { ipAddresses: [web] }),
      ],
    });

    expect(await folder.once(...setting.flags, `--acme-http01-listen=${web}:80`)).toMatchObject({
      status: 0,
    });
    const names = await describeCertificate(folder.secret("www")["tls.crt"], "-ext", "subjectAltName");
    expect(names).toContain(`DNS:www.example.test, IP Address:${web}`);
  });

  it("answers HTTP-01 through --serve, past a redirect, and then serves HTTPS", async () => {
    const host = "served.example.test";
    const keys = { "ssl-redirect": "true" };
    const folder = makeFolder({
      "all.yaml": [
        issuer(setting.pebble, { solvers: [{ http01: { ingress: {} } }] }),
        certificate("served", [host]),
        ingress("app", { [host]: "app" }, { tls: "served", keys }),
        service("app", await startEcho("app")),
      ],
    });
    await folder.start(
      ...setting.flags,
      "--serve",
      `--serve-address=${proxy}`,
      "--http-port=80",
      "--https-port=443",
    );

    const trust = ["--cacert", tempFile(await setting.pebble.root()), "--resolve", `${host}:443:${proxy}`];
    const answer = await eventually(() => run("curl", ["-sSfi", ...trust, `https://${host}/`]));
    expect(answer).toContain("x-echo: app");
  });

  it("ends with 1 and the server's words when an order is refused", async () => {
    const folder = makeFolder({
      "all.yaml": [...dnsIssuer(setting), certificate("bad", ["a_b.example.test"])],
    });
    const { status, stdout, stderr } = await folder.once(...setting.flags);
    expect(status).toBe(1);
    expect(stdout + stderr).toContain("illegal character");
  });

  it("refuses a nameserver flag that is no host and port", async () => {
    const { status, stderr } = await makeFolder().once("--dns01-recursive-nameservers=192.0.2.1:dns");
    expect(status).toBe(2);
    expect(stderr).toContain("write HOST or HOST:PORT");
  });
});
