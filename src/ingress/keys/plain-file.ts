import { contentFile, type ProxyFile } from "../model/material.js";
import type { Context } from "./key.js";

/** Adds a file to those of a backend or of the proxy, and gives its path. */
export function addFile(
  { files }: { readonly files: ProxyFile[] },
  content: string,
  { view }: Context,
): string {
  const file = contentFile(view.options.dataFolder, "plain", content);
  files.push(file);
  return file.path;
}
