import {
  accessSync,
  constants,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { StoreError } from "../../store-error.js";

/** The file that marks a state folder and names its format. */
export const FORMAT_FILE = "certloom-state.json";
const FORMAT = 1;

/** Where the keys of replaced and deleted CAs are kept. */
export const KEPT_KEYS_FOLDER = "kept-ca-keys";

/** How folders and files are made: for their owner alone. */
export const PRIVATE_FOLDER = { recursive: true, mode: 0o700 } as const;
export const PRIVATE_FILE = { mode: 0o600 } as const;

/** The folders in which the store removes what it does not know. */
const OWN_FOLDERS = ["objects", "secrets", "configmaps", "lock", KEPT_KEYS_FOLDER];

/** Makes `state` a state folder, unless it is one already or holds files that would come to harm. */
export function createStateFolder(state: string): void {
  mkdirSync(state, PRIVATE_FOLDER);
  const names = readdirSync(state);
  if (names.includes(FORMAT_FILE)) return;

  const taken = names.find((name) => OWN_FOLDERS.includes(name));
  if (taken) {
    const message = `${state} holds "${taken}" but no ${FORMAT_FILE}, so it is not Certloom's; choose another --state`;
    throw new StoreError("Invalid", message);
  }
  // Private keys are about to land here, often inside a repository.
  if (names.length === 0) writeFileSync(join(state, ".gitignore"), "*\n", PRIVATE_FILE);
  const draft = join(state, `.format-${process.pid}`);
  writeFileSync(draft, `${JSON.stringify({ format: FORMAT })}\n`, { ...PRIVATE_FILE, flush: true });
  renameSync(draft, join(state, FORMAT_FILE));
}

/** Throws if files made by this process, as under sudo, would be closed to the user whose state it is. */
export function checkUser(state: string): void {
  const { uid } = statSync(join(state, FORMAT_FILE));
  if (uid === process.geteuid?.()) return;
  throw new StoreError(
    "Forbidden",
    `${state} belongs to the user with id ${uid}; run this command as that user`,
  );
}

/** Whether this process may take the lock, which a read-only mount or the folder's modes can forbid. */
export function isWritable(state: string): boolean {
  try {
    for (const folder of [state, join(state, "lock")].filter(existsSync)) accessSync(folder, constants.W_OK);
    return true;
  } catch {
    return false;
  }
}

/** Throws unless `state` is a state folder in a format that this release reads. */
export function checkFormat(state: string): void {
  const file = join(state, FORMAT_FILE);
  if (!existsSync(file)) {
    throw new StoreError(
      "NotFound",
      `${state} holds no state; "certloom local DIR --state ${state}" makes it`,
    );
  }
  const format = Number(/"format":\s*(\d+)/.exec(readFileSync(file, "utf8"))?.[1]);
  if (format === FORMAT) return;
  throw new StoreError(
    "Invalid",
    format > FORMAT
      ? `${state} is in format ${format}, from a newer Certloom; this one reads format ${FORMAT}. Upgrade Certloom`
      : `${file} is damaged; it should hold {"format":${FORMAT}}`,
  );
}
