// Fetches programs from their makers, for a machine without conda.
import { createHash } from "node:crypto";
import {
  chmodSync,
  createReadStream,
  createWriteStream,
  mkdirSync,
  mkdtempSync,
  renameSync,
  rmSync,
} from "node:fs";
import { basename, join } from "node:path";
import { pipeline } from "node:stream/promises";
import { runCommand } from "./command.js";

/** `CERTLOOM_TEST_KUBERNETES=1.31.4 npm test` tries another. */
export const KUBERNETES_VERSION = process.env.CERTLOOM_TEST_KUBERNETES || "1.34.3";
const ACTIONLINT_VERSION = "1.7.11";
const ETCD_VERSION = "3.6.5";
const HELM_VERSION = "4.2.0";
const VAULT_VERSION = "2.0.1";
const NODE_VERSION = "24.16.0";

/**
 * Where each program's maker publishes it for Linux: the download, its SHA-256 sums and, for an
 * archive, the program's place in it.
 */
export function releasesFor(nodeArch = process.arch) {
  const arch = nodeArch === "x64" ? "amd64" : nodeArch;
  const kubernetes = (name) => {
    const url = `https://dl.k8s.io/release/v${KUBERNETES_VERSION}/bin/linux/${arch}/${name}`;
    return { url, sums: `${url}.sha256` };
  };
  const etcdFolder = `https://github.com/etcd-io/etcd/releases/download/v${ETCD_VERSION}`;
  const etcd = `etcd-v${ETCD_VERSION}-linux-${arch}`;
  const helm = `https://get.helm.sh/helm-v${HELM_VERSION}-linux-${arch}.tar.gz`;
  const vault = `https://releases.hashicorp.com/vault/${VAULT_VERSION}/vault_${VAULT_VERSION}`;
  const actionlint = `https://github.com/rhysd/actionlint/releases/download/v${ACTIONLINT_VERSION}/actionlint_${ACTIONLINT_VERSION}`;
  const nodeFolder = `https://nodejs.org/dist/v${NODE_VERSION}`;
  const node = `node-v${NODE_VERSION}-linux-${nodeArch}`;

  return {
    "kube-apiserver": kubernetes("kube-apiserver"),
    "kube-controller-manager": kubernetes("kube-controller-manager"),
    kubectl: kubernetes("kubectl"),
    etcd: { url: `${etcdFolder}/${etcd}.tar.gz`, sums: `${etcdFolder}/SHA256SUMS`, member: `${etcd}/etcd` },
    helm: { url: helm, sums: `${helm}.sha256sum`, member: `linux-${arch}/helm` },
    actionlint: {
      url: `${actionlint}_linux_${arch}.tar.gz`,
      sums: `${actionlint}_checksums.txt`,
      member: "actionlint",
    },
    vault: { url: `${vault}_linux_${arch}.zip`, sums: `${vault}_SHA256SUMS`, member: "vault" },
    node: {
      url: `${nodeFolder}/${node}.tar.gz`,
      sums: `${nodeFolder}/SHASUMS256.txt`,
      member: `${node}/bin/node`,
    },
  };
}

/** Puts one program into `folder`. It appears there only whole and with the published checksum. */
export async function installRelease(name, { url, sums, member }, folder) {
  mkdirSync(folder, { recursive: true });
  const scratch = mkdtempSync(join(folder, ".download-"));
  try {
    const download = join(scratch, basename(url));
    const expected = publishedSum(await (await get(sums)).text(), basename(url));
    if (!expected) throw new Error(`${sums} has no checksum for ${basename(url)}`);

    await pipeline((await get(url)).body, createWriteStream(download));
    const actual = await sha256Of(download);
    if (actual !== expected)
      throw new Error(`${url} has the SHA-256 ${actual}, but its maker gives ${expected}`);

    if (url.endsWith(".zip")) runCommand("unzip", ["-q", download, member, "-d", scratch]);
    else if (member) runCommand("tar", ["-xzf", download, "-C", scratch, "--no-same-owner", member]);

    const program = member ? join(scratch, member) : download;
    chmodSync(program, 0o755);
    renameSync(program, join(folder, name));
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}

/** A file of sums holds lines of `SUM NAME`, or one bare sum. */
function publishedSum(text, file) {
  const lines = text.split("\n").map((line) => line.trim().split(/\s+\*?/));
  return lines.find(([sum, name = file]) => sum && name === file)?.[0];
}

async function sha256Of(file) {
  const hash = createHash("sha256");
  await pipeline(createReadStream(file), hash);
  return hash.digest("hex");
}

async function get(url) {
  const response = await fetch(url).catch((error) => {
    throw new Error(`could not fetch ${url}: ${error.cause?.message ?? error.message}`);
  });
  if (!response.ok) throw new Error(`could not fetch ${url}: status ${response.status}`);
  return response;
}
