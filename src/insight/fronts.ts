import { type Condition, isTrue } from "../api/condition.js";
import {
  certificateRefsOf,
  GATEWAY_GROUP,
  type Gateway,
  type GatewayListener,
  type ListenerSet,
  parentOf,
} from "../api/kubernetes/gateway.js";
import type { Ingress } from "../api/kubernetes/networking.js";
import { isReferenceAllowed, type ReferenceGrant } from "../api/kubernetes/reference-grant.js";
import { keyOf, type ObjectMeta, type ObjectRef } from "../api/object.js";
import { covers, plainestOf, takesIn } from "./host-names.js";

/** One use of a Secret to terminate TLS: an entry of an Ingress's `tls`, or a listener's reference. */
export interface Front {
  readonly kind: "Ingress" | "Gateway" | "ListenerSet";
  readonly owner: ObjectMeta;
  readonly secret: Required<ObjectRef>;
  /** None if it names none. */
  readonly hosts: readonly string[];
  readonly addresses: readonly string[];
  /** An Ingress has none. */
  readonly listener?: FrontListener;
}

/** What decides which connections a listener's certificate is presented to. */
export interface FrontListener {
  readonly name: string;
  readonly port: number;
  /** The key of the Gateway that it is a part of. */
  readonly gateway: string;
  /** The host names that more specific listeners on its port take from it. */
  readonly ceded: readonly string[];
  /** Whether the proxy has other certificates of this listener to choose from. */
  readonly hasChoice: boolean;
  /** The condition by which its controller declines to serve it. */
  readonly refusal?: Condition;
}

/** `Ingress shop/web`, or `Gateway shop/edge, listener https`. */
export function frontLabel({ kind, owner, listener }: Front): string {
  return `${kind} ${keyOf(owner)}${listener ? `, listener ${listener.name}` : ""}`;
}

/** The Secrets that an Ingress presents. */
export function ingressFronts({ metadata, spec, status }: Ingress): Front[] {
  const { namespace = "" } = metadata;
  const addresses = status?.loadBalancer?.ingress?.flatMap(({ ip, hostname }) => ip || hostname || []) ?? [];
  return (spec?.tls ?? []).flatMap(({ secretName: name, hosts }) =>
    name
      ? { kind: "Ingress", owner: metadata, secret: { namespace, name }, hosts: hosts ?? [], addresses }
      : [],
  );
}

/** The Secrets that the listeners of `holder` present, at the addresses of `gateway`, whose other listeners are `siblings`. */
export function listenerFronts(
  holder: Gateway | ListenerSet,
  gateway: Gateway | undefined,
  siblings: readonly GatewayListener[] = [],
): Front[] {
  const { metadata, spec } = holder;
  const kind = holder.kind === "ListenerSet" ? "ListenerSet" : "Gateway";
  const isAttached = kind === "Gateway" || isTrue(holder, "Accepted");
  const addresses = (isAttached ? (gateway?.status?.addresses ?? []) : [])
    .filter(({ type = "IPAddress" }) => type === "IPAddress" || type === "Hostname")
    .map(({ value }) => value);

  const listeners = spec?.listeners ?? [];
  return listeners.flatMap((each) => {
    const { name, hostname = "", port } = each;
    const refs = certificateRefsOf(holder, each);
    const listener = {
      name,
      port,
      gateway: keyOf(gateway?.metadata ?? metadata),
      ceded: [...listeners, ...siblings]
        .flatMap((other) => (other.port === port && other.hostname ? other.hostname : []))
        .filter((other) => other !== hostname && takesIn(hostname, other)),
      hasChoice: refs.length > 1,
      refusal: refusalOf(holder, name),
    };
    const hosts = hostname ? [hostname] : [];
    return refs.flatMap(({ secret }) =>
      secret ? { kind, owner: metadata, secret, hosts, addresses, listener } : [],
    );
  });
}

/** The Secrets that Gateways and their ListenerSets present. */
export function listenerFrontsOf(gateways: readonly Gateway[], sets: readonly ListenerSet[]): Front[] {
  const byKey = new Map(gateways.map((gateway) => [keyOf(gateway.metadata), gateway]));
  const listenersAt = new Map(
    gateways.map(({ metadata, spec }) => [keyOf(metadata), [...(spec?.listeners ?? [])]]),
  );
  for (const set of sets.filter((each) => isTrue(each, "Accepted")))
    listenersAt.get(keyOf(parentOf(set)))?.push(...(set.spec.listeners ?? []));

  const frontsOf = (holder: Gateway | ListenerSet, key: string): Front[] =>
    listenerFronts(holder, byKey.get(key), listenersAt.get(key));
  return [
    ...gateways.flatMap((gateway) => frontsOf(gateway, keyOf(gateway.metadata))),
    ...sets.flatMap((set) => frontsOf(set, keyOf(parentOf(set)))),
  ];
}

function refusalOf({ status }: Gateway | ListenerSet, listener: string): Condition | undefined {
  const own = status?.listeners?.find(({ name }) => name === listener)?.conditions ?? [];
  return [...own, ...(status?.conditions ?? [])].find(({ type, status }) =>
    type === "Conflicted" ? status === "True" : type === "Accepted" && status === "False",
  );
}

/** Whether connections that ask for `name` go to a front's listener. */
export function listensFor({ hosts: [hostname = ""], listener }: Front, name: string): boolean {
  return takesIn(hostname, name) && !listener?.ceded.some((other) => takesIn(other, name));
}

/**
 * The names for which a front should present the certificate with these DNS names; `undefined` stands for
 * asking for none. A listener may choose among certificates, so it is asked for a name that this one holds.
 */
export function namesPresented(front: Front, dnsNames: readonly string[]): readonly (string | undefined)[] {
  const { hosts, listener } = front;
  if (!listener) return hosts.length > 0 ? hosts : [plainestOf(dnsNames)];

  const shared = sharedName(front, dnsNames);
  if (shared) return [shared];
  return listener.hasChoice ? [] : [hosts[0]];
}

/** A name that both a listener and a certificate are for. */
export function sharedName(front: Front, dnsNames: readonly string[]): string | undefined {
  const hostnames = front.hosts.filter((host) => dnsNames.some((name) => covers(name, host)));
  return plainestOf([...hostnames, ...dnsNames.filter((name) => listensFor(front, name))]);
}

/**
 * A host that a front serves with a certificate which is not valid for it. A listener's wildcard promises
 * no certificate for every name below it, so one name will do.
 */
export function uncoveredHost(front: Front, dnsNames: readonly string[]): string | undefined {
  if (front.listener && (front.listener.hasChoice || sharedName(front, dnsNames))) return undefined;
  return front.hosts.find((host) => !dnsNames.some((name) => covers(name, host)));
}

/** Whether a front may use its Secret: one of another namespace needs a grant. */
export function isPermitted({ kind, owner, secret }: Front, grants: readonly ReferenceGrant[]): boolean {
  const from = { group: GATEWAY_GROUP, kind, namespace: owner.namespace ?? "" };
  return isReferenceAllowed(grants, from, { group: "", kind: "Secret", ...secret });
}
