const steps: (() => unknown)[] = [];

/** Runs `step` when the test file or benchmark ends. */
export function onCleanup(step: () => unknown): void {
  steps.push(step);
}

/** Undoes all that the harness has set up, the newest first. One step that fails does not stop the others. */
export async function cleanUp(): Promise<void> {
  const failures: unknown[] = [];
  for (let step = steps.pop(); step; step = steps.pop()) {
    try {
      await step();
    } catch (error) {
      failures.push(error);
    }
  }
  if (failures.length > 0) throw new AggregateError(failures, "Cleaning up failed");
}
