import fc from "fast-check";
import { expect, it } from "vitest";
import { issueCA } from "../../test/pki/issue.js";
import { readRecord, recordData } from "./record.js";

const root = await issueCA("root");
const middle = await issueCA("middle", { by: root });

it("reads back any record that it wrote", () => {
  const time = fc.date({ min: new Date(0), max: new Date("2100-01-01"), noInvalidDate: true });
  const path = fc.constantFrom([root.certificate], [middle.certificate, root.certificate]);
  const records = fc.record(
    {
      step: fc.constantFrom("Idle", "Trust", "Reissue", "Retire", "Remove"),
      since: time,
      soakingSince: time,
      active: path,
      next: path,
      former: fc.array(path, { maxLength: 2 }),
      overdue: fc.array(fc.string()),
      hasHoldouts: fc.boolean(),
      retired: fc.subarray([root.certificate.fingerprint, middle.certificate.fingerprint]),
    },
    { requiredKeys: ["step", "since", "active", "former", "retired"] },
  );
  const property = fc.property(records, (record) => {
    expect(readRecord({ data: recordData(record) })).toEqual(record);
  });
  fc.assert(property, { seed: 1, numRuns: 30 });
});
