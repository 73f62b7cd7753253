/** What serving Ingresses would change. It builds the same model as the proxy does, and runs no proxy. */
import type { Kind } from "../../api/kind.js";
import { Ingress } from "../../api/kubernetes/networking.js";
import { type KubeObject, keyOf } from "../../api/object.js";
import type { Source, View } from "../inputs/source.js";
import { closedBackend } from "../model/backend.js";
import { Model } from "../model/model.js";
import type { Fragment, Warn } from "../model/routing.js";
import { differencesOf } from "../nginx/differences.js";
import { nginxSource } from "../nginx/source.js";
import type { SourceOptions } from "../options.js";
import { globalSource } from "../sources/global.js";
import { ingressSource } from "../sources/ingress.js";
import type { ClassGroup, Dialect } from "./classes.js";
import { type Objects, Snapshot } from "./snapshot.js";

/** What the move means for an Ingress, or for a controller's ConfigMap. */
export interface IngressForecast {
  readonly kind: string;
  readonly object: string;
  readonly dialect: Dialect;
  /** The verdict is `closed` if at least one of its routes would be closed. */
  readonly verdict: "same" | "different" | "closed";
  readonly reasons: string[];
}

/** Warnings that are not differences: the old controller has the same problems. */
const NO_NEWS = ["BackendNotFound", "BadCertificate", "RouteConflict", "ConfigMapNotFound"];

const CLOSED = [closedBackend("http").name, closedBackend("tcp").name];

interface Note {
  readonly object: KubeObject | undefined;
  readonly closes: boolean;
  readonly message: string;
}

/** A route may be closed because of its Service or the ConfigMap. This reports it on the Ingress too. */
function withClosedOwners(notes: readonly Note[], { routes = [], streams = [] }: Fragment): Note[] {
  const closed = [...routes, ...streams].filter(({ backends }) =>
    backends.some(({ backend }) => CLOSED.includes(backend.name)),
  );
  const causes = notes.filter(({ closes }) => closes);
  const untold = closed.filter(({ owner }) => !causes.some(({ object }) => object === owner));
  return [...notes, ...untold.flatMap(({ owner }) => causes.map((cause) => ({ ...cause, object: owner })))];
}

function notesOf(
  ingresses: readonly Ingress[],
  sources: readonly Source[],
  viewFor: (warn: Warn) => View,
): Note[] {
  const model = new Model();
  const ofParts = sources.flatMap((source) => {
    const named = source.parts.flatMap((lookup) => ingresses.flatMap((ingress) => lookup.keysOf(ingress)));
    return [...new Set([...(source.fixedParts ?? []), ...named])].flatMap((part) => {
      const notes: Note[] = [];
      const fragment = source.build(
        part,
        viewFor((object, reason, message) => {
          if (!NO_NEWS.includes(reason)) notes.push({ object, closes: reason === "RouteClosed", message });
        }),
      );
      model.set(`${source.name} ${part}`, fragment);
      return withClosedOwners(notes, fragment);
    });
  });

  const listeners = new Map(model.proxy?.settings.listeners.map((listener) => [listener.port, listener]));
  const omissions = model.siteKeys().flatMap((key) => model.site(key, listeners).omissions ?? []);
  const view = viewFor(() => {});
  return [
    ...ofParts,
    ...omissions.map(({ owner, message }) => ({ object: owner, closes: false, message })),
    ...ingresses.flatMap((object) =>
      (view.options.nginx ? differencesOf(object, view) : []).map((message) => ({
        object,
        closes: false,
        message,
      })),
    ),
  ];
}

function verdictOf(
  { kind, metadata }: KubeObject,
  dialect: Dialect,
  notes: readonly Note[],
): IngressForecast {
  const reasons = notes.toSorted((a, b) => Number(b.closes) - Number(a.closes)).map(({ message }) => message);
  const verdict = notes.some(({ closes }) => closes) ? "closed" : notes.length > 0 ? "different" : "same";
  return { kind, object: keyOf(metadata), dialect, verdict, reasons: [...new Set(reasons)] };
}

/** The verdicts on a class's Ingresses and on its ConfigMap. `options` must serve that class. */
export async function verdictsOn(
  group: ClassGroup,
  objects: Objects,
  options: SourceOptions,
): Promise<IngressForecast[]> {
  const { ingresses, dialect } = group;
  const ofGroup: Objects = {
    get: (kind, ref) => objects.get(kind, ref),
    list: async <T extends KubeObject>(kind: Kind<T>) =>
      kind.kind === Ingress.kind ? (ingresses as T[]) : objects.list(kind),
  };
  const sources = [globalSource({ id: "", pem: "" }), options.nginx ? nginxSource : ingressSource(options)];
  const { notes, configMap } = await new Snapshot(ofGroup, options).settle((viewFor) => ({
    notes: notesOf(ingresses, sources, viewFor),
    configMap: options.configMap && viewFor(() => {}).configMap(options.configMap)?.object,
  }));

  const byObject = new Map<KubeObject | undefined, Note[]>();
  for (const note of notes) byObject.set(note.object, [...(byObject.get(note.object) ?? []), note]);
  return [...(configMap ? [configMap] : []), ...ingresses].map((object) =>
    verdictOf(object, dialect, byObject.get(object) ?? []),
  );
}
