import { usableAuthority } from "../../inputs/certificates.js";
import type { View } from "../../inputs/source.js";
import type { Settings } from "../../keys/settings.js";
import { boolean, location, oneLine, oneOf } from "../../keys/values.js";
import type { CertificateRefusal, Header, Policy } from "../../model/policies.js";
import type { TlsHost } from "../../model/routing.js";
import { type AnnotationTopic, annotation, type RouteContext } from "../annotation.js";
import { namedBy, refuse, refuseIfOverruled } from "../layers.js";
import { cipherList, nameOfObject } from "../values.js";
import { ownTemplate } from "../variables.js";
import { depthLimit, ignoreVerifyDepth, verifyDepthAnnotation, withDepth } from "../verify-depth.js";

const ofHost = { scope: "host", guards: true } as const;

export const clientCa = annotation(
  "auth-tls-secret",
  nameOfObject,
  "A Secret with the clients' CA in `ca.crt`, and perhaps `ca.crl`. Endpoints are told in `ssl-client-*`.",
  {
    ...ofHost,
    differs: "Plain HTTP counts as a request without a certificate.",
    differsIf: (values) => values.get("ssl-redirect") === "false",
  },
);

const keys = {
  verify: annotation(
    "auth-tls-verify-client",
    oneOf("on", "off", "optional", "optional_no_ca"),
    "`on` answers 400 unless the client has a valid certificate. `optional` answers 400 only to an invalid certificate. `optional_no_ca` lets in every client.",
    { ...ofHost, default: "on" },
  ),
  depth: verifyDepthAnnotation("auth-tls-verify-depth", "host"),
  subject: annotation(
    "auth-tls-match-cn",
    oneLine,
    "A regular expression for the subject. Others get 403.",
    ofHost,
  ),
  errorPage: annotation(
    "auth-tls-error-page",
    location,
    "Where to redirect a client instead of answering 400.",
    {
      scope: "host",
    },
  ),
  passes: annotation("auth-tls-pass-certificate-to-upstream", boolean, "Sets `ssl-client-cert`.", {
    scope: "host",
  }),
};

export const hostCiphers = annotation(
  "ssl-ciphers",
  cipherList,
  "The host's ciphers, up to TLS 1.2.",
  ofHost,
);

export const nginxPassthrough = annotation(
  "ssl-passthrough",
  boolean,
  "Passes TLS, still encrypted, to the Service of the path `/`. It needs `--enable-ssl-passthrough`.",
  {
    scope: "host",
    differs:
      "Allow and deny lists hold for it, and authentication closes it. Rate limits have no effect on it.",
    differsIf: (values) => [...values.keys()].some((name) => name.endsWith("-source-range")),
  },
);

/** A host's TLS settings, apart from its certificate. */
export function handshakeOf(settings: Settings, view: View): Pick<TlsHost, "clientAuthority" | "parameters"> {
  const ciphers = settings.get(hostCiphers);
  const parameters = ciphers ? { ciphers } : undefined;
  const secret = namedBy(clientCa, "Secret", { settings, view });
  if (!secret || settings.get(keys.verify) === "off") return { parameters };

  const { value: authority, problem } = usableAuthority(secret);
  if (!authority) refuse(clientCa, settings, `names a Secret that cannot be used: ${problem}`);
  return {
    parameters,
    clientAuthority: { authority: withDepth(keys.depth, authority, settings), verify: "optional" },
  };
}

/**
 * One Ingress decides how a host verifies clients. Refuses the route of another Ingress that asks for
 * stricter checks.
 */
function refuseIfHostAsksLess({ settings, host }: RouteContext): void {
  const subject = settings.get(keys.subject);
  const requires = settings.origin(keys.verify) && settings.get(keys.verify) === "on";
  const depthOf = (each: Settings): number => depthLimit(keys.depth, each) ?? Infinity;
  const decided = `holds for all of ${host.name || "any host"}, for which another Ingress decides otherwise`;
  if (subject && subject !== host.settings.get(keys.subject)) refuse(keys.subject, settings, decided);
  if (settings.origin(keys.depth) && depthOf(settings) < depthOf(host.settings))
    refuse(keys.depth, settings, decided);
  if (requires && host.settings.get(keys.verify) !== "on") refuse(keys.verify, settings, decided);
}

/** Refuses a demand for client certificates on a host that has no CA to verify them. */
function refuseIfAsksForCertificate(settings: Settings): void {
  if (settings.origin(keys.subject)) refuse(keys.subject, settings, "needs auth-tls-secret on its host");
  if (settings.origin(keys.verify) && settings.get(keys.verify) === "on")
    refuse(keys.verify, settings, "needs auth-tls-secret on its host");
}

function certificateHeaders(context: RouteContext): Policy[] {
  const whole: Header = ["ssl-client-cert", ownTemplate("$ssl_client_escaped_cert", context)];
  const told: Header[] = [
    ["ssl-client-verify", [{ field: "clientVerdict" }]],
    ["ssl-client-subject-dn", [{ field: "clientSubjectRfc2253" }]],
    ["ssl-client-issuer-dn", [{ field: "clientIssuerRfc2253" }]],
  ];
  const remove = [...told, whole].map(([name]) => name);
  return [
    { type: "requestHeaders", beforeAuthentication: true, remove, set: [["ssl-client-verify", ["NONE"]]] },
    {
      type: "requestHeaders",
      onlyWithClientCertificate: true,
      set: context.host.settings.get(keys.passes) ? [...told, whole] : told,
    },
  ];
}

export const tls: AnnotationTopic = {
  title: "TLS and client certificates",
  annotations: [clientCa, ...Object.values(keys), hostCiphers, nginxPassthrough, ignoreVerifyDepth],

  apply({ policies }, context) {
    const { settings } = context.host;
    // It refuses the route if the host's handshake cannot be set up.
    handshakeOf(settings, context.view);
    refuseIfOverruled(clientCa, context);
    if (!settings.get(clientCa)) {
      for (const each of [settings, context.settings]) refuseIfAsksForCertificate(each);
      return;
    }
    refuseIfHostAsksLess(context);

    const verify = settings.get(keys.verify);
    const redirect = settings.get(keys.errorPage);
    const refusal = (body: string): CertificateRefusal =>
      redirect ? { redirect, status: 302 } : { page: { status: 400, headers: [], body } };
    policies.push(...certificateHeaders(context), {
      type: "clientCertificate",
      ifMissing: verify === "on" ? refusal("A client certificate is required.\n") : undefined,
      ifInvalid:
        verify === "on" || verify === "optional"
          ? refusal("The client certificate is not valid.\n")
          : undefined,
      subjectPattern: settings.get(keys.subject),
    });
    if (verify !== "off") policies.push({ type: "sameServerName", allowsNone: false });
  },
};
