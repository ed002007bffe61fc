import { parse } from "csv-parse/sync";
import fc from "fast-check";
import { expect, test } from "vitest";
import { CsvRecords } from "./csv-records";

const text = (...units) => fc.string({ unit: fc.constantFrom(...units), maxLength: 6 });
const cell = fc.oneof(
  { arbitrary: text("a", "é", " ", "\u00a0", ";"), weight: 10 },
  { arbitrary: text("a", " ", '""', ",", "\r", "\n").map((inner) => `"${inner}"`), weight: 10 },
  { arbitrary: fc.constantFrom('"', 'a"', '"a"b', ' "a"', '"a" '), weight: 1 },
);
const file = fc
  .array(fc.tuple(cell, fc.constantFrom(",", "\t", "\n", "\r", "\r\n")), { maxLength: 6 })
  .map((parts) => parts.flat().slice(0, -1).join(""));

function outcomeOf(read) {
  try {
    return read();
  } catch (error) {
    return /never closed|Not Closed/.test(error.message) ? "open" : "misplaced";
  }
}

test("any text, cut anywhere, gives the records or the fault that csv-parse finds", () => {
  const layout = [fc.constantFrom(",", "\t"), fc.boolean()];
  fc.assert(
    fc.property(file, ...layout, fc.integer({ min: 1, max: 20 }), (csv, delimiter, ltrim, size) => {
      const options = { delimiter, ltrim, record_delimiter: ["\r\n", "\n", "\r"], relax_column_count: true };
      const ours = outcomeOf(() => {
        const found = [];
        const records = new CsvRecords(delimiter, ltrim, (cells) => found.push(cells));
        for (let at = 0; at < csv.length; at += size) records.feed(csv.slice(at, at + size));
        records.end();
        return found;
      });
      expect(ours).toEqual(outcomeOf(() => parse(csv, options)));
    }),
    { numRuns: 3000, seed: 1 },
  );
});
