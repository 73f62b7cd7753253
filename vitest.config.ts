import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";
import { LongFirst } from "./test/harness/sequencer.js";

export default defineConfig({
  test: {
    // Integration tests mostly wait for servers, so there is one more worker than cores.
    maxWorkers: Math.min(availableParallelism() + 1, 6),
    sequence: { sequencer: LongFirst },
    testTimeout: 120_000,
    hookTimeout: 240_000,
    projects: [
      {
        extends: true,
        test: {
          name: "unit",
          include: ["src/**/*.test.ts", "scripts/**/*.test.ts"],
          // Loading the modules anew for each file would take longer than the tests themselves.
          isolate: false,
          restoreMocks: true,
          unstubEnvs: true,
        },
      },
      {
        extends: true,
        test: {
          name: "integration",
          include: ["test/**/*.test.ts"],
          setupFiles: ["test/harness/vitest-setup.ts"],
        },
      },
    ],
  },
});
