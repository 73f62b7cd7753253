/** Whether a DNS name of a certificate, which may be a wildcard, is valid for `host` (RFC 9525, 6.3). */
export function covers(name: string, host: string): boolean {
  const [pattern, wanted] = [name.toLowerCase(), host.toLowerCase()];
  return pattern === wanted || (wanted.includes(".") && pattern === wanted.replace(/^[^.]+/, "*"));
}

/** Whether a Gateway API host name takes in `name`. Its wildcard stands for any number of labels, and none for all names. */
export function takesIn(hostname: string, name: string): boolean {
  const wanted = name.toLowerCase();
  return (
    hostname === "" ||
    hostname === wanted ||
    (hostname.startsWith("*.") && wanted.endsWith(hostname.slice(1)))
  );
}

/** The name by which a certificate is best asked for: the first that is no wildcard, or else the first. */
export function plainestOf(names: readonly string[]): string | undefined {
  return names.find((name) => !name.startsWith("*.")) ?? names[0];
}
