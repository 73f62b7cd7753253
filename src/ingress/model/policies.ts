/**
 * What is done to the requests of a backend. The proxy decides when each type of policy acts, so their
 * order in a list counts only among those of one type.
 */
import type { Backend } from "./backend.js";
import type { Template } from "./template.js";

/** Raw configuration that a user wrote in the proxy's language. The model passes it on without parsing it. */
export type Snippet = readonly string[];

/** The statuses of successes and redirects. */
export const NO_ERROR_STATUSES = [200, 201, 204, 206, 301, 302, 303, 304, 307, 308];

export type Header = readonly [name: string, value: Template];

/** Changes to the headers of a request or a response. Headers are removed first, then set, then added. */
export interface HeaderChanges {
  readonly remove?: readonly string[];
  readonly set?: readonly Header[];
  readonly add?: readonly Header[];
  /** Whether a header that is set is left out if its variables are empty. */
  readonly omitsEmpty?: boolean;
}

/** An answer that the proxy gives in its own name. */
export interface Page {
  /** Defaults to the usual status for the case. */
  readonly status?: number;
  readonly reason?: string;
  readonly headers: readonly (readonly [name: string, value: string])[];
  readonly body: string;
}

/** Sends the client elsewhere. ACME's challenges are never redirected. */
export interface Redirect {
  readonly type: "redirect";
  readonly status: number;
  readonly location: Template;
  /** The one path that is redirected. Every path unless given. */
  readonly onlyPath?: string;
  /** Beginnings of paths that are left alone. */
  readonly exceptUnder?: readonly string[];
}

/** Sends plain HTTP to the same address over HTTPS. */
export interface HttpsRedirect {
  readonly type: "httpsRedirect";
  /** The same address unless given. */
  readonly location?: Template;
  readonly status: number;
  readonly exceptUnder?: readonly string[];
}

/** Changes the Host header or the path that the endpoint sees. The query stays. */
export interface Rewrite {
  readonly type: "rewrite";
  readonly host?: Template;
  readonly path?: Template;
  /** In the place of `path`: it replaces the query too. */
  readonly pathAndQuery?: Template;
}

export interface RequestHeaders extends HeaderChanges {
  readonly type: "requestHeaders";
  /** Whether an external authentication service sees the changes too. */
  readonly beforeAuthentication?: boolean;
  readonly onlyWithClientCertificate?: boolean;
  /** Removes every header with `_` in its name, which some applications cannot tell from one with `-`. */
  readonly withoutUnderscores?: boolean;
}

/** Changes the headers of responses, including those that the proxy itself gives. */
export interface ResponseHeaders extends HeaderChanges {
  readonly type: "responseHeaders";
  readonly onlyOverHttps?: boolean;
  readonly onlyStatuses?: readonly number[];
}

/** Replaces what a regular expression matches at the start of an endpoint's header. */
export interface ReplaceInResponse {
  readonly type: "replaceInResponse";
  readonly header: string;
  readonly pattern: string;
  /** A number stands for that group of the pattern. No text may have a backslash. */
  readonly by: readonly (Template[number] | number)[];
}

/** Gives a request that lacks this header a random one. */
export interface RequestId {
  readonly type: "requestId";
  readonly header: string;
}

/** Keeps each client with one endpoint, in the place of `Backend.affinity`. Times are in seconds. */
export interface SessionCookie {
  readonly type: "sessionCookie";
  readonly name: string;
  /** A random `key` is hashed, so new endpoints take over some sessions. */
  readonly holds: "key" | "endpoint";
  /**
   * Appended to the cookie's value after a `|`, so that a route's condition can tell which backend set it.
   */
  readonly mark: string;
  readonly path: string;
  readonly domain?: string;
  readonly maxAge?: number;
  readonly expiresIn?: number;
  /** Without this, the cookie is `Secure` only over HTTPS. */
  readonly alwaysSecure?: boolean;
  readonly sameSite?: "None" | "Lax" | "Strict";
  /** Whether browsers that misread `SameSite=None` do not get it. */
  readonly sparesOldBrowsers?: boolean;
}

/** Answers 403 to a request with a header that one of these regular expressions matches. */
export interface BlockedHeader {
  readonly type: "blockedHeader";
  readonly name: string;
  readonly patterns: readonly string[];
}

export interface NoAccessLog {
  readonly type: "noAccessLog";
}

/** IP addresses and ranges. */
export interface Addresses {
  /** With none, every address but the exceptions. */
  readonly ranges: readonly string[];
  readonly except?: readonly string[];
}

/** Judges the client's address. It guards TCP too. */
export interface Access {
  readonly type: "access";
  readonly allow?: Addresses;
  readonly deny?: Addresses;
  /** A header whose last address is judged in the place of the client's. */
  readonly addressHeader?: string;
}

/** One who may pass basic authentication. */
export type User = { readonly name: string } & ({ readonly password: string } | { readonly hash: string });

export interface BasicAuth {
  readonly type: "basicAuth";
  readonly realm: string;
  readonly users: readonly User[];
}

/** Digest authentication with MD5 (RFC 7616). */
export interface DigestAuth {
  readonly type: "digestAuth";
  readonly realm: string;
  /** Each hash is the MD5 of `NAME:REALM:PASSWORD`, in lower-case hexadecimal. */
  readonly users: readonly { readonly name: string; readonly hash: string }[];
  /** Guards of one scope share a record of the credentials that were used, which no other scope can fill. */
  readonly scope: string;
}

/** Lets a request in if a service answers 2xx about it. In lists of headers, `*` stands for any text. */
export interface ExternalAuth {
  readonly type: "externalAuth";
  readonly service: Backend;
  /** Defaults to the method of the client's request. */
  readonly method?: string;
  /** Defaults to the host of the client's request. */
  readonly host?: string;
  /** With its query. */
  readonly path: Template;
  /** The client's headers that the service is shown. */
  readonly shownHeaders: readonly string[];
  /** More headers for the service alone. They replace the client's. */
  readonly extraHeaders?: readonly Header[];
  /** The service's headers that go on to the endpoint, some under other names. */
  readonly passedHeaders: readonly (string | { readonly from: string; readonly to: string })[];
  /** Of the 2xx statuses, only 200 lets a request in. The others give 403. */
  readonly only200?: boolean;
  /** The service's headers that go to a client that it refuses. */
  readonly refusalHeaders: readonly string[];
  /**
   * The statuses that are passed on to a refused client, without their body. Any other status becomes 500.
   */
  readonly refusalStatuses?: readonly number[];
  /** When the service's cookies go to the client, whether it was let in or not. */
  readonly cookies?: "always" | "unlessError";
  /**
   * How long the service's answer is cached, by status. An answer that sets a cookie or forbids caching is
   * not cached.
   */
  readonly cache?: { readonly key: Template; readonly seconds: ReadonlyMap<number, number> };
  /**
   * Where to redirect a refused client. It applies to these statuses or, if none are given, to any 3xx or
   * 4xx.
   */
  readonly signIn?: { readonly location: Template; readonly statuses?: readonly number[] };
}

/** Answers 502 unless the endpoint's certificate has one of these names. It is judged when the endpoint answers. */
export interface EndpointNames {
  readonly type: "endpointNames";
  readonly names: readonly { readonly type: "dns" | "uri"; readonly value: string }[];
}

export type Guard = Access | BasicAuth | DigestAuth | ExternalAuth;

/** Lets a request in if one of its guards does. */
export interface AnyOf {
  readonly type: "anyOf";
  readonly guards: readonly Guard[];
}

/** What a client gets whose certificate is missing or bad. */
export type CertificateRefusal =
  { readonly page: Page } | { readonly redirect: string; readonly status?: number } | "close";

/**
 * Checks the client certificate that the host's `clientAuthority` asked for. A missing or invalid certificate
 * is accepted unless a refusal is set for that case. On TCP, the refusal is always `close`.
 */
export interface ClientCertificate {
  readonly type: "clientCertificate";
  readonly ifMissing?: CertificateRefusal;
  readonly ifInvalid?: CertificateRefusal;
  /** A regular expression for the subject as RFC 2253 writes it. All other clients get 403. */
  readonly subjectPattern?: string;
}

/** Answers 421 to a request for another host than the TLS handshake was for. */
export interface SameServerName {
  readonly type: "sameServerName";
  /** Whether a client that asked for no server name is let in. */
  readonly allowsNone: boolean;
}

/** Limits for each client address, on requests or on TCP connections. A backend takes one. */
export interface RateLimit {
  readonly type: "rateLimit";
  readonly atOnce?: number;
  readonly perSecond?: number;
  /** For HTTP only. */
  readonly perMinute?: number;
  /** With it, the rates count requests in leaky buckets, which hold this many times the rate. For HTTP only. */
  readonly burst?: number;
  readonly atOnceStatus?: number;
  readonly exempt?: readonly string[];
  readonly status: number;
}

/** Answers 413 to a longer body. */
export interface BodyLimit {
  readonly type: "bodyLimit";
  readonly bytes: number;
  /**
   * Whether a body of no announced length is counted as it passes. That slows every request of the backend.
   * With `apart`, only such requests are slowed: they go to a copy of the backend, which shares no counts with it.
   */
  readonly counts?: boolean | "apart";
}

/** Slows each response's body. The first second's worth is sent at once. */
export interface ResponseRate {
  readonly type: "responseRate";
  readonly bytesPerSecond: number;
  /** How many bytes are sent before the limit counts. */
  readonly freeBytes: number;
}

/** Compresses answers of these types for clients that take gzip. */
export interface Compression {
  readonly type: "compression";
  readonly mediaTypes: readonly string[];
}

/** The `Server` header for an endpoint's answer that has none. Other policies may change or remove it. */
export interface ServerHeader {
  readonly type: "serverHeader";
  readonly value: string;
}

export interface Cors {
  readonly type: "cors";
  /** One value to send to every client, or a list of allowed origins, each of which is echoed back. */
  readonly origin:
    | { readonly fixed: string }
    /** In `listed`, `*` stands for a part of a name, or alone for any origin. */
    | { readonly listed: readonly string[]; readonly patterns?: readonly string[] };
  readonly methods?: Template;
  readonly headers?: Template;
  readonly exposedHeaders?: Template;
  readonly credentials: boolean;
  /** In seconds. */
  readonly maxAge: number;
  /**
   * Which `OPTIONS` requests the proxy answers itself: all, those from allowed origins, or only CORS
   * preflights.
   */
  readonly answers: "options" | "allowedOptions" | "preflights";
}

/** The proxy's own answers, by the status that they stand for. An endpoint's answers stay as they are. */
export interface ErrorPages {
  readonly type: "errorPages";
  readonly pages: ReadonlyMap<number, Page>;
}

/**
 * Replaces answers with these statuses by a service's: those of endpoints, the refusals of guards, and the
 * proxy's own for an endpoint that fails. The service is told the status in `X-Code`. An endpoint that cannot
 * be reached counts as 502 if that is listed, and else as 503.
 */
export interface ErrorService {
  readonly type: "errorService";
  readonly statuses: readonly number[];
  readonly service: Backend;
  readonly extraHeaders?: readonly Header[];
  /** Only the proxy's own answers are replaced. */
  readonly leavesEndpointAnswers?: boolean;
}

/** Answers every request that the other policies let pass. */
export interface Respond {
  readonly type: "respond";
  readonly status: number;
}

/** Refuses a path that could lead out of the route's own, such as one with `..`. */
export interface NoTraversal {
  readonly type: "noTraversal";
}

/** A value that log formats and snippets can read. */
export interface Label {
  readonly type: "label";
  readonly name: string;
  readonly value: string;
}

export interface SnippetPolicy {
  readonly type: "snippet";
  /** Before all guards, or after them. */
  readonly place: "early" | "late";
  readonly lines: Snippet;
}

export type Policy =
  | Redirect
  | HttpsRedirect
  | Rewrite
  | RequestHeaders
  | ResponseHeaders
  | ReplaceInResponse
  | RequestId
  | SessionCookie
  | BlockedHeader
  | NoAccessLog
  | Guard
  | AnyOf
  | ClientCertificate
  | SameServerName
  | EndpointNames
  | RateLimit
  | BodyLimit
  | ResponseRate
  | Compression
  | ServerHeader
  | Cors
  | ErrorPages
  | ErrorService
  | Respond
  | NoTraversal
  | Label
  | SnippetPolicy;
