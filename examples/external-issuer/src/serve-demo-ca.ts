import { demoCa } from "./demo-ca.js";

const port = Number(process.argv[2] ?? 8700);
const server = demoCa("demo").listen(port, "127.0.0.1", () => console.log(`The CA listens on port ${port}.`));
for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => server.close());
