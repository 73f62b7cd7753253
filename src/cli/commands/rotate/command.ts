import { Command, InvalidArgumentError } from "commander";
import { Certificate } from "../../../api/cert-manager/certificate.js";
import { ClusterIssuer, Issuer } from "../../../api/cert-manager/issuer.js";
import { CertificateRevocation } from "../../../api/certloom/certificate-revocation.js";
import { caSecretOf, isStaged, rotationAnnotations } from "../../../api/certloom/rotation.js";
import { Secret } from "../../../api/kubernetes/core.js";
import { keyOf } from "../../../api/object.js";
import {
  addToList,
  isHoldoutName,
  planRotation,
  type RotationPlan,
  type StagedIssuer,
} from "../../../rotation/index.js";
import type { Store } from "../../../store/store.js";
import { parseDuration } from "../../../time/duration.js";
import { addConnectFlags, type ConnectFlags, withStore } from "../../connect.js";
import { EXIT, flagValue } from "../../exit.js";
import { printable } from "../../output/print.js";
import { findIssuer, type NamedIssuer } from "../find-issuer.js";
import { requestRenewal } from "../renew/command.js";
import { followRotation } from "./follow.js";
import { revokeAtParent } from "./revoke.js";

interface RotateFlags extends ConnectFlags {
  readonly now?: boolean;
  readonly passOver?: readonly string[];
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
    .option(
      "--pass-over <names>",
      "do not wait for these holdouts: NAMESPACE/NAME or NAMESPACE/*, with commas between",
      addHoldouts,
    )
    .option("--no-wait", "only start it")
    .option(
      "--timeout <duration>",
      "follow it for no longer than this, then exit with 1",
      flagValue(parseDuration),
    )
    .option("--cluster-resource-namespace <name>", "where the Secrets of ClusterIssuers are", "cert-manager");
  return addConnectFlags(command, { allNamespaces: false, output: false }).action(rotate);
}

function addHoldouts(text: string, earlier: readonly string[] = []): string[] {
  const names = text.split(",").map((each) => each.trim());
  if (names.every(isHoldoutName)) return [...earlier, ...names];
  throw new InvalidArgumentError(
    "It must be NAMESPACE/NAME, NAMESPACE/*, or the NAME of an object without a namespace.",
  );
}

async function rotate(name: string, flags: RotateFlags): Promise<void> {
  const { now: isEmergency = false, passOver = [], clusterResourceNamespace } = flags;
  await withStore(
    flags,
    [Issuer, ClusterIssuer, Certificate, CertificateRevocation, Secret],
    async (connection) => {
      const { store, isAttended } = connection;
      const staged = asStaged(await findIssuer(connection, name), clusterResourceNamespace);
      const plan = await planRotation(store, staged, { isEmergency, clusterResourceNamespace });

      if (plan.renew) await requestRenewal(store, plan.renew);
      say(
        plan.renew
          ? `Asked for a new CA from Certificate ${keyOf(plan.renew.metadata)}`
          : `${staged.label} has a rotation under way`,
      );
      if (isEmergency) await distrust(store, staged, plan);
      const holdouts = await addToList(store, staged, "passOver", passOver);
      if (holdouts.length > 0)
        say(`Not waiting for ${holdouts.join(", ")}, as ${rotationAnnotations.passOver} says`);

      if (!isAttended)
        process.stderr.write('Nothing runs on this state; the next "certloom local" goes on with it.\n');
      const waits = flags.wait && isAttended;
      const isRevoked = await revokeAtParent(store, staged, plan, waits);
      const isDone = !waits || (await followRotation(store, staged, plan, flags.timeout));
      process.exitCode = isRevoked && isDone ? EXIT.ok : EXIT.notWell;
    },
  );
}

function say(line: string): void {
  process.stdout.write(`${printable(line)}\n`);
}

function asStaged({ issuer, ...named }: NamedIssuer, clusterResourceNamespace: string): StagedIssuer {
  const caSecret = caSecretOf(issuer, clusterResourceNamespace);
  if (!caSecret) throw new Error(`${named.label} has no spec.ca, and only a CA issuer can be rotated`);
  if (isStaged(issuer)) return { ...named, caSecret };
  throw new Error(
    `${named.label} would change its CA all at once; first annotate it ${rotationAnnotations.mode}: staged`,
  );
}

async function distrust(store: Store, staged: StagedIssuer, { stolen }: RotationPlan): Promise<void> {
  if (stolen.length === 0)
    return say("The old CA is trusted no more. To replace the new one too, run this again afterwards");

  const fingerprints = stolen.map(([signer]) => signer.fingerprint);
  await addToList(store, staged, "distrust", fingerprints);
  for (const fingerprint of fingerprints) say(`Distrusted the CA with SHA-256 ${fingerprint}`);
}
