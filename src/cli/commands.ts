import type { Command } from "commander";

/** Every command, in the order of the help page. */
export const commands: Record<string, () => Promise<Command>> = {
  crds: async () => (await import("./crds.js")).crdsCommand(),
};
