/** What a request tells. Paths and queries are as the client sent them, whatever rewrites them later. */
export type RequestField =
  /** In lower case, without a port. */
  | "host"
  /** The port of the Host header with its colon, or nothing. */
  | "portSuffix"
  | "method"
  | "scheme"
  /** Such as `HTTP/1.1`. */
  | "protocol"
  | "path"
  | "query"
  /** The query with its question mark, or nothing. */
  | "querySuffix"
  | "pathAndQuery"
  /** The target of the request line, which is a whole URL in HTTP/2. */
  | "target"
  | "hostAndPath"
  | "clientAddress"
  | "clientPort"
  | "serverAddress"
  | "serverPort"
  /** The user name of basic authentication. */
  | "user"
  /** A UUID that stays the same for one request. */
  | "requestId"
  /** Whole seconds since 1970. */
  | "unixTime"
  /** `1` or `0`. */
  | "isTls"
  | "tlsServerName"
  | "tlsVersion"
  | "tlsCipher"
  | "clientCommonName"
  | "clientSubject"
  | "clientIssuer"
  | "clientSubjectRfc2253"
  | "clientIssuerRfc2253"
  /** For a client that showed a certificate: `SUCCESS`, or `FAILED:` and more. */
  | "clientVerdict"
  /** As DER. Give it a transform. */
  | "clientCertificate";

/** Something done to a value before it is filled in. */
export type Transform =
  | "lower"
  | "upper"
  | "urlEncode"
  | "base64"
  | "hex"
  | "sha1"
  | "sha224"
  | "sha256"
  | "sha384"
  | "sha512"
  | "withoutDashes"
  | "withoutWww"
  | "withoutTrailingSlash"
  | "firstCharacter"
  /** Escapes what has a meaning in a query and none in a path. */
  | "queryEscape"
  /** Gives empty text for a query suffix that is only `?`. */
  | "unlessBareMark"
  /** Changes a query suffix so that it can be appended to another query. */
  | "asMoreQuery"
  /** Makes a certificate in base64 into PEM that is escaped as for a URL. */
  | "escapedPem";

/** A value that differs from request to request. One that a request lacks is empty. */
export type Variable = { readonly transforms?: readonly Transform[] } & (
  | { readonly field: RequestField }
  /** `header` is the whole value, and `headerItem` what follows its last comma. */
  | { readonly field: "header" | "headerItem" | "cookie" | "queryParameter"; readonly name: string }
  | { readonly field: "responseHeader"; readonly name: string }
  /** The path without the start that the regular expression matches. */
  | { readonly field: "pathAfter"; readonly pattern: string }
  /** A group, from 1 to 9, of a regular expression that matches from the path's start. */
  | { readonly field: "pathGroup"; readonly pattern: string; readonly group: number }
  /** A whole number from 0. */
  | { readonly field: "random"; readonly below: number }
  /** A snippet: a format in the proxy's own language, which only the operator may write. */
  | { readonly field: "snippet"; readonly format: string }
);

/** Text with variables. Its strings are plain text: nothing in them is ever filled in. */
export type Template = readonly (string | Variable)[];
