import { isDeepStrictEqual } from "node:util";
import { Ingress } from "../../api/kubernetes/networking.js";
import { type KubeObject, keyOf, type ObjectRef, refOf } from "../../api/object.js";
import type { Index } from "../../runtime/cache.js";
import type { Runtime } from "../../runtime/runtime.js";
import type { Wake, Watch } from "../../runtime/watch.js";
import { DAY } from "../../time/clock.js";
import type { ObjectIndex, Source, View } from "../inputs/source.js";
import { globalSettings } from "../keys/layers.js";
import {
  acmeEmails,
  acmeEndpoint,
  acmeExpiring,
  acmePreferredChain,
  acmeTermsAgreed,
  certSigner,
} from "../keys/topics/acme.js";
import { boolean } from "../keys/values.js";
import { servedAmong } from "../sources/ingress-class.js";

/** What one Secret should hold, and where to get it. */
export interface WantedSecret {
  readonly names: readonly string[];
  readonly preferredChain: string | undefined;
  /** Milliseconds. */
  readonly renewBefore: number;
  readonly account: { readonly server: string; readonly emails: readonly string[] };
}

/** A wanted Secret, and the oldest Ingress that asks for it. Events are recorded on that Ingress. */
export interface Tracked {
  readonly demand: WantedSecret;
  readonly ingress: KubeObject;
}

const bySecret: ObjectIndex<Ingress> = {
  kind: Ingress,
  keysOf: ({ metadata: { namespace }, spec }) =>
    (spec?.tls ?? []).flatMap(({ secretName: name }) => (name ? keyOf({ namespace, name }) : [])),
};

/** Finds the Secrets for which Ingresses ask a certificate. It adds nothing to the routing model. */
export class Tracking implements Source, Watch {
  readonly name = "acme";
  readonly parts = [bySecret];

  readonly #tracked = new Map<string, Tracked>();
  readonly #usersOf: Index<Ingress>;
  #wake: Wake | undefined;
  readonly #tracksTlsAnnotation: boolean;

  constructor(runtime: Runtime, tracksTlsAnnotation: boolean) {
    this.#tracksTlsAnnotation = tracksTlsAnnotation;
    const ingresses = runtime.cache(Ingress);
    this.#usersOf = ingresses.index(bySecret.keysOf);
    // When a part's last Ingress is deleted, `build` is not called for it again, so clean up here.
    ingresses.subscribe((before) => {
      for (const secret of before ? bySecret.keysOf(before) : []) {
        if (this.#usersOf(secret).length === 0) this.#track(secret, undefined);
      }
    });
  }

  get(secret: ObjectRef): Tracked | undefined {
    return this.#tracked.get(keyOf(secret));
  }

  build(secret: string, view: View): { adopted(): void } {
    const tracked = trackedFor(secret, view, this.#tracksTlsAnnotation);
    return { adopted: () => this.#track(secret, tracked) };
  }

  loaded(): Promise<void> {
    return Promise.resolve();
  }

  follow(wake: Wake): () => void {
    this.#wake = wake;
    for (const secret of this.#tracked.keys()) wake(refOf(secret));
    return () => {
      this.#wake = undefined;
    };
  }

  #track(secret: string, tracked: Tracked | undefined): void {
    const changed = !isDeepStrictEqual(this.#tracked.get(secret)?.demand, tracked?.demand);
    if (tracked) this.#tracked.set(secret, tracked);
    else this.#tracked.delete(secret);
    if (changed) this.#wake?.(refOf(secret));
  }
}

function trackedFor(secret: string, view: View, tracksTlsAnnotation: boolean): Tracked | undefined {
  const global = globalSettings(view);
  const askers = servedAmong(view.find(bySecret, secret), view)
    .map(({ ingress, own, inherited }) => ({ ingress, settings: global.under(own, ...inherited) }))
    .filter(({ ingress, settings }) => {
      const annotated = boolean.parse(ingress.metadata.annotations?.["kubernetes.io/tls-acme"] ?? "");
      return settings.get(certSigner) || (tracksTlsAnnotation && annotated);
    });
  const ingress = askers[0]?.ingress;
  if (!ingress) return undefined;

  const server = global.get(acmeEndpoint);
  const emails = global.get(acmeEmails);
  if (!server || !emails?.length || !global.get(acmeTermsAgreed)) {
    const message =
      'No certificate is ordered until the ConfigMap has acme-endpoint, acme-emails and acme-terms-agreed: "true"';
    view.warn(ingress, "AcmeNotConfigured", message);
    return undefined;
  }

  const names = [
    ...new Set(askers.flatMap((asker) => namesFor(asker.ingress, refOf(secret).name, view))),
  ].sort();
  if (names.length === 0) return undefined;
  const preferredChain = askers.map(({ settings }) => settings.get(acmePreferredChain)).find(Boolean);
  const renewBefore = global.get(acmeExpiring) * DAY;
  return { ingress, demand: { names, preferredChain, renewBefore, account: { server, emails } } };
}

function namesFor(ingress: Ingress, secretName: string, view: View): string[] {
  const entries = (ingress.spec?.tls ?? []).filter((entry) => entry.secretName === secretName);
  const hosts = entries.flatMap((entry) => entry.hosts ?? []);
  if (hosts.length === 0)
    view.warn(ingress, "InvalidHost", `The tls entry of ${secretName} needs hosts to get a certificate`);

  for (const wildcard of hosts.filter((host) => host.startsWith("*"))) {
    view.warn(
      ingress,
      "InvalidHost",
      `${wildcard} is left out of the certificate: a wildcard needs an Issuer with DNS-01`,
    );
  }
  return hosts.filter((host) => !host.startsWith("*"));
}
