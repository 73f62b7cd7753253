// Finds or installs the real servers and clients that tests and benchmarks run against.
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { findProgram, runCommand } from "./command.js";
import { installRelease, KUBERNETES_VERSION, releasesFor } from "./releases.js";

/** Programs, and the Debian package of each. */
const debianPackages = {
  haproxy: "haproxy",
  nginx: "nginx-light",
  pebble: "pebble",
  named: "bind9",
  dig: "dnsutils",
  wrk: "wrk",
  curl: "curl",
  jq: "jq",
  openssl: "openssl",
  ip: "iproute2",
  unshare: "util-linux",
  setpriv: "util-linux",
  taskset: "util-linux",
  unzip: "unzip",
  zsh: "zsh",
  fish: "fish",
  chromium: "chromium",
  prometheus: "prometheus",
  promtool: "prometheus",
  "softhsm2-util": "softhsm2",
  "pkcs11-tool": "opensc",
  keytool: "default-jre-headless",
};

/** Programs that Debian lacks, and the conda-forge package of each. */
const condaPackages = {
  "kube-apiserver": `kubernetes-server=${KUBERNETES_VERSION}`,
  "kube-controller-manager": `kubernetes-server=${KUBERNETES_VERSION}`,
  kubectl: `kubernetes-client=${KUBERNETES_VERSION}`,
  etcd: "etcd",
  helm: "kubernetes-helm",
  vault: "vault",
  actionlint: "actionlint",
};

const cache = join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "certloom");
const otherKubernetes = process.env.CERTLOOM_TEST_KUBERNETES ? `-${KUBERNETES_VERSION}` : "";
const condaPrefix = join(cache, `conda${otherKubernetes}`);
const releaseFolder = join(cache, `releases${otherKubernetes}`);
const motoPrefix = join(cache, "moto");
const ltsPrefix = join(cache, "node-lts");

/** Installs what is missing. Resolves to the environment variables under which all of it is found. */
export async function provideTools() {
  const ours = [join(condaPrefix, "bin"), releaseFolder].join(delimiter);
  const path = [ours, process.env.PATH, "/usr/sbin", "/sbin"].join(delimiter);
  const conda = ["micromamba", "mamba", "conda"].find((name) => findProgram(name));

  installFromDebian(Object.keys(debianPackages), path);

  const missing = Object.keys(condaPackages).filter((name) => !findProgram(name, path));
  // kubectl must match the API server, so the machine's own is no use beside a server that we bring.
  if (missing.includes("kube-apiserver") && !missing.includes("kubectl")) missing.push("kubectl");
  if (conda) {
    installFromConda(conda, condaPrefix, [...new Set(missing.map((name) => condaPackages[name]))]);
  } else {
    for (const name of missing) await installFromMaker(name, releaseFolder);
  }

  // The LTS is named by a variable, so that it does not hide the Node on PATH.
  const lts = join(ltsPrefix, "bin", "node");
  if (!existsSync(lts)) {
    if (conda) installFromConda(conda, ltsPrefix, ["nodejs=24"]);
    else await installFromMaker("node", dirname(lts));
  }
  return { PATH: path, CERTLOOM_TEST_MOTO: provideMoto(conda), CERTLOOM_TEST_NODE_LTS: lts };
}

/** moto brings a Python of its own, so it is kept off PATH too. Without conda it comes from its makers' package. */
function provideMoto(conda) {
  const moto = join(motoPrefix, "bin", "moto_server");
  if (existsSync(moto)) return moto;
  if (conda) {
    installFromConda(conda, motoPrefix, ["moto", "flask", "flask-cors"]);
  } else {
    runCommand("python3", ["-m", "venv", motoPrefix]);
    runCommand(join(motoPrefix, "bin", "pip"), ["install", "--quiet", "moto[server]"]);
  }
  return moto;
}

/** Installs those of `wanted` that are not on `path`. A program that is not listed above has its package's name. */
export function installFromDebian(wanted, path) {
  const programs = wanted.filter((name) => !findProgram(name, path));
  if (programs.length === 0) return;
  if (!findProgram("apt-get")) {
    throw new Error(
      `The tests need these programs on PATH: ${programs.join(", ")}. Install them and try again.`,
    );
  }

  const packages = [...new Set(programs.map((name) => debianPackages[name] ?? name))];
  console.log(`Installing Debian packages: ${packages.join(" ")}`);
  const aptGet = (...args) => {
    const command = ["env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq", ...args];
    if (process.getuid() !== 0) command.unshift("sudo");
    runCommand(command[0], command.slice(1));
  };
  aptGet("update");
  aptGet("install", "--yes", "--no-install-recommends", ...packages);
}

function installFromConda(conda, prefix, packages) {
  if (packages.length === 0) return;
  console.log(`Installing from conda-forge into ${prefix}: ${packages.join(" ")}`);
  const verb = existsSync(join(prefix, "conda-meta")) ? "install" : "create";
  const channel = ["--override-channels", "--channel", "conda-forge"];
  runCommand(conda, [verb, "--yes", "--quiet", "--prefix", prefix, ...channel, ...packages]);
}

async function installFromMaker(name, folder) {
  const release = releasesFor()[name];
  console.log(`Fetching ${release.url}`);
  await installRelease(name, release, folder);
}
