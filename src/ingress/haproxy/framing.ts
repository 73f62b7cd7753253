import { nameOf } from "../model/claims.js";
import type { Listener } from "../model/listener.js";
import { fingerprint, type PemKeyPair } from "../model/material.js";
import type { Model } from "../model/model.js";
import { ANY_HOST, type Warn } from "../model/routing.js";
import type { ProxySettings } from "../model/settings.js";
import { checkFiles, hasFeature } from "./check.js";
import { type Frame, renderConfiguration } from "./configuration.js";
import type { Layout } from "./layout.js";
import { type BoundAddress, bindProblem, boundAddresses, overlap } from "./ports.js";
import { renderSite } from "./site.js";

/** Options for choosing a frame. */
export interface FramingOptions {
  readonly layout: Layout;
  /** Whether HAProxy runs in a sidecar. */
  readonly external: boolean;
  readonly generatedCertificate: PemKeyPair;
  readonly challengePort: number | undefined;
  readonly warn: Warn;
}

/** A frame that HAProxy accepts, and the files of its configuration without any sites. */
export interface Framed {
  readonly frame: Frame;
  readonly files: ReadonlyMap<string, string>;
  /** It changes exactly when a reload is needed. */
  readonly id: string;
  /** Whether something was left out for a port that may be free later. */
  readonly waitsForPort: boolean;
  /** Why each port that was left out is not served. */
  readonly refusedPorts: ReadonlyMap<number, string>;
}

/** Chooses the settings and listeners to run: all that are asked for, except those that HAProxy refuses. */
export class Framing {
  #lastGood: ProxySettings | undefined;
  /** The reason for each configuration's refusal at the last choice; empty if it passed. */
  #verdicts = new Map<string, string>();
  readonly #options: FramingOptions;

  constructor(options: FramingOptions) {
    this.#options = options;
  }

  /** `holds` says whether HAProxy already listens on a port. This throws if no settings can be used. */
  async choose(model: Model, holds: (port: number) => boolean): Promise<Framed> {
    const { warn, layout } = this.#options;
    const known = this.#verdicts;
    this.#verdicts = new Map();
    let waitsForPort = false;

    const problemOf = async (
      settings: ProxySettings,
      listeners: readonly Listener[],
    ): Promise<string | undefined> => {
      const files = this.#filesOf(this.#frameOf(settings, listeners));
      const config = files.get(layout.configFile) ?? "";
      const addresses = boundAddresses(config);
      for (const [index, address] of addresses.entries()) {
        const isTwice = addresses
          .slice(0, index)
          .some(({ host, port }) => port === address.port && host === address.host);
        if (isTwice) return `the port ${address.port} is given twice`;
        const problem = holds(address.port) ? undefined : await bindProblem(address, this.#options);
        waitsForPort ||= problem !== undefined;
        if (problem) return problem;
      }
      const verdict = known.get(config) ?? (await checkFiles(files, layout)) ?? "";
      this.#verdicts.set(config, verdict);
      return verdict || undefined;
    };

    const settings = await this.#chooseSettings(
      model,
      (candidate) => problemOf(candidate, []),
      () => waitsForPort,
    );
    const reserved = boundAddresses(this.#filesOf(this.#frameOf(settings, [])).get(layout.configFile) ?? "");
    const listeners: Listener[] = [];
    const refusedPorts = new Map<number, string>();
    for (const listener of model.listeners) {
      const taken = [...settings.listeners, ...listeners].find(({ port }) => port === listener.port);
      if (taken && taken.protocol !== listener.protocol) {
        const holder = `${nameOf(taken.owner)} has it for ${taken.protocol.toUpperCase()}`;
        warn(listener.owner, "PortConflict", `the port ${listener.port} is not served: ${holder}`);
      }
      const problem = taken
        ? undefined
        : (clashOf(listener, reserved) ?? (await problemOf(settings, [listener])));
      if (problem) {
        warn(listener.owner, "RefusedByProxy", `the port ${listener.port} is not served: ${problem}`);
        refusedPorts.set(listener.port, problem);
      } else if (!taken) {
        listeners.push(listener);
        refusedPorts.delete(listener.port);
      }
    }

    const frame = this.#frameOf(
      settings,
      listeners.sort((a, b) => a.port - b.port),
    );
    if ([...frame.listeners.values()].some(({ http3 }) => http3) && !(await hasFeature("QUIC")))
      warn(settings.owner, "RefusedByProxy", "HTTP/3 is not served: this HAProxy was built without QUIC");
    const files = this.#filesOf(frame);
    return { frame, files, id: fingerprint(JSON.stringify([...files])), waitsForPort, refusedPorts };
  }

  async #chooseSettings(
    { proxy }: Model,
    problemOf: (settings: ProxySettings) => Promise<string | undefined>,
    lacksPort: () => boolean,
  ): Promise<ProxySettings> {
    if (!proxy) throw new Error("the global settings could not be read");
    const problem = await problemOf(proxy.settings);
    if (!problem) {
      this.#lastGood = proxy.settings;
      return proxy.settings;
    }

    const tell = (outcome: string): void =>
      this.#options.warn(
        proxy.settings.owner,
        "RefusedByProxy",
        `HAProxy refuses the global settings, so ${outcome}: ${problem}`,
      );
    if (this.#lastGood) {
      tell("the last good ones stay");
      return this.#lastGood;
    }
    for (const fallback of lacksPort() ? [] : proxy.fallbacks) {
      if (await problemOf(fallback)) continue;
      tell("it runs without some of them");
      this.#lastGood = fallback;
      return fallback;
    }
    throw new Error(`HAProxy cannot start: ${problem}`);
  }

  #frameOf(settings: ProxySettings, others: readonly Listener[]): Frame {
    const listeners = new Map(
      [...settings.listeners, ...others].map((listener) => [listener.port, listener]),
    );
    return { settings, listeners, expected: [], challengePort: this.#options.challengePort };
  }

  #filesOf(frame: Frame): ReadonlyMap<string, string> {
    const { layout, generatedCertificate } = this.#options;
    const sites = [...frame.listeners.values()].flatMap((listener) => {
      const empty = { port: listener.port, host: ANY_HOST, routes: [], stream: undefined, tls: undefined };
      const context = {
        listener,
        layout,
        defaultCertificate: generatedCertificate,
        generatedCertificate,
        canRelay: false,
        accepts: () => true,
        loaded: () => undefined,
      };
      return renderSite(empty, context) ?? [];
    });
    return renderConfiguration(frame, sites, layout).files;
  }
}

/**
 * Finds two listeners on one port. HAProxy allows that, and the kernel then sends the new one the old one's
 * traffic.
 */
function clashOf({ addresses }: Listener, reserved: readonly BoundAddress[]): string | undefined {
  const wanted = boundAddresses(addresses.map((address) => `bind ${address}`).join("\n"));
  const clash = wanted.find((address) => reserved.some((other) => overlap(address, other)));
  return clash && `the global settings use the port ${clash.port}; choose another`;
}
