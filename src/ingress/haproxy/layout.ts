import { join } from "node:path";

/** Where HAProxy's files and sockets are. */
export interface Layout {
  readonly configFile: string;
  /** Certificates, the route map and other files that the configuration names. */
  readonly dataFolder: string;
  readonly runFolder: string;
  readonly masterSocket: string;
}

/** The folders that haproxy-ingress uses, and shares with a HAProxy in a sidecar, under `prefix`. */
export function layoutUnder(prefix: string, masterSocket?: string): Layout {
  const runFolder = join(prefix, "/var/run/haproxy");
  return {
    configFile: join(prefix, "/etc/haproxy/haproxy.cfg"),
    dataFolder: join(prefix, "/var/lib/haproxy/certloom"),
    runFolder,
    masterSocket: masterSocket ?? join(runFolder, "master.sock"),
  };
}

/** The socket of the runtime API. */
export const adminSocket = ({ runFolder }: Layout): string => `${runFolder}/admin.sock`;

/** The socket on which HAProxy takes requests from itself. */
export const innerSocket = ({ runFolder }: Layout): string => `unix@${runFolder}/auth.sock`;

/** The one map through which all routing goes. */
export const routeMap = ({ dataFolder }: Layout): string => `${dataFolder}/routes.map`;

/** The map from which logs and snippets take the names of a backend's routes. */
export const namesMap = ({ dataFolder }: Layout): string => `${dataFolder}/names.map`;

/** The map from each site that verifies clients to the name of its list of revoked ones. */
export const clientHostsMap = ({ dataFolder }: Layout): string => `${dataFolder}/client-hosts.map`;

/** The map of the revoked client certificates of all those lists. */
export const revokedMap = ({ dataFolder }: Layout): string => `${dataFolder}/revoked.map`;

/** The list of the certificates that a port serves. */
export const certificateList = ({ dataFolder }: Layout, port: number): string =>
  `${dataFolder}/port-${port}.list`;
