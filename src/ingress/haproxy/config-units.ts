import { dirname } from "node:path";
import type { KubeObject } from "../../api/object.js";
import { fingerprint } from "../model/material.js";
import { backendSection, type RenderedBackend } from "./backend.js";
import { contentFile, type ProxyFile } from "./files.js";
import { section } from "./text.js";

/**
 * A part of the configuration that has one owner and that HAProxy may refuse. It can be checked by itself.
 */
export interface ConfigUnit {
  readonly id: string;
  readonly owner: KubeObject | undefined;
  /** What it is and what follows from a refusal, for the Event. */
  readonly what: string;
  readonly outcome: string;
  /** It is slow to check and seldom refused, so it is checked only after something has failed. */
  readonly trusted?: boolean;
  /** Sections that use it, under names that begin with `name`, and the files that they need. */
  sample(name: string): { readonly sections: readonly string[]; readonly files: readonly ProxyFile[] };
}

/** A backend's shape and its servers' options. */
export function backendConfigUnit({ shape, serverOptions, files, owner }: RenderedBackend): ConfigUnit {
  const server = { name: "sample", words: ["127.0.0.1:1", ...serverOptions], weight: 1 };
  return {
    id: `backend ${shape.id} ${serverOptions.join(" ")}`,
    owner,
    what: "the settings of a backend",
    outcome: "the route is closed",
    // Render it twice, as spares do. That detects a snippet which opens its own section, and so cannot be
    // repeated.
    sample: (name) => ({
      sections: [
        ...shape.sections,
        backendSection(name, shape, [server]),
        backendSection(`${name}_spare`, shape),
      ],
      files: [...shape.files, ...files],
    }),
  };
}

/** A route's condition. */
export function testConfigUnit(
  test: string,
  owner: KubeObject | undefined,
  outcome = "the route is left out",
): ConfigUnit {
  const line = `http-request set-var(txn.route) str(a) if { var(txn.route) -m beg a } ${test}`;
  return {
    id: `test ${test}`,
    owner,
    what: "the match of a route",
    outcome,
    sample: (name) => ({ sections: [section(`backend ${name}`, [line])], files: [] }),
  };
}

/** A certificate with its key. */
export function certificateConfigUnit(
  pem: string,
  dataFolder: string,
  owner: KubeObject | undefined,
): ConfigUnit {
  return {
    id: `certificate ${fingerprint(pem)}`,
    owner,
    what: "a certificate",
    outcome: "the last good one or the default one is served",
    trusted: true,
    sample(name) {
      const file = contentFile(dataFolder, "cert", pem);
      return {
        sections: [section(`frontend ${name}`, [`bind 127.0.0.1:1 ssl crt ${file.path}`])],
        files: [file],
      };
    },
  };
}

/** The options of a line of a certificate list. */
export function tlsOptionsConfigUnit(
  options: string,
  certificate: ProxyFile,
  files: readonly ProxyFile[],
  owner: KubeObject | undefined,
): ConfigUnit {
  return {
    id: `tls ${options}`,
    owner,
    what: "the TLS settings of a host",
    outcome: "they are left out",
    sample(name) {
      const list = contentFile(dirname(certificate.path), "plain", `${certificate.path} ${options} a.test\n`);
      return {
        sections: [section(`frontend ${name}`, [`bind 127.0.0.1:1 ssl crt-list ${list.path}`])],
        files: [certificate, list, ...files],
      };
    },
  };
}
