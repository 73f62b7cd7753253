import { BaseSequencer, type TestSpecification } from "vitest/node";

/** These take minutes, though most are small files that only gather their parts. */
const LONG = /\/(cluster|restarts|proof)\.test\.ts$/;

/** Starts the long files first. On a fresh clone vitest goes by size, and would leave one of them to run alone at the end. */
export class LongFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    const rank = ({ moduleId }: TestSpecification) => (LONG.test(moduleId) ? 0 : 1);
    return (await super.sort(files)).sort((a, b) => rank(a) - rank(b));
  }
}
