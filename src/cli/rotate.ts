import { Command } from "commander";
import { annotations } from "../api/cert-manager/annotations.js";
import { Certificate } from "../api/cert-manager/certificate.js";
import { ClusterIssuer, Issuer } from "../api/cert-manager/issuer.js";
import { isStaged, rotationAnnotations } from "../api/certloom/rotation.js";
import type { CaPath } from "../api/certloom/rotation-record.js";
import { Secret } from "../api/kubernetes/core.js";
import { keyOf } from "../api/object.js";
import { keyMatches } from "../pki/index.js";
import type { Store } from "../store/store.js";
import { parseDuration } from "../time/duration.js";
import { addConnectFlags, type ConnectFlags, type Connection, withStore } from "./connect.js";
import { EXIT, flagValue, UsageError } from "./exit.js";
import { requestRenewal } from "./renew.js";
import { followRotation, type Rotating, type Sighting, sight } from "./rotate-follow.js";

interface RotateFlags extends ConnectFlags {
  readonly now?: boolean;
  readonly wait: boolean;
  readonly timeout?: number;
  readonly clusterResourceNamespace: string;
}

/** `certloom rotate`. */
export function rotateCommand(): Command {
  const command = new Command("rotate")
    .description("Start a staged rotation of a CA issuer, or join one, and show its progress.")
    .argument("<issuer>", "NAME, issuer/NAME or clusterissuer/NAME")
    .option("--now", "for a stolen key: distrust the old CA at once, though handshakes will fail")
    .option("--no-wait", "only start it")
    .option(
      "--timeout <duration>",
      "follow it for no longer than this, then exit with 1",
      flagValue(parseDuration),
    )
    .option("--cluster-resource-namespace <name>", "where the Secrets of ClusterIssuers are", "cert-manager");
  return addConnectFlags(command, { allNamespaces: false, output: false }).action(rotate);
}

async function rotate(name: string, flags: RotateFlags): Promise<void> {
  await withStore(flags, [Issuer, ClusterIssuer, Certificate, Secret], async (connection) => {
    const { store, isAttended } = connection;
    const rotating = await findIssuer(connection, name, flags.clusterResourceNamespace);
    const seen = await sight(store, rotating);

    // A new key pair that the operator has not come to yet is a rotation too.
    const incoming =
      seen.inSecret && seen.inSecret.fingerprint !== seen.record.active[0].fingerprint
        ? seen.inSecret
        : undefined;
    const isNew = !incoming && seen.record.step === "Idle";
    const renewable = isNew ? await renewableCa(store, rotating, seen) : undefined;
    const stolen = flags.now ? stolenCas(seen, isNew) : [];
    if (flags.now && renewable?.spec.privateKey?.rotationPolicy === "Never") {
      throw new Error(
        `Certificate ${keyOf(renewable.metadata)} would keep the stolen key; set its spec.privateKey.rotationPolicy to Always`,
      );
    }

    if (renewable) await requestRenewal(store, renewable);
    say(
      renewable
        ? `Asked for a new CA from Certificate ${keyOf(renewable.metadata)}`
        : `${rotating.label} has a rotation under way`,
    );
    if (flags.now) await distrust(store, rotating, seen, stolen);

    if (!isAttended)
      process.stderr.write('Nothing runs on this state; the next "certloom local" goes on with it.\n');
    if (!flags.wait || !isAttended) return;
    const outgoing = isNew || incoming ? seen.record.active[0].fingerprint : undefined;
    const isDone = await followRotation(store, rotating, {
      outgoing,
      renewing: renewable?.metadata,
      timeout: flags.timeout,
    });
    process.exitCode = isDone ? EXIT.ok : EXIT.notWell;
  });
}

function say(line: string): void {
  process.stdout.write(`${line}\n`);
}

async function findIssuer(
  { store, namespace }: Connection,
  text: string,
  clusterResourceNamespace: string,
): Promise<Rotating> {
  const [, prefix, name] = /^(?:(issuer|clusterissuer)s?\/)?([a-z0-9][a-z0-9.-]*)$/i.exec(text) ?? [];
  if (!name)
    throw new UsageError(
      `"${text}" is not NAME, issuer/NAME or clusterissuer/NAME; give a namespace with -n`,
    );

  const kinds = [Issuer, ClusterIssuer].filter(
    ({ kind }) => !prefix || kind.toLowerCase() === prefix.toLowerCase(),
  );
  for (const kind of kinds) {
    const ref = kind.namespaced ? { namespace, name } : { name };
    const issuer = await store.get(kind, ref);
    if (!issuer) continue;

    const label = `${kind.kind} ${keyOf(ref)}`;
    if (!issuer.spec.ca) throw new Error(`${label} has no spec.ca, and only a CA issuer can be rotated`);
    if (!isStaged(issuer)) {
      throw new Error(
        `${label} would change its CA all at once; first annotate it ${rotationAnnotations.mode}: staged`,
      );
    }
    return {
      kind,
      ref,
      label,
      caSecret: { namespace: ref.namespace ?? clusterResourceNamespace, name: issuer.spec.ca.secretName },
    };
  }
  const missing = kinds.map(
    ({ kind, namespaced }) => `${kind} ${name}${namespaced ? ` in namespace ${namespace}` : ""}`,
  );
  throw new Error(`there is no ${missing.join(", and no ")}`);
}

/** The Certificate that fills the CA's Secret. A Secret that a person fills is not ours to overwrite. */
async function renewableCa(store: Store, { caSecret }: Rotating, { secret }: Sighting): Promise<Certificate> {
  const name = secret?.metadata.annotations?.[annotations.certificateName];
  const certificate = name
    ? await store.get(Certificate, { namespace: caSecret.namespace, name })
    : undefined;
  if (certificate?.spec.secretName === caSecret.name) return certificate;
  throw new Error(
    `no Certificate fills Secret ${keyOf(caSecret)}; put a new key pair there, which starts the rotation, and run this again`,
  );
}

/** Every CA that has signed, except the one that the rotation leads to. */
function stolenCas({ record, inSecret }: Sighting, isNew: boolean): CaPath[] {
  const all = [...record.former, record.active];
  if (isNew) return all;
  const stolen = all.filter(([signer]) => signer.fingerprint !== inSecret?.fingerprint);
  if (inSecret && stolen.some(([signer]) => keyMatches(signer, inSecret))) {
    throw new Error(
      "the new CA certificate has the old key; put a new key pair in the Secret, and run this again",
    );
  }
  return stolen;
}

async function distrust(
  store: Store,
  { kind, ref }: Rotating,
  { issuer }: Sighting,
  stolen: readonly CaPath[],
): Promise<void> {
  if (stolen.length === 0)
    return say("The old CA is trusted no more. To replace the new one too, run this again afterwards");

  const fingerprints = stolen.map(([signer]) => signer.fingerprint);
  const earlier = issuer.metadata.annotations?.[rotationAnnotations.distrust]?.split(",") ?? [];
  const value = [...new Set([...earlier, ...fingerprints])].join();
  await store.patch(kind, ref, { metadata: { annotations: { [rotationAnnotations.distrust]: value } } });
  for (const fingerprint of fingerprints) say(`Distrusted the CA with SHA-256 ${fingerprint}`);
}
