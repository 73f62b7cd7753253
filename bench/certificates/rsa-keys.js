// node rsa-keys.js COUNT: prints how many RSA-2048 keys a second this Node makes on all cores.
import { generateKeyPair } from "node:crypto";
import { availableParallelism } from "node:os";
import { promisify } from "node:util";

const count = Number(process.argv[2]);
let begun = 0;

async function lane() {
  while (begun++ < count) await promisify(generateKeyPair)("rsa", { modulusLength: 2048 });
}

const started = performance.now();
await Promise.all(Array.from({ length: availableParallelism() }, lane));
console.log(String((count * 1000) / (performance.now() - started)));
