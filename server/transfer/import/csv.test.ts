import { expect, test } from "vitest";
import { newReading, readRows } from "../testing/files";

const PLAIN = 'key,value\na,"é, 1"\nb,2\n';
const utf16 = () => Buffer.from(`\u{feff}${PLAIN}`, "utf16le");

test.each([
  ["CRLF", PLAIN.replaceAll("\n", "\r\n")],
  ["CR", PLAIN.replaceAll("\n", "\r")],
  ["mixed line ends and no last one", 'key,value\r\na,"é, 1"\nb,2'],
  ["a byte-order mark", `\u{feff}${PLAIN}`],
  ["UTF-16LE", utf16()],
  ["UTF-16BE", utf16().swap16()],
  ["semicolons", "key;value\na;é, 1\nb;2\n"],
  ["tabs", "key\tvalue\na\té, 1\nb\t2\n"],
  ["a sep line", "sep=|\nkey|value\na|é, 1\nb|2\n"],
  ["another order, case and spacing of names", 'VALUE ," Key"\n"é, 1",a\n2,b\n'],
  ["a space after each separator", 'key, value\na, "é, 1"\nb, 2\n'],
  ["title rows", `Orders of "March\n,\n${PLAIN}`],
  ["empty rows", 'key,value\n\na,"é, 1"\n  \nb,2\n,\n,\n'],
  ["an empty last column", 'key,value,\na,"é, 1",\nb,2\n'],
])("reads a file with %s", async (_name, file) => {
  expect(await readRows("csv", file)).toMatchObject([
    { key: "a", value: "é, 1", headers: [] },
    { key: "b", value: "2", headers: [] },
  ]);
});

test("an empty cell is no key, but never a tombstone", async () => {
  expect(await readRows("csv", "key,value,tombstone\n,x,\na,,\na,,TRUE\n',x,FALSE")).toMatchObject([
    { key: null, value: "x" },
    { key: "a", value: "" },
    { key: "a", value: null },
    { key: "", value: "x" },
  ]);
});

test("typed text keeps its apostrophes, signs and blanks", async () => {
  const values = ["'tis", "-5", "=A1", " x "];
  expect((await readRows("csv", `value\n${values.join("\n")}`)).map((row) => row.value)).toEqual(values);
});

test("tag, id and unknown columns become headers, and what was assumed is noted", async () => {
  const reading = newReading();
  const [row] = await readRows("csv", "Orders\nvalue,Tag,id,Note ,blank\nx,t,7,rush,", reading);
  expect(row.headers).toEqual([
    { key: "tag", value: "t" },
    { key: "id", value: "7" },
    { key: "Note", value: "rush" },
  ]);
  expect(reading).toMatchObject({ titleLines: 1, extraFields: new Set(['"Note"']) });
});

test.each(
  [
    ["a,b\n1,2", 'line 1: expected a header row with a column named "value"'],
    ["value,Value\n1,2", 'line 1: two columns are named "value"'],
    ["key,value\na,1\nb", "line 3: it has 1 of the header's 2 cells"],
    ["key,value\na,1,5", 'line 2: cell 3, "5", is in no named column'],
    ['key,value\na,"open\nb,2\n', "line 2: a quote is never closed"],
    ['key,value\na,1\nb,"open\nc,"shut"\n', "line 3: a quote is out of place"],
    ['Title\r\n\r\npartition,value\r\n0,"a\r\nb\rc"\r\n\r\nn/a,x', 'line 8: the partition "n/a"'],
    ["value,encoding\nx,hex", 'line 2: the encoding "hex"'],
    ["value,headers\nx,a=b", 'line 2: headers is "a=b"'],
    ["value,tombstone\nx,true", "line 2: it is marked as a tombstone and has a value"],
    [
      Buffer.from(`value\n${"ok\n".repeat(40_000)}caf\xe9\n`, "latin1"),
      "line 40002: the text is not valid UTF-8",
    ],
    [Buffer.from("value\né").subarray(0, -1), "line 2: the text is not valid UTF-8"],
    [`value\n${",".repeat(2 << 20)}`, "line 2: it has over 16384 cells"],
    [`value\n"${"\n".repeat(2 << 20)}`, "line 2: the row is over"],
  ].map(([file, message]) => ({ file, message })),
)("reports $message", async ({ file, message }) => {
  await expect(readRows("csv", file)).rejects.toThrow(message);
});
