import { type Kind, resourceName } from "../../api/kind.js";
import type { KubeObject } from "../../api/object.js";
import { SECOND } from "../../time/clock.js";
import type { Selection } from "../store.js";
import type { ApiClient, ApiRequest } from "./client.js";
import { readLines, readList } from "./json-stream.js";
import { collectionPath, selectorQuery } from "./paths.js";
import { ApiRefusal, type Status } from "./refusal.js";

/** The objects of one kind that a selection picks, at one version of their API. */
export interface Collection<T extends KubeObject> {
  readonly client: ApiClient;
  readonly kind: Kind<T>;
  readonly apiVersion: string;
  readonly selection: Selection;
  readonly signal?: AbortSignal;
}

/** A line of a watch. A bookmark's object has only a `resourceVersion`. */
export interface WatchLine<T> {
  readonly type: "ADDED" | "MODIFIED" | "DELETED" | "BOOKMARK";
  readonly object: T;
}

interface Page {
  metadata: { resourceVersion: string; continue?: string };
}

/** As in client-go. It bounds the API server's memory. Of Secrets with a key and a chain, a page takes a few megabytes. */
const PAGE_SIZE = 500;

/** Gives `take` every object, as of one moment. Resolves to that moment's `resourceVersion`. */
export async function listAll<T extends KubeObject>(
  collection: Collection<T>,
  take: (object: T) => void,
): Promise<string> {
  const query = selectorQuery(collection.selection);
  query.set("limit", String(PAGE_SIZE));

  for (;;) {
    const metadata = await readPage(collection, query, take);
    if (!metadata.continue) return metadata.resourceVersion;
    query.set("continue", metadata.continue);
  }
}

/**
 * The objects, a page at a time. Each page is fetched only when it is asked for. The server forgets a list's
 * moment after some minutes, so a slow reader gets its later pages as of a later one.
 */
export async function* listPages<T extends KubeObject>(collection: Collection<T>): AsyncIterable<T[]> {
  const query = selectorQuery(collection.selection);
  query.set("limit", String(PAGE_SIZE));

  for (;;) {
    const objects: T[] = [];
    const read = () => readPage(collection, query, (object) => objects.push(object));
    const next = await read().catch((error: unknown) => {
      if (!(error instanceof ApiRefusal && error.continueToken)) throw error;
      query.set("continue", error.continueToken);
      return read();
    });
    yield objects;
    if (!next.continue) return;
    query.set("continue", next.continue);
  }
}

async function readPage<T extends KubeObject>(
  collection: Collection<T>,
  query: URLSearchParams,
  take: (object: T) => void,
): Promise<Page["metadata"]> {
  const { metadata } = await collection.client.stream(requestFor(collection, "list", query), (body) =>
    readList<T, Page>(body, (object) => take(typed(collection, object))),
  );
  return metadata;
}

/**
 * Gives `take` every change after `resourceVersion`, until the server ends the watch, which it is
 * asked to do after `length` milliseconds. Silence for much longer thus means a dead connection.
 */
export async function followChanges<T extends KubeObject>(
  collection: Collection<T>,
  resourceVersion: string,
  length: number,
  take: (change: WatchLine<T>) => void,
): Promise<void> {
  const seconds = Math.ceil(length / SECOND);
  const query = selectorQuery(collection.selection);
  query.set("watch", "true");
  query.set("allowWatchBookmarks", "true");
  query.set("resourceVersion", resourceVersion);
  query.set("timeoutSeconds", String(seconds));

  const request = { ...requestFor(collection, "watch", query), patience: seconds * SECOND * 1.25 };
  await collection.client.stream(request, (body) =>
    readLines<WatchLine<T> | { type: "ERROR"; object: Status }>(body, (line) => {
      if (line.type === "ERROR") throw new ApiRefusal(request.what, line.object);
      take({ type: line.type, object: typed(collection, line.object) });
    }),
  );
}

function requestFor(
  { kind, apiVersion, selection, signal }: Collection<KubeObject>,
  verb: "list" | "watch",
  query: URLSearchParams,
): ApiRequest {
  const shape = verb === "list" ? "PartialObjectMetadataList" : "PartialObjectMetadata";
  return {
    what: `${verb} ${resourceName(kind)}`,
    method: "GET",
    path: `${collectionPath(kind, apiVersion, selection.namespace)}?${query}`,
    accept: selection.metadataOnly ? `application/json;as=${shape};g=meta.k8s.io;v=v1` : undefined,
    signal,
  };
}

/** Items of a built-in list come without their type, and metadata-only ones with another. */
function typed<T extends KubeObject>({ kind, apiVersion }: Collection<T>, object: T): T {
  object.apiVersion = apiVersion;
  object.kind = kind.kind;
  return object;
}
