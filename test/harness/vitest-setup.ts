import { afterAll, beforeEach, expect } from "vitest";
import { cleanUp } from "./cleanup.js";
import { countAssertionsWith } from "./eventually.js";
import { recentOutput } from "./process.js";

countAssertionsWith(() => expect.getState().assertionCalls);

beforeEach(({ onTestFailed }) => {
  const started = Date.now();
  onTestFailed(() => console.error(recentOutput(started)));
});

afterAll(cleanUp);
