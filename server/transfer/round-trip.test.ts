import { parse } from "csv-parse/sync";
import fc from "fast-check";
import { expect, test } from "vitest";
import { encodeCsv } from "./export/csv";
import { encodeJsonLines } from "./export/jsonl";
import { encodeFile, readRows } from "./testing/files";
import { anyMessage, withOffsets } from "./testing/messages";

const files = fc.array(anyMessage, { maxLength: 30, size: "max" });
const formats = [
  ["jsonl", encodeJsonLines],
  ["csv", encodeCsv],
];

async function roundTrip(format, encode, messages) {
  const rows = await readRows(format, await encodeFile(encode, withOffsets(messages)));
  return rows.map(({ line, ...message }) => message);
}

test.each(formats)("any messages come back exactly from %s", async (format, encode) => {
  await fc.assert(
    fc.asyncProperty(files, async (messages) => {
      expect(await roundTrip(format, encode, messages)).toEqual(messages);
    }),
    { seed: 1, numRuns: 200 },
  );
});

test.each(formats)("%s rows and characters survive the cuts between reads", async (format, encode) => {
  const messages = fc.sample(anyMessage, { seed: 2, numRuns: 5000 });
  messages.push({ ...messages[0], encoding: "utf8", timestamp: -1, value: '😀"\r\n'.repeat(50_000) });
  expect(await roundTrip(format, encode, messages)).toEqual(messages);
});

test("no CSV cell starts as a formula does", async () => {
  const messages = fc.sample(anyMessage, { seed: 3, numRuns: 3000 });
  messages.push({ ...messages[0], timestamp: -1, key: " =1", value: '=HYPERLINK("x")' });
  const cells = parse(await encodeFile(encodeCsv, withOffsets(messages))).flat();
  expect(cells.filter((cell) => /^[\t\r\n]|^[\s\0]*[=+\-@＝]/.test(cell))).toEqual([]);
  expect(cells).toContain(`'=HYPERLINK("x")`);
});
