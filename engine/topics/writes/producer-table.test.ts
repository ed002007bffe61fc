import { expect, test } from "vitest";
import { batchOf } from "../../testing/messages";
import { ProducerTable } from "./producer-table";

const numbered = (baseSequence) => batchOf(["x"], { producerId: 7, producerEpoch: 0, baseSequence });

test("after batches were lost, a later one does not overtake those that went astray", () => {
  const table = new ProducerTable({ offset: 0, producers: [] });
  table.add(numbered(0), 0, 0);
  for (const astray of [10, 100]) {
    table.noteGap();
    expect(table.mayHaveOvertaken(numbered(astray + 5))).toBe(true);
    expect(table.mayHaveOvertaken(numbered(astray + 6))).toBe(true);
    expect([table.check(numbered(astray)), table.mayHaveOvertaken(numbered(astray))]).toEqual([
      undefined,
      false,
    ]);
    table.add(numbered(astray), astray, 0);
    expect(table.mayHaveOvertaken(numbered(astray + 1))).toBe(false);
  }
});
