import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { basename, dirname, join } from "node:path";
import { crc32 } from "node:zlib";
import { afterAll, beforeAll, expect, it } from "vitest";
import { installRelease, releasesFor } from "./releases.js";

const folder = mkdtempSync(join(tmpdir(), "releases-"));
const published = new Map();
const server = createServer(({ url }, response) => {
  response.writeHead(published.has(url) ? 200 : 404).end(published.get(url));
});

beforeAll(() => once(server.listen(0, "127.0.0.1"), "listening"));
afterAll(() => {
  server.close();
  rmSync(folder, { recursive: true });
});

/** Publishes a script that prints `name`, packed as the real release is, and gives its local addresses. */
function publish(name, { url, sums, member }) {
  const script = Buffer.from(`#!/bin/sh\necho ${name}\n`);
  const download = !member ? script : url.endsWith(".zip") ? zipOf(member, script) : tarOf(member, script);
  const sum = execFileSync("sha256sum", { input: download }).toString().slice(0, 64);
  const list = member ? `${"0".repeat(64)}  another.tar.gz\n${sum}  ${basename(url)}\n` : sum;

  const serve = (address, content) => {
    const { pathname } = new URL(address);
    published.set(pathname, content);
    return `http://127.0.0.1:${server.address().port}${pathname}`;
  };
  return { url: serve(url, download), sums: serve(sums, list), member };
}

function tarOf(member, content) {
  const source = mkdtempSync(join(folder, "tar-"));
  mkdirSync(dirname(join(source, member)), { recursive: true });
  writeFileSync(join(source, member), content);
  return execFileSync("tar", ["-cz", "-C", source, member]);
}

/** A ZIP file of one stored member: its header and data, the directory, and the directory's end. */
function zipOf(member, content) {
  const words = (...values) => Buffer.from(Uint32Array.from(values).buffer);
  const name = Buffer.from(member);
  const facts = Buffer.concat([
    Buffer.of(10, 0),
    words(0, 0, crc32(content), content.length, content.length, name.length),
  ]);
  const entry = Buffer.concat([words(0x04034b50), facts, name, content]);
  const directory = Buffer.concat([words(0x02014b50), Buffer.alloc(2), facts, Buffer.alloc(14), name]);
  const end = Buffer.concat([words(0x06054b50, 0, 0x10001, directory.length, entry.length), Buffer.alloc(2)]);
  return Buffer.concat([entry, directory, end]);
}

it.each(Object.entries(releasesFor("x64")))(
  "installs %s from its maker's kind of download",
  async (name, release) => {
    const target = join(folder, name);
    await installRelease(name, publish(name, release), target);

    expect(readdirSync(target)).toEqual([name]);
    expect(execFileSync(join(target, name)).toString()).toBe(`${name}\n`);
  },
);

it("installs nothing from a download that differs from its checksum, or that has none", async () => {
  const target = join(folder, "refused");
  const release = publish("etcd", releasesFor("arm64").etcd);
  published.set(new URL(release.url).pathname, "damaged");

  await expect(installRelease("etcd", release, target)).rejects.toThrow("but its maker gives");
  await expect(installRelease("etcd", { ...release, url: `${release.url}.x` }, target)).rejects.toThrow(
    "no checksum",
  );
  await expect(installRelease("etcd", { ...release, sums: `${release.sums}.x` }, target)).rejects.toThrow(
    "status 404",
  );
  expect(readdirSync(target)).toEqual([]);
});
