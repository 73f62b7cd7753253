import type { Command } from "commander";
import { keepHeapSmall } from "../runtime/heap.js";

/** Every command, in the order of the help page. */
export const commands: Record<string, () => Promise<Command>> = {
  run: async () => {
    keepHeapSmall();
    return (await import("./run.js")).runCommand();
  },
  local: async () => {
    keepHeapSmall();
    return (await import("./local.js")).localCommand();
  },
  ingress: async () => (await import("./ingress.js")).ingressCommand(),
  status: async () => (await import("./status.js")).statusCommand(),
  explain: async () => (await import("./explain.js")).explainCommand(),
  inventory: async () => (await import("./inventory.js")).inventoryCommand(),
  dashboard: async () => (await import("./dashboard.js")).dashboardCommand(),
  renew: async () => (await import("./renew.js")).renewCommand(),
  revoke: async () => (await import("./revoke.js")).revokeCommand(),
  rotate: async () => (await import("./rotate.js")).rotateCommand(),
  crl: async () => (await import("./crl.js")).crlCommand(),
  "ca-keys": async () => (await import("./ca-keys.js")).caKeysCommand(),
  history: async () => (await import("./history.js")).historyCommand(),
  inspect: async () => (await import("./inspect/command.js")).inspectCommand(),
  check: async () => (await import("./check.js")).checkCommand(),
  migrate: async () => (await import("./migrate.js")).migrateCommand(),
  crds: async () => (await import("./crds.js")).crdsCommand(),
  approve: async () => (await import("./approve.js")).decisionCommand("Approved"),
  deny: async () => (await import("./approve.js")).decisionCommand("Denied"),
};
