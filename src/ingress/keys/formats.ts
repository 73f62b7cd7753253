import { formatText, quote } from "../haproxy/text.js";

/** Samples that tell only of the request in hand. Others could read the proxy's files or environment. */
const HARMLESS_SAMPLE =
  /(%\[(?:path|pathq|query|url|base|method|src|src_port|dst|dst_port|ssl_fc|ssl_fc_sni|ssl_fc_protocol|uuid(?:\(\))?|(?:req\.)?f?hdr\([\w-]+\))(?:,(?:lower|upper|url_enc(?:\(\))?))*\])/;

/** A tenant's text as one word of log format, in which harmless samples such as `%[path]` are filled in. */
export function withSamples(text: string): string {
  const parts = text.split(HARMLESS_SAMPLE).map((part, index) => (index % 2 ? part : formatText(part)));
  return quote(parts.join("") || "%[str()]");
}

/** Whether a log format has only harmless samples. */
export function isHarmless(format: string): boolean {
  return format.split(HARMLESS_SAMPLE).every((part, index) => index % 2 === 1 || !part.includes("["));
}

/** Text as one word of log format, with nothing filled in. */
export function literally(text: string): string {
  return quote(formatText(text));
}
