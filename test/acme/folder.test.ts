import { beforeAll, describe, expect, it } from "vitest";
import { describeCertificate, freeAddress, keyMatches, makeFolder, verifyChain } from "../harness/index.js";
import { certificate, dnsIssuer, issuer, type Setting, startSetting } from "./setting.js";

describe.concurrent("ACME from a folder", () => {
  let setting: Setting;
  let web: string;

  beforeAll(async () => {
    web = freeAddress();
    setting = await startSetting({ "example.test": `www A ${web}` });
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
});
