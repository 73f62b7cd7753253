import { key, type Topic, type ValueType } from "../key.js";
import { boolean, listOf, matching, oneLine, oneOf, wholeNumber } from "../values.js";

const PRODUCTION = "https://acme-v02.api.letsencrypt.org";
const STAGING = "https://acme-staging-v02.api.letsencrypt.org";
const ALIASES = new Map([
  ["v2", PRODUCTION],
  ["v02", PRODUCTION],
  ["v2-staging", STAGING],
  ["v02-staging", STAGING],
]);

/** An ACME server, read as the URL of its directory. */
const directory: ValueType<string> = {
  expects: "v2, v2-staging or the URL of an ACME server",
  parse(text) {
    const url = (ALIASES.get(text) ?? text).replace(/\/+$/, "");
    if (!/^https?:\/\//.test(url) || !URL.canParse(url)) return undefined;
    return /\/dir(ectory)?$/.test(new URL(url).pathname) ? url : `${url}/directory`;
  },
};

export const acmeEmails = key({
  name: "acme-emails",
  scope: "global",
  type: listOf(matching(/^[^@\s]+@[^@\s]+$/, "an email address")),
  meaning: "The contacts of the ACME account. Required for `cert-signer`.",
});

export const acmeEndpoint = key({
  name: "acme-endpoint",
  scope: "global",
  type: directory,
  meaning: "The ACME server: `v2` or `v2-staging` for Let's Encrypt, or a URL. Required for `cert-signer`.",
});

export const acmeTermsAgreed = key({
  name: "acme-terms-agreed",
  scope: "global",
  type: boolean,
  default: "false",
  meaning: "Agrees to the server's terms of service. Nothing is ordered without it.",
});

export const acmeExpiring = key({
  name: "acme-expiring",
  scope: "global",
  type: wholeNumber(0, 36_500),
  default: "30",
  meaning: "How many days before its expiry a certificate is renewed.",
});

const acmeShared = key({
  name: "acme-shared",
  scope: "global",
  type: boolean,
  default: "false",
  meaning: "Lets Ingresses take ACME challenges ahead of `--acme-server`, for another signer in the cluster.",
});

export const acmePreferredChain = key({
  name: "acme-preferred-chain",
  scope: "host",
  type: oneLine,
  meaning: "The common name of the root to prefer, where the server offers several chains.",
});

export const certSigner = key({
  name: "cert-signer",
  scope: "host",
  type: oneOf("acme"),
  meaning: "Has `--acme-server` keep a certificate in each Secret under the Ingress's `tls`.",
});

/** The ACME client of `certloom ingress`. */
export const acme: Topic = {
  title: "ACME",
  keys: [certSigner, acmeEmails, acmeEndpoint, acmeTermsAgreed, acmeExpiring, acmePreferredChain, acmeShared],

  listener(listener, { settings }) {
    listener.sharesChallenges = settings.get(acmeShared);
  },
};
