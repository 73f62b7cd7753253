import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { sourceOfCopy } from "../../../api/certloom/secret-copy.js";
import { base64, Secret } from "../../../api/kubernetes/core.js";
import { type ObjectMeta, type ObjectRef, refOf } from "../../../api/object.js";
import { systemClock, timestamp } from "../../../time/clock.js";
import { dataFilesOf } from "../data-files.js";
import { isWholeCa } from "./ca-pairs.js";
import { type DataFiles, objectFoldersIn, readFiles, readVersions } from "./data-folder.js";
import { idOf, type ObjectRecord } from "./records.js";

type Records = ReadonlyMap<string, ObjectRecord>;

/** New records, by id, for the Secrets whose files are a whole CA while their record is lost or damaged. */
export function recoverCaRecords(state: string, records: Records): Map<string, ObjectRecord> {
  const recovered = new Map<string, ObjectRecord>();
  for (const ref of objectFoldersIn(join(state, Secret.plural)).map(refOf)) {
    const id = idOf(Secret, ref);
    const record = records.get(id);
    const files = record
      ? filesToPrefer(join(state, id), record)
      : readVersions(join(state, id)).find(isWholeCa);
    if (!files || (!record && isCopy(files, ref, records))) continue;

    const data = Object.fromEntries([...files].map(([key, bytes]) => [key, base64(bytes)]));
    const object: Secret = {
      apiVersion: "v1",
      kind: Secret.kind,
      metadata: record?.object.metadata ?? newMetadata(ref),
      type: (record?.object as Secret | undefined)?.type ?? "kubernetes.io/tls",
      data,
    };
    recovered.set(id, { object, declared: record?.declared });
  }
  return recovered;
}

/** The files on the disk, if they show that the record is damaged. */
function filesToPrefer(folder: string, record: ObjectRecord): DataFiles | undefined {
  const recorded = dataFilesOf(record.object);
  if (isDeepStrictEqual(readFiles(folder), recorded) || isWholeCa(recorded)) return undefined;
  // A write that a crash cut short has left the record's files on the disk, not shown yet.
  const versions = readVersions(folder);
  const isOnDisk = versions.some((files) => files.size > 0 && isDeepStrictEqual(files, recorded));
  return isOnDisk ? undefined : versions.find(isWholeCa);
}

function newMetadata(ref: ObjectRef): ObjectMeta {
  const now = systemClock.now();
  return {
    ...ref,
    uid: randomUUID(),
    creationTimestamp: timestamp(now),
    generation: 1,
    resourceVersion: String(now.getTime() * 1000),
  };
}

/** A copy is made again from its source. Recovered without its annotations, it would never be updated. */
function isCopy(files: DataFiles, { namespace }: ObjectRef, records: Records): boolean {
  return [...records.values()].some(
    ({ object }) =>
      object.metadata.namespace !== namespace &&
      !sourceOfCopy(object) &&
      isDeepStrictEqual(dataFilesOf(object), files),
  );
}
