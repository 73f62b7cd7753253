// npm run test:image [-- --stand-in]: builds the Dockerfile with buildah, and uses the image as its own user.
// It needs root, and no container engine. `--stand-in` makes the base image here, for a machine without a registry.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { parseArgs } from "node:util";
import { main, root, runCommand } from "./setup/command.js";
import { installFromDebian, provideTools } from "./setup/tools.js";

/** Runs inside the image: the main job, and then HTTPS through the image's own HAProxy. */
const USE = `
  set -e; cd /tmp; certloom="node /opt/certloom/dist/certloom.js"
  echo "user $(id -u), Node $(node --version), $(haproxy -v | head -1)"
  $certloom local /examples/quickstart --once --state issued
  node -e 'require("http").createServer((_, r) => r.end("hello")).listen(3000, "127.0.0.1")' &
  backend=$!
  $certloom local /examples/serve --serve --state served --log-level error &
  trap "kill $backend $!" EXIT
  export NODE_EXTRA_CA_CERTS=served/secrets/default/web/ca.crt
  for try in $(seq 60); do
    node -e 'fetch("https://localhost:8443").then((r) => r.text()).then((text) => console.log("answer", text))' 2>/dev/null | grep hello && break
    sleep 1
  done`;

await main(async () => {
  const { values } = parseArgs({ options: { "stand-in": { type: "boolean" } } });
  const { CERTLOOM_TEST_NODE_LTS: node } = await provideTools();
  installFromDebian(["buildah", ...(values["stand-in"] ? ["mmdebstrap"] : [])]);

  const folder = mkdtempSync(join(tmpdir(), "certloom-image-"));
  const storage = [
    "--root",
    join(folder, "store"),
    "--runroot",
    join(folder, "run"),
    "--storage-driver",
    "vfs",
  ];
  const buildah = (...args) => output("buildah", [...storage, ...args]);
  try {
    const buildFlags = values["stand-in"] ? makeBaseImage(buildah, folder, node) : [];
    runCommand("buildah", [...storage, "bud", "--isolation=chroot", ...buildFlags, "--tag=certloom", root]);

    // buildah allows 1,024 open files, fewer than HAProxy asks for and than any container engine gives.
    const container = buildah("from", "--pull-never", "--ulimit=nofile=8192:8192", "certloom");
    const examples = ["--volume", `${join(root, "examples")}:/examples:ro`];
    const isolated = [
      "--net",
      "--pid",
      "--fork",
      "--kill-child",
      "--mount-proc",
      "sh",
      "-c",
      'ip link set lo up && "$@"',
      "sh",
    ];
    const use = ["buildah", ...storage, "run", "--isolation=chroot", ...examples, container, "sh", "-c", USE];
    const printed = output("unshare", [...isolated, ...use]);

    console.log(printed);
    assert.match(printed, /^user 1000, Node v24\..*HAProxy version 3\./m);
    assert.match(printed, /^default +web +True/m);
    assert.match(printed, /^answer hello$/m);
    console.log("The image works.");
    return 0;
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
});

function output(program, args) {
  return execFileSync(program, args, { encoding: "utf8", stdio: ["ignore", "pipe", "inherit"] }).trim();
}

/** Debian with Node's LTS, under the name that the Dockerfile asks for. Returns the flags for a build on it. */
function makeBaseImage(buildah, folder, node) {
  const [, name, suite] = /^FROM (node:\d+-(\w+)-slim)/.exec(readFileSync(join(root, "Dockerfile"), "utf8"));
  const base = join(folder, "base");
  runCommand("mmdebstrap", ["--quiet", "--variant=minbase", suite, base]);
  cpSync(dirname(dirname(node)), join(base, "usr/local"), { recursive: true, verbatimSymlinks: true });

  const container = buildah("from", "scratch");
  buildah("add", "--quiet", container, base, "/");
  // npm inside does not have this machine's settings, so it takes its packages from this machine's cache.
  // conda built this Node to look for the settings of OpenSSL outside the image.
  buildah(
    "config",
    "--env=PATH=/usr/local/bin:/usr/sbin:/usr/bin",
    "--env=npm_config_offline=true",
    "--env=OPENSSL_CONF=/dev/null",
    container,
  );
  buildah("commit", "--quiet", "--rm", container, `docker.io/library/${name}`);

  const cache = join(output("npm", ["config", "get", "cache"]), "_cacache");
  mkdirSync(cache, { recursive: true });
  return ["--pull-never", "--volume", `${cache}:/root/.npm/_cacache`];
}
