/** Whether a DNS name of a certificate, which may be a wildcard, is valid for `host` (RFC 9525, 6.3). */
export function covers(name: string, host: string): boolean {
  const [pattern, wanted] = [name.toLowerCase(), host.toLowerCase()];
  return pattern === wanted || (wanted.includes(".") && pattern === wanted.replace(/^[^.]+/, "*"));
}
