import { Readable } from "node:stream";
import fc from "fast-check";
import { expect, it } from "vitest";
import { readLines, readList } from "./json-stream.js";

const awkwardText = fc.string({ unit: fc.constantFrom(...'{}[]"\\\n,é😀a') });
const objects = fc.array(fc.dictionary(awkwardText, fc.oneof(awkwardText, fc.jsonValue({ maxDepth: 3 }))));
const chunkSize = fc.integer({ min: 1, max: 64 });

function inChunks(text, size) {
  const bytes = Buffer.from(text);
  const count = Math.ceil(bytes.length / size);
  return Readable.from(Array.from({ length: count }, (_, at) => bytes.subarray(at * size, (at + 1) * size)));
}

it("reads a list's items and metadata however its bytes are cut", async () => {
  const property = fc.asyncProperty(objects, awkwardText, chunkSize, async (items, token, size) => {
    const text = JSON.stringify({ kind: token, items, metadata: { continue: token, more: [{}] } });
    const seen = [];
    const rest = await readList(inChunks(text, size), (item) => seen.push(item));
    expect(JSON.stringify(seen)).toBe(JSON.stringify(items));
    expect(rest.metadata).toEqual({ continue: token, more: [{}] });
  });
  await fc.assert(property, { seed: 1, numRuns: 60 });
});

it("reads a watch's lines however its bytes are cut", async () => {
  const property = fc.asyncProperty(objects, chunkSize, async (lines, size) => {
    const seen = [];
    const text = lines.map((line) => `${JSON.stringify(line)}\n`).join("");
    await readLines(inChunks(text, size), (line) => seen.push(line));
    expect(JSON.stringify(seen)).toBe(JSON.stringify(lines));
  });
  await fc.assert(property, { seed: 1, numRuns: 60 });
});

it("refuses a list that breaks off, without quoting it", async () => {
  const reading = readList(inChunks('{"items":[{"data":{"key":"private', 7), () => {});
  await expect(reading).rejects.toThrow(/^the answer is not JSON[^"]*$/);
});
