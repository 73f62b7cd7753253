import { encodeCertificates, parseCertificates, subjectFields } from "../pki/index.js";
import type { AcmeClient } from "./client.js";
import { optionalStep } from "./optional-step.js";

/** The first chain, the default ahead of the alternates, that ends at the preferred root. Else the default. */
export async function downloadChain(
  client: Pick<AcmeClient, "chain">,
  url: string,
  preferredRoot: string | undefined,
): Promise<string> {
  const { pem, alternates } = await client.chain(url);
  const standard = encodeCertificates(parseCertificates(pem));
  if (!preferredRoot || rootOf(standard) === preferredRoot) return standard;

  for (const alternateUrl of alternates) {
    const alternate = await optionalStep(async () =>
      encodeCertificates(parseCertificates((await client.chain(alternateUrl)).pem)),
    );
    if (alternate && rootOf(alternate) === preferredRoot) return alternate;
  }
  return standard;
}

/** Only the topmost issuer counts: a root that is cross-signed is also a link of the longer chain. */
function rootOf(chain: string): string | undefined {
  const top = parseCertificates(chain).at(-1);
  return top && subjectFields(top.issuer).commonName;
}
