import { type Model, siteKey } from "../model/model.js";
import { ANY_HOST, type Omission, type Ports } from "../model/routing.js";
import { renderBackend, type Shape } from "./backend.js";
import { backendConfigUnit, type ConfigUnit } from "./config-units.js";
import { type Configuration, renderConfiguration } from "./configuration.js";
import { type Framed, Framing, type FramingOptions } from "./framing.js";
import { Screening } from "./screening.js";
import { type RenderedSite, renderSite } from "./site.js";
import { withUsableRetries } from "./usable-retries.js";

/** What planning needs to know of the HAProxy that runs. */
export interface Running {
  holds(port: number): boolean;
  loaded(path: string): string | undefined;
}

/** What HAProxy should serve: the model, rendered site by site, without the parts that HAProxy refuses. */
export class ProxyPlan {
  readonly sites = new Map<string, RenderedSite>();
  /** The sites that may differ from what HAProxy runs. The caller removes each one when it has applied it. */
  readonly pending = new Set<string>();

  readonly #framing: Framing;
  readonly #screening: Screening;
  /** By site, for the few that have any. */
  readonly #omissions = new Map<string, readonly Omission[]>();
  #framed: Framed | undefined;
  #expected: Shape[] = [];
  #frameIsStale = true;
  #staleSites = new Set<string>();
  readonly #model: Model;
  readonly #running: Running;
  readonly #options: FramingOptions;

  constructor(model: Model, running: Running, options: FramingOptions) {
    this.#model = model;
    this.#running = running;
    this.#options = options;
    this.#framing = new Framing(options);
    this.#screening = new Screening(options.layout, options.warn);
  }

  /** Changes whenever something other than sites has changed. */
  get frameId(): string {
    return [this.#framed?.id, ...this.#expected.map(({ id }) => id)].join();
  }

  /** Whether something is left out until a port is free. */
  get waitsForPort(): boolean {
    return this.#framed?.waitsForPort ?? false;
  }

  get ports(): Ports {
    const listeners = [...(this.#framed?.frame.listeners.values() ?? [])];
    return {
      open: new Map(listeners.map(({ port, protocol }) => [port, protocol])),
      omissions: [...this.#omissions.values()].flat(),
      refused: this.#framed?.refusedPorts ?? new Map(),
    };
  }

  /** Makes the next `update` choose the frame again. */
  reconsiderFrame(): void {
    this.#frameIsStale = true;
  }

  /** Takes in the model's changes. */
  async update(): Promise<void> {
    const changes = this.#model.takeChanges();
    for (const key of changes.sites) this.#staleSites.add(key);
    this.#frameIsStale ||= changes.frame;
    if (this.#frameIsStale) await this.#updateFrame();

    await this.#renderScreened([...this.#staleSites]);
    this.#staleSites = new Set();
  }

  /**
   * After a failure, checks every part of these sites with HAProxy. Returns whether that changed the plan.
   */
  suspect(keys: readonly string[]): Promise<boolean> {
    this.#screening.recheckAll();
    return this.#renderScreened(keys);
  }

  render(): Configuration {
    if (!this.#framed) throw new Error("there is no plan yet");
    const frame = { ...this.#framed.frame, expected: this.#expected };
    return renderConfiguration(frame, [...this.sites.values()], this.#options.layout);
  }

  async #updateFrame(): Promise<void> {
    const framed = await this.#framing.choose(this.#model, (port) => this.#running.holds(port));
    if (framed.id !== this.#framed?.id) {
      this.#screening.standOn(framed.files);
      for (const key of [...this.#model.siteKeys(), ...this.sites.keys()]) this.#staleSites.add(key);
    }
    // Render the `ANY_HOST` sites again, because they hold the default certificate.
    for (const port of framed.frame.listeners.keys()) this.#staleSites.add(siteKey({ port, host: ANY_HOST }));
    this.#framed = framed;

    const accepts = (unit: ConfigUnit): boolean => this.#screening.accepts(unit);
    do {
      this.#expected = this.#model.expected
        .map((backend) => renderBackend(withUsableRetries(backend, accepts), this.#options.layout))
        .filter((backend) => accepts(backendConfigUnit(backend)))
        .map(({ shape }) => shape);
    } while (await this.#screening.run());
    this.#frameIsStale = false;
  }

  async #renderScreened(keys: readonly string[]): Promise<boolean> {
    for (const key of keys) this.#renderSite(key);
    let someRefused = false;
    // What takes the place of a refused unit is checked in turn.
    while (await this.#screening.run()) {
      someRefused = true;
      for (const key of keys) this.#renderSite(key);
    }
    return someRefused;
  }

  #renderSite(key: string): void {
    const { layout, generatedCertificate } = this.#options;
    const listeners = this.#framed?.frame.listeners;
    const site = this.#model.site(key, listeners);
    const omissions = [...(site.omissions ?? [])];
    for (const { owner, message } of omissions) this.#options.warn(owner, "RouteConflict", message);
    for (const { object, reason, message } of site.notices ?? []) this.#options.warn(object, reason, message);

    const accepts = (unit: ConfigUnit): boolean => {
      const message = this.#screening.refusalOf(unit);
      const { port, host } = site;
      if (message) omissions.push({ port, host, owner: unit.owner, cause: "refused", message });
      return !message;
    };
    const listener = listeners?.get(site.port);
    const rendered =
      listener &&
      renderSite(site, {
        listener,
        layout,
        defaultCertificate: this.#model.proxy?.defaultCertificate ?? generatedCertificate,
        generatedCertificate,
        canRelay: !this.#framed?.frame.settings.process.chroot,
        accepts,
        loaded: (path) => this.#running.loaded(path),
      });

    if (omissions.length > 0) this.#omissions.set(key, omissions);
    else this.#omissions.delete(key);

    // Move the site to the end: where sites disagree, `renderConfiguration` uses the last.
    this.sites.delete(key);
    if (rendered) this.sites.set(key, rendered);
    this.pending.add(key);
  }
}
