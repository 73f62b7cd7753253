// Follows the Dockerfile without a container engine: a stage is a folder, and the LTS of Node is its base image.
import assert from "node:assert/strict";
import { cpSync, mkdirSync, readFileSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { root } from "../setup/command.js";
import { doMainJob, output } from "./main-job.js";

const readLines = (file) =>
  readFileSync(join(root, file), "utf8")
    .replaceAll("\\\n", "")
    .split("\n")
    .filter((line) => line && !line.startsWith("#"));

/** What each instruction does to the build. */
const instructions = {
  async FROM([image, , name = "final"], build) {
    const version = await output(["node", "--print", "parseInt(process.versions.node)"], root, build.node);
    assert.match(
      image,
      new RegExp(`^node:${version.trim()}-`),
      "the image must be on the LTS that is tested",
    );
    build.root = join(build.folder, name);
    build.cwd = build.root;
    mkdirSync(build.root);
  },

  WORKDIR([path], build) {
    build.cwd = join(build.root, path);
    mkdirSync(build.cwd, { recursive: true });
  },

  COPY(words, build) {
    const stage = /^--from=(.*)/.exec(words[0])?.[1];
    const target = words.at(-1);
    for (const source of words.slice(stage ? 1 : 0, -1)) {
      assert.ok(stage || readLines(".dockerignore").includes(`!${source}`), `.dockerignore hides ${source}`);
      const from = join(stage ? join(build.folder, stage) : root, source);
      const to = join(
        build.cwd,
        target,
        target.endsWith("/") && statSync(from).isFile() ? basename(from) : "",
      );
      cpSync(from, to, { recursive: true, verbatimSymlinks: true });
    }
  },

  async RUN(words, build) {
    // It would change this machine and not the stage. The tests run on the same Debian packages.
    if (words[0] === "apt-get") return;
    await output(["sh", "-c", words.join(" ")], build.cwd, build.node);
  },

  USER([user], build) {
    build.user = user;
  },

  ENTRYPOINT(words, build) {
    const inStage = (word) => (word.startsWith("/") ? join(build.root, word) : word);
    build.entrypoint = JSON.parse(words.join(" ")).map(inStage);
  },

  CMD(words, build) {
    build.command = JSON.parse(words.join(" "));
  },
};

/** Builds the stages under `folder`, and runs the last one's entry point. */
export async function followDockerfile(folder) {
  const build = { folder, node: dirname(process.env.CERTLOOM_TEST_NODE_LTS) };
  for (const line of readLines("Dockerfile")) {
    const [instruction, ...words] = line.split(/\s+/);
    assert.ok(instruction in instructions, `this script does not know ${instruction}`);
    await instructions[instruction](words, build);
  }

  assert.match(build.user ?? "", /^[1-9]\d*:[1-9]\d*$/, "USER must be numbers other than root's");
  assert.match(
    await output([...build.entrypoint, ...build.command, "--help"], folder, build.node),
    /operator/,
  );
  await doMainJob(build.entrypoint, folder, build.node);
}
