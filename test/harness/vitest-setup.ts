import { afterAll, beforeEach } from "vitest";
import { cleanUp } from "./cleanup.js";
import { recentOutput } from "./process.js";

beforeEach(({ onTestFailed }) => {
  const started = Date.now();
  onTestFailed(() => console.error(recentOutput(started)));
});

afterAll(cleanUp);
