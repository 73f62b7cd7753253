/**
 * The life of a request. Every line of a frontend or a backend belongs to one of these phases, and
 * nothing else decides its place. The order is haproxy-ingress's, on which its users' snippets rely.
 */

/** Until a backend has been chosen. */
export const FRONTEND_PHASES = [
  /** Sockets and logging. */
  "settings",
  /** Once for each connection. */
  "connection",
  /** Keeps the forwarding headers of a trusted proxy, and removes those of anyone else. */
  "trust",
  "earlySnippet",
  /** Whether the request counts as HTTPS, and the headers that only we may set. */
  "scheme",
  /** `txn.host` and `txn.path`. */
  "prepare",
  /** The headers that tell the client's address. */
  "clientAddress",
  /** The lookup of the route, if the next snippet relies on it. */
  "earlyRouting",
  "lateSnippet",
  /** The client's address again, if that snippet sets it from a header or reads X-Forwarded-For. */
  "changedAddress",
  "routing",
] as const;

/** The phases after a backend has been chosen. */
export const BACKEND_PHASES = [
  /** Balancing, timeouts and other settings that are not rules. */
  "settings",
  /** Saves what later phases need of the request as it came. Nothing is refused yet. */
  "prepare",
  /** What the service for error pages is told. Any later phase may call it. */
  "errorHeaders",
  "earlySnippet",
  "httpsRedirect",
  "redirect",
  "serverName",
  "clientCertificate",
  "rateLimit",
  "access",
  /** Before authentication, since browsers send no credentials with a preflight. */
  "preflight",
  "basicAuth",
  "bodyLimit",
  "headersBeforeAuth",
  /** After the other header changes, so that none of them can overwrite what a client certificate says. */
  "certificateHeaders",
  "externalAuth",
  "requestHeaders",
  /** Before the rewrite, so that it judges the path that the client asked for. */
  "lateSnippet",
  "rewrite",
  "respond",
  /** The headers between the two hops of a relayed request. */
  "relay",
  /** The request has gone to an endpoint. */
  "endpointNames",
  "errorService",
  "httpsHeaders",
  "corsHeaders",
  "responseHeaders",
  /** The late snippet's `http-after-response` rules. They run last, so they can override those headers. */
  "responseSnippet",
] as const;

export type FrontendPhase = (typeof FRONTEND_PHASES)[number];
export type BackendPhase = (typeof BACKEND_PHASES)[number];

/** The lines of one section, each in its phase. */
export class PhasedLines<Phase extends string> {
  readonly #order: readonly Phase[];
  readonly #byPhase = new Map<Phase, string[]>();

  constructor(order: readonly Phase[]) {
    this.#order = order;
  }

  add(phase: Phase, ...lines: string[]): void {
    this.#byPhase.set(phase, [...(this.#byPhase.get(phase) ?? []), ...lines]);
  }

  /** Adds a line unless its phase has it. */
  addOnce(phase: Phase, line: string): void {
    if (!this.#byPhase.get(phase)?.includes(line)) this.add(phase, line);
  }

  get lines(): string[] {
    return this.#order.flatMap((phase) => this.#byPhase.get(phase) ?? []);
  }
}
