import type { Command } from "commander";

/** Every command, in the order of the help page. */
export const commands: Record<string, () => Promise<Command>> = {
  run: async () => (await import("./run.js")).runCommand(),
  local: async () => (await import("./local.js")).localCommand(),
  ingress: async () => (await import("./ingress.js")).ingressCommand(),
  status: async () => (await import("./status.js")).statusCommand(),
  explain: async () => (await import("./explain.js")).explainCommand(),
  dashboard: async () => (await import("./dashboard.js")).dashboardCommand(),
  renew: async () => (await import("./renew.js")).renewCommand(),
  rotate: async () => (await import("./rotate.js")).rotateCommand(),
  inspect: async () => (await import("./inspect.js")).inspectCommand(),
  check: async () => (await import("./check.js")).checkCommand(),
  migrate: async () => (await import("./migrate.js")).migrateCommand(),
  crds: async () => (await import("./crds.js")).crdsCommand(),
  approve: async () => (await import("./approve.js")).decisionCommand("Approved"),
  deny: async () => (await import("./approve.js")).decisionCommand("Denied"),
};
