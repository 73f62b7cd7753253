import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { annotations } from "../api/cert-manager/annotations.js";
import { signingSecretUser } from "../api/certloom/signing-secret.js";
import { ConfigMap, Secret } from "../api/kubernetes/core.js";
import { type KubeObject, keyOf, type ObjectRef } from "../api/object.js";
import type { Outcome } from "../runtime/controller.js";
import { messageOf } from "../runtime/log.js";
import type { Runtime } from "../runtime/runtime.js";
import { perTerm } from "../runtime/term.js";
import { watch } from "../runtime/watch.js";
import { type Backoff, backoffDelay } from "../time/backoff.js";
import { later, MINUTE, SECOND, sleep } from "../time/clock.js";
import { combinedMark, configMapMarks, secretMarks } from "./certificate-marks.js";

/** An object whose certificates have changed since the command last ran. */
interface Change {
  readonly object: KubeObject;
  readonly mark: string;
}

const GATHER = SECOND / 2;
const TIME_LIMIT = 5 * MINUTE;
const RETRY: Backoff = { first: 2 * SECOND, longest: 5 * MINUTE };
/** Linux allows a variable 128 KiB, and a name with its namespace has up to 317 bytes. */
const NAMES_PER_RUN = 400;

/**
 * Runs a shell command after the certificates in a folder's Secrets or ConfigMaps have changed. The changes
 * already reported are recorded in the state folder, so none is lost in a crash or a failure.
 */
export async function addOnChange(
  runtime: Runtime,
  command: string,
  state: string,
): Promise<{ isFailing(): boolean }> {
  const { clock, log, store } = runtime;
  const file = join(state, "on-change.json");
  const readers = [
    runtime.reader(Secret, (secret) => combinedMark(secretMarks(secret))),
    runtime.reader(ConfigMap, (configMap) => combinedMark(configMapMarks(configMap))),
  ];

  // On the first run with a command, existing certificates do not count as changed.
  const told = existsSync(file)
    ? readRecord(file)
    : new Map([
        ...(await store.list(Secret)).map((each) => [idOf(each), combinedMark(secretMarks(each))] as const),
        ...(await store.list(ConfigMap)).map(
          (each) => [idOf(each), combinedMark(configMapMarks(each))] as const,
        ),
      ]);
  writeRecord(file, told);
  let failures = 0;
  const retryOf = perTerm((): { at?: Date } => ({}));

  async function changes(): Promise<Change[]> {
    const found: Change[] = [];
    for (const reader of readers) {
      for (const object of reader.cache.list()) {
        // Ignore the Secret that a staged issuer signs from: no other program reads it.
        if (signingSecretUser(object)) continue;
        const mark = await reader.read(object.metadata);
        if (mark && mark !== told.get(idOf(object))) found.push({ object, mark });
      }
    }
    return found;
  }

  async function reconcile(_: ObjectRef, signal: AbortSignal): Promise<Outcome> {
    const retry = retryOf(signal);
    if (retry.at && retry.at > clock.now()) return { againAt: retry.at };
    await sleep(clock, GATHER, signal);
    const all = await changes();
    const batch = all.slice(0, NAMES_PER_RUN);
    if (batch.length === 0 || signal.aborted) return undefined;

    try {
      await runCommand(command, environment(batch, state), signal);
    } catch (error) {
      retry.at = later(clock.now(), backoffDelay(RETRY, ++failures));
      log.error({ cause: messageOf(error) }, "the --on-change command failed; it will be run again");
      return { againAt: retry.at };
    }
    failures = 0;
    for (const { object, mark } of batch) told.set(idOf(object), mark);
    writeRecord(file, told);
    log.info({ changed: batch.length }, "ran the --on-change command");
    return all.length > batch.length ? { againAt: clock.now(), busy: true } : undefined;
  }

  const watches = readers.map(({ cache }) => watch(cache, () => [{ name: "command" }]));
  runtime.controller({ name: "on-change", watches, reconcile, longRunning: true });
  return { isFailing: () => failures > 0 };
}

/** Pass names in the environment only, never in the command's text, so that they cannot inject shell code. */
function environment(batch: readonly Change[], state: string): Record<string, string> {
  const ofKind = (kind: string) =>
    batch.flatMap(({ object }) => (object.kind === kind ? object.metadata : []));
  const certificates = ofKind(Secret.kind).flatMap(({ namespace, annotations: notes }) => {
    const name = notes?.[annotations.certificateName];
    return name && /^[-.a-z0-9]{1,253}$/.test(name) ? { namespace, name } : [];
  });
  const list = (refs: readonly ObjectRef[]): string => refs.map(keyOf).sort().join(" ");
  return {
    CERTLOOM_STATE: resolve(state),
    CERTLOOM_SECRETS: list(ofKind(Secret.kind)),
    CERTLOOM_CONFIGMAPS: list(ofKind(ConfigMap.kind)),
    CERTLOOM_CERTIFICATES: list(certificates),
  };
}

async function runCommand(
  command: string,
  variables: Record<string, string>,
  signal: AbortSignal,
): Promise<void> {
  const child = spawn(command, {
    shell: true,
    env: { ...process.env, ...variables },
    stdio: ["ignore", "inherit", "inherit"],
    timeout: TIME_LIMIT,
    killSignal: "SIGKILL",
    signal,
  });
  const [status, killedBy] = await once(child, "exit");
  if (status !== 0) throw new Error(killedBy ? `it was ended by ${killedBy}` : `it exited with ${status}`);
}

function idOf({ kind, metadata }: KubeObject): string {
  return `${kind}/${keyOf(metadata)}`;
}

function readRecord(file: string): Map<string, string | undefined> {
  try {
    return new Map(Object.entries(JSON.parse(readFileSync(file, "utf8"))));
  } catch (error) {
    throw new Error(
      `${file} cannot be read (${messageOf(error)}); delete it to start from the present certificates`,
    );
  }
}

function writeRecord(file: string, marks: ReadonlyMap<string, string | undefined>): void {
  writeFileSync(`${file}.next`, JSON.stringify(Object.fromEntries(marks)), { mode: 0o600 });
  renameSync(`${file}.next`, file);
}
