/**
 * Which port of the proxies each port of a Gateway leads to. The leader keeps this in a ConfigMap of the
 * controller's namespace, where no tenant can change it, and every replica serves what that says.
 */
import type { ObjectRef } from "../../../api/object.js";
import type { View } from "../../inputs/source.js";
import { fingerprint } from "../../model/material.js";
import type { PortRange, SourceOptions } from "../../options.js";

/** The ConfigMap's data: `PORT: NAMESPACE/GATEWAY:PORT` for each port, and these two keys. */
export type PortTableData = Record<string, string>;
/** The Gateways that stay on the proxy's shared address, one a line. */
const SHARED = "shared";
/** The port that was given out last. */
const LAST = "last";

/** What one Gateway needs of the table. */
export interface PortWish {
  readonly gateway: string;
  readonly isShared: boolean;
  readonly ports: readonly number[];
  /** Where its Service's ports lead at present. */
  readonly targets: ReadonlyMap<number, number>;
}

/** Tells one controller's objects from those of another in the same cluster. */
export function controllerId({ controllerName }: SourceOptions): string {
  return fingerprint(controllerName).slice(0, 10);
}

/** Where the table is kept. */
export function portTableRef(options: SourceOptions): Required<ObjectRef> {
  return { namespace: options.controllerNamespace, name: `gateway-ports-${controllerId(options)}` };
}

/** The table as it was read. */
export class PortTable {
  readonly shared: ReadonlySet<string>;
  readonly #ports: ReadonlyMap<string, number>;
  readonly #last: number;

  constructor(data: PortTableData = {}) {
    const entries = Object.entries(data).filter(([port]) => /^[1-9]\d*$/.test(port));
    this.#ports = new Map(entries.map(([port, user]) => [user, Number(port)]));
    this.#last = Number(data[LAST]) || 0;
    this.shared = new Set(data[SHARED]?.split("\n"));
  }

  portOf(gateway: string, port: number): number | undefined {
    return this.#ports.get(`${gateway}:${port}`);
  }

  /**
   * The table's new data for these requests, which come oldest first. A Gateway keeps a port while its
   * Service points to it. Ports are assigned round-robin, so a freed port stays unused for as long as
   * possible. If the table was lost, it is rebuilt from the Services. A request is left out if no port is
   * free.
   */
  updated(wishes: readonly PortWish[], { first, last }: PortRange): PortTableData {
    const users = new Map<number, string>();
    const waiting: string[] = [];
    const isFree = (port: number | undefined): port is number =>
      port !== undefined && port >= first && port <= last && !users.has(port);

    for (const { gateway, isShared, ports, targets } of wishes) {
      const wanted = isShared ? [] : ports;
      for (const port of new Set([...wanted, ...targets.keys()])) {
        const held = this.#last === 0 ? targets.get(port) : this.portOf(gateway, port);
        if (isFree(held)) users.set(held, `${gateway}:${port}`);
        else if (wanted.includes(port)) waiting.push(`${gateway}:${port}`);
      }
    }

    let cursor = this.#last || Math.max(first - 1, ...users.keys());
    for (const user of waiting.slice(0, last - first + 1 - users.size)) {
      do cursor = cursor >= first && cursor < last ? cursor + 1 : first;
      while (users.has(cursor));
      users.set(cursor, user);
    }
    const shared = wishes.filter(({ isShared }) => isShared).map(({ gateway }) => gateway);
    return {
      ...Object.fromEntries(users),
      [LAST]: String(cursor),
      ...(shared.length > 0 && { [SHARED]: shared.sort().join("\n") }),
    };
  }
}

/** The table for a build. Read it with `view.shared`. */
export function portTableIn(view: View): PortTable {
  return new PortTable(Object.fromEntries(view.configMap(portTableRef(view.options))?.data ?? []));
}
