import { isUtf8 } from "node:buffer";
import { readFileSync, statSync } from "node:fs";
import { isRecord } from "../../../api/json.js";
import { apiVersionOf, type Kind, type Problem } from "../../../api/kind.js";
import { base64, Secret } from "../../../api/kubernetes/core.js";
import type { KubeObject } from "../../../api/object.js";
import { objectProblems } from "../object-rules.js";
import { describeObject, type FilePosition, type ManifestProblem } from "./problem.js";
import { recogniseKind } from "./recognise-kind.js";
import { type YamlDocument, yamlDocuments } from "./yaml-documents.js";
import { YamlError } from "./yaml-error.js";

/** The largest file that is read. */
export const MOST_FILE_BYTES = 16 * 1024 * 1024;

const MOST_PROBLEMS_PER_OBJECT = 50;

/** An object of a kind that we handle, and where it is written. */
export interface Manifest extends FilePosition {
  readonly kind: Kind;
  readonly object: KubeObject;
  readonly valid: boolean;
}

/** What one file holds. One that does not parse holds only its problem. */
export interface ManifestFile {
  readonly manifests: Manifest[];
  readonly problems: ManifestProblem[];
  /** How many objects are of kinds that we do not handle. */
  passedOver: number;
  /** False if a fault may hide which objects the file declares. */
  isLegible: boolean;
}

/** A file of which nothing can be used. */
export function refusedFile(place: FilePosition, message: string): ManifestFile {
  return {
    manifests: [],
    problems: [{ ...place, severity: "error", message }],
    passedOver: 0,
    isLegible: false,
  };
}

const TOO_LARGE = `larger than ${MOST_FILE_BYTES / 1024 / 1024} MiB; split it into several files`;

/** Reads and validates the objects of `kinds` in one file. */
export function readManifestFile(file: string, kinds: readonly Kind[], namespace?: string): ManifestFile {
  let bytes: Buffer;
  try {
    if (statSync(file).size > MOST_FILE_BYTES) return refusedFile({ file }, TOO_LARGE);
    bytes = readFileSync(file);
  } catch (error) {
    return refusedFile({ file }, `cannot be read: ${(error as Error).message}`);
  }
  return readManifests(file, bytes, kinds, namespace);
}

/** Reads and validates the objects of `kinds` in `bytes`. Those that name no namespace get `namespace`. */
export function readManifests(
  file: string,
  bytes: Buffer,
  kinds: readonly Kind[],
  namespace = "default",
): ManifestFile {
  if (bytes.length > MOST_FILE_BYTES) return refusedFile({ file }, TOO_LARGE);
  if (!isUtf8(bytes) || bytes.includes(0)) return refusedFile({ file }, "not UTF-8 text; save it as UTF-8");

  const result: ManifestFile = { manifests: [], problems: [], passedOver: 0, isLegible: true };
  const text = new TextDecoder().decode(bytes);
  if (text.trim() === "") result.problems.push({ file, severity: "warning", message: "the file is empty" });
  try {
    for (const document of yamlDocuments(text)) {
      readValue(document.value, [], { file, document, kinds, namespace, result });
      for (const { key, line } of document.repeatedKeys) {
        result.problems.push({
          file,
          line,
          severity: "warning",
          message: `"${key}" is set twice; the last counts`,
        });
      }
    }
  } catch (error) {
    if (error instanceof YamlError) return refusedFile({ file, line: error.line }, error.message);
    throw error;
  }
  return result;
}

interface Reading {
  readonly file: string;
  readonly document: YamlDocument;
  readonly kinds: readonly Kind[];
  readonly namespace: string;
  readonly result: ManifestFile;
}

function readValue(value: unknown, at: Problem["path"], reading: Reading): void {
  const { file, document, kinds, result } = reading;
  const refuse = ({ path, message }: Problem, object?: string): void => {
    if (path.length < 2 || path[0] === "metadata") result.isLegible = false;
    result.problems.push({
      file,
      line: document.lineOf([...at, ...path]),
      severity: "error",
      object,
      message,
    });
  };

  if (value === null) return;
  if (Array.isArray(value) && value.some(looksLikeObject)) {
    refuse({ path: [], message: 'a bare list of objects; part them with "---", or put them in a List' });
  } else if (typeof value !== "object") {
    refuse({ path: [], message: "not a Kubernetes object: expected apiVersion, kind and metadata" });
  } else if (!looksLikeObject(value)) {
    result.passedOver++;
  } else if (String(value.kind).endsWith("List") && Array.isArray(value.items)) {
    // The items of a typed list, as the API server sends it, name no kind of their own.
    const itemKind = String(value.kind).slice(0, -"List".length);
    const implied = itemKind ? { apiVersion: value.apiVersion, kind: itemKind } : {};
    for (const [index, item] of value.items.entries()) {
      readValue(isRecord(item) ? { ...implied, ...item } : item, [...at, "items", index], reading);
    }
  } else {
    const kind = recogniseKind(value, kinds);
    if (!kind) result.passedOver++;
    else if ("message" in kind) refuse(kind);
    else {
      const written = placed(value, kind, reading.namespace);
      const problems = objectProblems(kind, written);
      const valid = problems.length === 0;
      for (const problem of problems.slice(0, MOST_PROBLEMS_PER_OBJECT))
        refuse(problem, describeObject(written));
      const object = valid && kind.kind === Secret.kind ? withStringData(written) : written;
      result.manifests.push({ kind, object, valid, file, line: document.lineOf(at) });
    }
  }
}

function looksLikeObject(value: unknown): value is Record<string, unknown> {
  if (!isRecord(value) || isHelmChart(value)) return false;
  // `ApiVersion` or `Kind` must get an error, so a field counts in any case.
  const fields = new Set(Object.keys(value).map((field) => field.toLowerCase()));
  return fields.has("apiversion") || (fields.has("metadata") && (fields.has("kind") || fields.has("spec")));
}

/** A Chart.yaml has an apiVersion too. */
function isHelmChart(value: Record<string, unknown>): boolean {
  return (
    ["v1", "v2"].includes(String(value.apiVersion)) &&
    "name" in value &&
    "version" in value &&
    !("kind" in value)
  );
}

/** The object in its namespace, without the bookkeeping of the cluster that it may have come from. */
function placed(value: Record<string, unknown>, kind: Kind, defaultNamespace: string): KubeObject {
  const written = isRecord(value.metadata) ? value.metadata : {};
  const { namespace, resourceVersion, generation, managedFields, selfLink, deletionTimestamp, ...rest } =
    written;
  const metadata = {
    name: "",
    ...rest,
    ...(kind.namespaced && { namespace: namespace || defaultNamespace }),
  };
  return { ...value, apiVersion: apiVersionOf(kind), kind: kind.kind, metadata } as KubeObject;
}

function withStringData({ stringData = {}, ...secret }: Secret & { stringData?: object }): Secret {
  const entries = [
    ...Object.entries(secret.data ?? {}).map(([key, value]) => [key, value.replace(/[\r\n]/g, "")]),
    ...Object.entries(stringData).map(([key, value]) => [key, base64(value)]),
  ];
  return entries.length > 0 ? { ...secret, data: Object.fromEntries(entries) } : secret;
}
