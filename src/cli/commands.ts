import type { Command } from "commander";

/** A command's summary for the help page, and the function that loads its code. */
export interface CommandEntry {
  readonly summary: string;
  load(): Promise<Command>;
}

/** Every command, in the order of the help page. */
export const commands: Readonly<Record<string, CommandEntry>> = {
  run: {
    summary: "Run the operator on a cluster",
    load: async () => {
      (await import("../runtime/heap.js")).keepHeapSmall();
      return (await import("./operator/run.js")).runCommand();
    },
  },
  local: {
    summary: "Run the same controllers on a folder of manifests",
    load: async () => {
      (await import("../runtime/heap.js")).keepHeapSmall();
      return (await import("./operator/local.js")).localCommand();
    },
  },
  ingress: {
    summary: "Serve Ingresses and Gateways through HAProxy",
    load: async () => (await import("./ingress/command.js")).ingressCommand(),
  },
  status: {
    summary: "List Certificates and their health",
    load: async () => (await import("./commands/status.js")).statusCommand(),
  },
  explain: {
    summary: "Show a certificate's chain and its first broken link",
    load: async () => (await import("./commands/explain.js")).explainCommand(),
  },
  inventory: {
    summary: "List every certificate, managed or not",
    load: async () => (await import("./commands/inventory.js")).inventoryCommand(),
  },
  dashboard: {
    summary: "Serve a read-only status page",
    load: async () => (await import("./commands/dashboard.js")).dashboardCommand(),
  },
  renew: {
    summary: "Renew Certificates now",
    load: async () => (await import("./commands/renew/command.js")).renewCommand(),
  },
  revoke: {
    summary: "Replace a certificate, and revoke it",
    load: async () => (await import("./commands/revoke/command.js")).revokeCommand(),
  },
  rotate: {
    summary: "Replace an issuer's CA in stages",
    load: async () => (await import("./commands/rotate/command.js")).rotateCommand(),
  },
  crl: {
    summary: "Print a CA issuer's revocation list",
    load: async () => (await import("./commands/crl.js")).crlCommand(),
  },
  "ca-keys": {
    summary: "List, restore or purge the old CA keys of a state folder",
    load: async () => (await import("./commands/ca-keys.js")).caKeysCommand(),
  },
  history: {
    summary: "Show which certificate went to whom, and when",
    load: async () => (await import("./commands/history.js")).historyCommand(),
  },
  inspect: {
    summary: "Check a Secret, a request, a file or a server",
    load: async () => (await import("./commands/inspect/command.js")).inspectCommand(),
  },
  check: {
    summary: "Validate manifests offline",
    load: async () => (await import("./commands/check.js")).checkCommand(),
  },
  migrate: {
    summary: "Report what a move to Certloom would change",
    load: async () => (await import("./commands/migrate/command.js")).migrateCommand(),
  },
  crds: {
    summary: "Print the CRDs and admission policies",
    load: async () => (await import("./commands/crds.js")).crdsCommand(),
  },
  approve: {
    summary: "Approve CertificateRequests",
    load: async () => (await import("./commands/approve.js")).decisionCommand("Approved"),
  },
  deny: {
    summary: "Deny CertificateRequests",
    load: async () => (await import("./commands/approve.js")).decisionCommand("Denied"),
  },
  completion: {
    summary: "Print a completion script for bash, zsh or fish",
    load: async () => (await import("./commands/completion.js")).completionCommand(commands),
  },
};
