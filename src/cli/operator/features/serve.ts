import { lstatSync, mkdtempSync, readlinkSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join, resolve } from "node:path";
import { Option } from "commander";
import { Namespace } from "../../../api/kubernetes/core.js";
import { BackendTLSPolicy, Gateway, GatewayClass } from "../../../api/kubernetes/gateway.js";
import { GRPCRoute, HTTPRoute, TCPRoute, TLSRoute } from "../../../api/kubernetes/gateway-routes.js";
import { Ingress, IngressClass } from "../../../api/kubernetes/networking.js";
import { ReferenceGrant } from "../../../api/kubernetes/reference-grant.js";
import { EndpointSlice, Endpoints, Service } from "../../../api/kubernetes/services.js";
import { Pod } from "../../../api/kubernetes/workloads.js";
import { addressFlag, portFlag } from "../../flags/value-flags.js";
import { type ServingFlags, servingFlags } from "../../ingress/flags.js";
import type { OperatorFeature } from "../feature.js";

const GATEWAY_KINDS = [
  GatewayClass,
  Gateway,
  HTTPRoute,
  GRPCRoute,
  TLSRoute,
  TCPRoute,
  ReferenceGrant,
  BackendTLSPolicy,
  Namespace,
];

const FOLDER_PREFIX = "certloom-";

interface Flags extends ServingFlags {
  readonly serve?: boolean;
  readonly serveAddress: string;
  readonly httpPort: number;
  readonly httpsPort: number;
}

function serveFlags(): Option[] {
  return [
    new Option("--serve", "serve the folder's Ingresses and Gateways through HAProxy").conflicts("once"),
    addressFlag("serve-address", "where HAProxy listens; 0.0.0.0 is everywhere").default("127.0.0.1"),
    portFlag("http-port", "its port for HTTP", 8080),
    portFlag("https-port", "its port for HTTPS", 8443),
    ...servingFlags("folder"),
  ].map((option) => option.helpGroup("Serving:"));
}

/** The folder that a link points to, unless it is gone or now belongs to another user. */
function ownFolderAt(link: string): string | undefined {
  if (!lstatSync(link, { throwIfNoEntry: false })?.isSymbolicLink()) return undefined;
  const folder = readlinkSync(link);
  const found = lstatSync(folder, { throwIfNoEntry: false });
  const isOurs = found?.isDirectory() && found.uid === process.getuid?.();
  return isOurs && basename(folder).startsWith(FOLDER_PREFIX) ? folder : undefined;
}

/**
 * A folder that lasts as long as this process, since the state folder's path may be too long for a socket.
 * The state links to it, so that the run after one that was killed takes over its HAProxy.
 */
function temporaryFolder(stateFolder: string): string {
  const link = join(stateFolder, "haproxy");
  const folder = ownFolderAt(link) ?? mkdtempSync(resolve(tmpdir(), FOLDER_PREFIX));
  rmSync(link, { force: true });
  symlinkSync(folder, link);
  process.once("exit", () => {
    for (const path of [link, folder]) rmSync(path, { recursive: true, force: true });
  });
  return folder;
}

/** `certloom local --serve`. On a cluster, serving is a process of its own: `certloom ingress`. */
export const serveFeature: OperatorFeature<Flags> = {
  kinds: [Ingress, IngressClass, Service, EndpointSlice, Endpoints, Pod, ...GATEWAY_KINDS],
  flags: (mode) => (mode === "folder" ? serveFlags() : []),

  async setUp(runtime, flags, { stateFolder }) {
    if (!flags.serve || !stateFolder) return;
    const { checkedLayout, setUpServing } = await import("../../ingress/setup.js");
    const { serveAddress, localFilesystemPrefix } = flags;
    const addressKeys = ["http", "tcp", "stats", "healthz", "prometheus"].map((use) => [
      `bind-ip-addr-${use}`,
      serveAddress,
    ]);

    setUpServing(runtime, flags, {
      mode: "folder",
      layout: checkedLayout(
        localFilesystemPrefix ? resolve(localFilesystemPrefix) : temporaryFolder(stateFolder),
      ),
      external: false,
      controllerNamespace: "default",
      presetKeys: {
        ...Object.fromEntries(addressKeys),
        "http-port": String(flags.httpPort),
        "https-port": String(flags.httpsPort),
        "stats-port": "0",
        "healthz-port": "0",
      },
      status: { addresses: [serveAddress] },
    });
  },
};
