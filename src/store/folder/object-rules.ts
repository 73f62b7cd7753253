import { isRecord } from "../../api/json.js";
import type { Kind, Problem } from "../../api/kind.js";
import type { KubeObject } from "../../api/object.js";
import { KEY_PATTERN, metadata as metadataSchema } from "../../api/schema/metadata.js";
import { fieldName } from "../../api/schema/problems.js";
import { closestWord } from "../../api/schema/suggestion.js";
import { builtInShapeProblems } from "./built-in-shapes.js";
import { dataFieldsOf } from "./data-files.js";

const MOST_DATA_BYTES = 1024 * 1024;
const MOST_OBJECT_BYTES = 3 * 1024 * 1024;

const DNS_LABEL = /^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$/;
const DNS_SUBDOMAIN = /^(?=.{1,253}$)[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$/;
const FILE_NAME = /^\w[-\w.:@]{0,252}$/;
const DATA_KEY = /^(?!\.$|\.\.)[-\w.]{1,253}$/;
const LABEL_KEY = new RegExp(KEY_PATTERN);
const LABEL_VALUE = /^([a-z0-9]([-\w.]{0,61}[a-z0-9])?)?$/i;

/** Kinds whose names may hold more than a DNS name does, such as a signer's name with colons. */
const FREELY_NAMED = ["ClusterTrustBundle", "Event"];

type Rule = (object: KubeObject & Record<string, unknown>, kind: Kind) => Iterable<Problem>;

/** What the API server asks of every object. Names and keys become paths, so these also guard the disk. */
const rules: readonly Rule[] = [
  names,
  metadataShape,
  labelsAndAnnotations,
  data,
  tlsKeys,
  size,
  builtInShapeProblems,
];

/** Everything that keeps `object` out of a folder store. No message holds a value of its data. */
export function objectProblems(kind: Kind, object: KubeObject): Problem[] {
  const general = rules.flatMap((rule) => [...rule({ ...object }, kind)]);
  const particular = kind.validate?.(object) ?? [];
  const reported = new Set(general.map(({ path }) => path.join(".")));
  return [...general, ...particular.filter(({ path }) => !reported.has(path.join(".")))];
}

function problem(path: Problem["path"], complaint: string): Problem {
  return { path, message: `${fieldName(path)} ${complaint}` };
}

function* names({ metadata: { name, namespace } }: KubeObject, kind: Kind): Iterable<Problem> {
  const label = 'at most 63 lower-case letters, digits and "-", with a letter or digit at each end';
  const subdomain = 'at most 253 lower-case letters, digits, "-" and ".", with a letter or digit at each end';
  const free = 'at most 253 letters, digits, "-", "_", ".", ":" and "@", with a letter or digit first';

  let [pattern, expected] = [DNS_SUBDOMAIN, subdomain];
  if (kind.kind === "Namespace") [pattern, expected] = [DNS_LABEL, label];
  if (FREELY_NAMED.includes(kind.kind)) [pattern, expected] = [FILE_NAME, free];

  if (name === "" || name === undefined) yield problem(["metadata", "name"], "is required");
  else if (typeof name !== "string") yield problem(["metadata", "name"], "must be text; put it in quotes");
  else if (!pattern.test(name)) yield problem(["metadata", "name"], `must be ${expected}`);

  if (kind.namespaced && (typeof namespace !== "string" || !DNS_LABEL.test(namespace))) {
    yield problem(["metadata", "namespace"], `must be text of ${label}`);
  }
}

function* metadataShape({ metadata }: KubeObject): Iterable<Problem> {
  const { finalizers = [], ownerReferences = [], uid = "" } = metadata;
  yield* unknownFields(metadata, ["metadata"], Object.keys(metadataSchema.shape));
  if (typeof uid !== "string") yield problem(["metadata", "uid"], "must be text");
  if (!Array.isArray(finalizers) || finalizers.some((each) => typeof each !== "string")) {
    yield problem(["metadata", "finalizers"], "must be a list of names");
  }
  if (!Array.isArray(ownerReferences) || ownerReferences.some((each) => !each?.uid)) {
    yield problem(["metadata", "ownerReferences"], "must be a list of owners, each with a uid");
  }
}

function* labelsAndAnnotations({ metadata }: KubeObject): Iterable<Problem> {
  yield* textMap(metadata.annotations, ["metadata", "annotations"]);
  yield* textMap(metadata.labels, ["metadata", "labels"], (key, value) => {
    const word = 'at most 63 letters, digits, "-", "_" and ".", with a letter or digit at each end';
    if (!LABEL_KEY.test(key)) return `is no valid key: write an optional DNS name and "/", then ${word}`;
    return LABEL_VALUE.test(value) ? undefined : `must be ${word}`;
  });
}

function* data(object: KubeObject & Record<string, unknown>): Iterable<Problem> {
  const fields = dataFieldsOf(object);
  if (!fields) return;

  const known = [...Object.keys(fields), "immutable", ...(object.kind === "Secret" ? ["type"] : [])];
  yield* unknownFields(object, [], ["apiVersion", "kind", "metadata", ...known]);

  let bytes = 0;
  for (const [field, encoding] of Object.entries(fields)) {
    yield* textMap(object[field], [field], (key, value) => {
      bytes += Buffer.byteLength(value, encoding);
      if (!DATA_KEY.test(key))
        return 'is no valid key: use letters, digits, "-", "_" and ".", and no ".." first';
      if (encoding === "utf8" || isBase64(value)) return undefined;
      return `is not base64; plain text goes under ${object.kind === "Secret" ? "stringData" : "data"}`;
    });
  }
  if (bytes > MOST_DATA_BYTES) yield problem(["data"], `is too long: at most ${MOST_DATA_BYTES} bytes`);
}

function* tlsKeys({ kind, type, data, stringData }: Record<string, unknown>): Iterable<Problem> {
  if (kind !== "Secret" || type !== "kubernetes.io/tls") return;
  for (const key of ["tls.crt", "tls.key"]) {
    if ([data, stringData].some((map) => isRecord(map) && key in map)) continue;
    yield problem(["data", key], "is required in a Secret of type kubernetes.io/tls");
  }
}

function* size(object: KubeObject): Iterable<Problem> {
  if (JSON.stringify(object).length <= MOST_OBJECT_BYTES) return;
  yield { path: [], message: `the object is too large: at most ${MOST_OBJECT_BYTES} bytes as JSON` };
}

function* unknownFields(map: object, path: Problem["path"], known: readonly string[]): Iterable<Problem> {
  for (const field of Object.keys(map)) {
    if (known.includes(field)) continue;
    const meant = closestWord(field, known);
    const cure = meant
      ? `; did you mean ${[...path, meant].join(".")}?`
      : ": remove it, or check its indentation";
    yield problem([...path, field], `is not a known field${cure}`);
  }
}

function* textMap(
  map: unknown,
  path: Problem["path"],
  complaintAbout?: (key: string, value: string) => string | undefined,
): Iterable<Problem> {
  if (map === undefined) return;
  if (!isRecord(map)) return yield problem(path, "must be a map of names to text");
  for (const [key, value] of Object.entries(map)) {
    const complaint =
      typeof value === "string" ? complaintAbout?.(key, value) : "must be text; put it in quotes";
    if (complaint) yield problem([...path, key], complaint);
  }
}

function isBase64(value: string): boolean {
  const joined = value.replace(/[\r\n]/g, "");
  return joined.length % 4 === 0 && /^[A-Za-z0-9+/]*={0,2}$/.test(joined);
}
