// Loaded with `node --import`. It shifts the time of day by the milliseconds in the file that
// CLOCK_OFFSET_FILE names, which is read again on SIGUSR2. The monotonic clock stays, as in a real jump.
import { readFileSync } from "node:fs";

const RealDate = Date;
const readOffset = () => Number(readFileSync(process.env.CLOCK_OFFSET_FILE, "utf8"));
let offset = readOffset();
process.on("SIGUSR2", () => {
  offset = readOffset();
});

const now = () => RealDate.now() + offset;
globalThis.Date = new Proxy(RealDate, {
  construct: (target, args) => new target(...(args.length > 0 ? args : [now()])),
  get: (target, name) => (name === "now" ? now : target[name]),
});
