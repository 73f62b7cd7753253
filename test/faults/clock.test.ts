import { X509Certificate } from "node:crypto";
import { writeFileSync } from "node:fs";
import { expect, it } from "vitest";
import { DAY } from "../../src/time/clock.js";
import { certificate, issuer } from "../certificates/objects.js";
import { makeFolder, startCertloom, tempFile, verifyChain } from "../harness/index.js";

/** `certloom local` with a root and a leaf, on a clock that can be set. */
function startWithClock(offset) {
  const file = tempFile(String(offset));
  const folder = makeFolder({
    "all.yaml": [
      issuer("self", { selfSigned: {} }),
      certificate("root", { isCA: true, commonName: "Root", duration: "8760h", issuerRef: { name: "self" } }),
      issuer("ca", { ca: { secretName: "root" } }),
      certificate("web"),
    ],
  });
  const program = startCertloom(["local", folder.manifests, "--state", folder.state], {
    nodeFlags: ["--import", new URL("clock-offset.js", import.meta.url).href],
    env: { CLOCK_OFFSET_FILE: file },
  });
  const validFrom = () => Date.parse(new X509Certificate(folder.secret("web")["tls.crt"]).validFrom);
  function setClock(next) {
    writeFileSync(file, String(next));
    program.signal("SIGUSR2");
  }
  return { folder, program, validFrom, setClock };
}

it.concurrent("issues a root and its leaf anew, once each, when a clock that was a day fast is set right", async () => {
  const { folder, program, validFrom, setClock } = startWithClock(DAY);
  const verdict = () => verifyChain(folder.secret("web")["tls.crt"], folder.secret("root")["tls.crt"]);
  await program.until(() => validFrom() > Date.now());
  expect(await verdict()).toContain("not yet valid");

  setClock(0);
  await program.until(async () => expect(await verdict()).toBe("OK"));
  await program.stop();
  expect(await folder.once()).toMatchObject({ status: 0 });
  const issued = program.logs().filter(({ reason }) => reason === "Issuing");
  expect(issued.slice(2).map(({ object, msg }) => `${object} ${String(msg).split(":")[0]}`)).toEqual([
    "default/root Issued revision 2 (NotYetValid)",
    "default/web Issued revision 2 (NotYetValid)",
  ]);
});

it.concurrent("renews what falls due when the clock jumps forward", async () => {
  const { program, validFrom, setClock } = startWithClock(0);
  await program.until(() => validFrom() > 0);
  setClock(70 * DAY);
  await program.until(() => validFrom() > Date.now() + 69 * DAY);
});
