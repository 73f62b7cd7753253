import { children, constructedTag, decode, type Element, encode, sequence } from "./der.js";
import { isInRange, rangeBytes, rangeText } from "./ip-address.js";
import { encodeTextName, type Names, NameTag } from "./names.js";
import { readSubject, subjectFields } from "./subject.js";
import { subjectFromLiteral, subjectText } from "./subject-text.js";

/** One side of `spec.nameConstraints`. */
export interface NameSubtrees {
  readonly dnsDomains?: readonly string[];
  readonly ipRanges?: readonly string[];
  readonly emailAddresses?: readonly string[];
  readonly uriDomains?: readonly string[];
  /** RFC 4514 subjects. A Certificate cannot ask for these, but a company's CA may carry them. */
  readonly directoryNames?: readonly string[];
}

/** The names that a CA may sign (RFC 5280, 4.2.1.10), shaped like `spec.nameConstraints`. */
export interface NameConstraints {
  readonly critical?: boolean;
  readonly permitted?: NameSubtrees;
  readonly excluded?: NameSubtrees;
}

/** What constraints apply to. */
export interface Named {
  readonly subject: Buffer;
  readonly names: Names;
  readonly isCA: boolean;
}

interface SubtreeKind {
  readonly field: keyof NameSubtrees;
  readonly noun: string;
  readonly tag: number;
  encode(subtree: string): Buffer;
  read(content: Buffer): string;
  namesOf(named: Named): readonly string[];
  contains(subtree: string, name: string): boolean;
  /** Whether a wildcard name matches at least one name in the subtree. */
  overlaps?(subtree: string, name: string): boolean;
}

function textual(tag: number) {
  return {
    tag,
    encode: (subtree: string) => encodeTextName(tag, subtree),
    read: (content: Buffer) => content.toString("latin1"),
  };
}

/** `.a.test` means the hosts below a.test; `a.test` means that host alone. */
function matchesHost(subtree: string, host: string): boolean {
  const wanted = subtree.toLowerCase();
  const found = host.toLowerCase();
  return wanted === "" || (wanted.startsWith(".") ? found.endsWith(wanted) : found === wanted);
}

function inDomain(subtree: string, host: string): boolean {
  return matchesHost(subtree, host) || matchesHost(`.${subtree}`, host);
}

/**
 * OpenSSL applies DNS constraints to a leaf's common name if it looks like a host and the leaf has no DNS
 * name.
 */
function hostNames({ subject, names, isCA }: Named): readonly string[] {
  if (isCA || names.dnsNames.length > 0) return names.dnsNames;
  const { commonName } = subjectFields(subject);
  return /^[\w-]+(\.[\w-]+)+$/.test(commonName) ? [commonName] : [];
}

function inDirectory(subtree: string, name: string): boolean {
  const rdns = (text: string) =>
    readSubject(subjectFromLiteral(text.toLowerCase())).map((rdn) =>
      rdn.map((each) => `${each.type}=${each.text}`).join("+"),
    );
  const found = rdns(name);
  return rdns(subtree).every((rdn, index) => rdn === found[index]);
}

const kinds: readonly SubtreeKind[] = [
  {
    field: "dnsDomains",
    noun: "DNS name",
    ...textual(NameTag.dns),
    namesOf: hostNames,
    contains: inDomain,
    overlaps: (subtree, name) => name.startsWith("*.") && matchesHost(subtree.replace(/^[^.]+/, "*"), name),
  },
  {
    field: "ipRanges",
    noun: "IP address",
    tag: NameTag.ip,
    encode: (cidr) => encode(NameTag.ip, rangeBytes(cidr)),
    read: rangeText,
    namesOf: ({ names }) => names.ipAddresses,
    contains: (cidr, address) => isInRange(address, cidr),
  },
  {
    field: "emailAddresses",
    noun: "email address",
    ...textual(NameTag.email),
    namesOf: ({ names }) => names.emailAddresses,
    contains: (subtree, address) =>
      matchesHost(subtree, subtree.includes("@") ? address : address.slice(address.lastIndexOf("@") + 1)),
  },
  {
    field: "uriDomains",
    noun: "URI",
    ...textual(NameTag.uri),
    namesOf: ({ names }) => names.uris,
    contains: (subtree, uri) => URL.canParse(uri) && matchesHost(subtree, new URL(uri).hostname),
  },
  {
    field: "directoryNames",
    noun: "subject",
    tag: NameTag.directory,
    encode: (subject) => encode(NameTag.directory, subjectFromLiteral(subject)),
    read: subjectText,
    namesOf: ({ subject }) => [subjectText(subject)].filter((text) => text !== ""),
    contains: inDirectory,
  },
];

/** The value of a nameConstraints extension; undefined if nothing is constrained. */
export function encodeNameConstraints({ permitted, excluded }: NameConstraints): Buffer | undefined {
  const sides = [permitted, excluded].map((side, number) => {
    const subtrees = kinds.flatMap((kind) =>
      (side?.[kind.field] ?? []).map((each) => sequence(kind.encode(each))),
    );
    return subtrees.length > 0 ? encode(constructedTag(number), subtrees) : undefined;
  });
  return sides.some(Boolean) ? sequence(...sides) : undefined;
}

function readSubtrees(side: Element | undefined): NameSubtrees | undefined {
  if (!side) return undefined;
  const bases = children(side, side.tag).flatMap((subtree) => children(subtree).slice(0, 1));
  const lists = kinds.map(
    (kind) =>
      [
        kind.field,
        bases.filter(({ tag }) => tag === kind.tag).map(({ content }) => kind.read(content)),
      ] as const,
  );
  return Object.fromEntries(lists.filter(([, subtrees]) => subtrees.length > 0));
}

/** Reads the value of a nameConstraints extension. */
export function readNameConstraints(der: Buffer, critical: boolean): NameConstraints {
  const sides = children(decode(der));
  const side = (number: number) => readSubtrees(sides.find(({ tag }) => tag === constructedTag(number)));
  return { critical, permitted: side(0), excluded: side(1) };
}

/** Whether two sets of constraints allow the same names. Absent and empty are the same. */
export function sameNameConstraints(one: NameConstraints = {}, other: NameConstraints = {}): boolean {
  const meaning = ({ critical = false, permitted, excluded }: NameConstraints) => {
    const subtrees = [permitted, excluded].flatMap((side, number) =>
      kinds.flatMap((kind) =>
        (side?.[kind.field] ?? []).map((each) => `${number}:${kind.encode(each).toString("hex")}`),
      ),
    );
    return subtrees.length > 0 ? [critical, ...new Set(subtrees.sort())].join() : "";
  };
  return meaning(one) === meaning(other);
}

/** Describes the first name that the constraints do not allow, if there is one. */
export function forbiddenName(named: Named, constraints: NameConstraints): string | undefined {
  for (const kind of kinds) {
    const permitted = constraints.permitted?.[kind.field] ?? [];
    const excluded = constraints.excluded?.[kind.field] ?? [];

    for (const name of kind.namesOf(named)) {
      const exclusion = excluded.find(
        (subtree) => kind.contains(subtree, name) || kind.overlaps?.(subtree, name),
      );
      if (exclusion !== undefined)
        return `the ${kind.noun} ${JSON.stringify(name)} is excluded (${exclusion})`;
      if (permitted.length > 0 && !permitted.some((subtree) => kind.contains(subtree, name))) {
        return `the ${kind.noun} ${JSON.stringify(name)} is not among those permitted (${permitted.join(", ")})`;
      }
    }
  }
  return undefined;
}
