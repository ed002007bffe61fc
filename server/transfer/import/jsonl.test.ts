import fc from "fast-check";
import { expect, test } from "vitest";
import { readRows } from "../testing/files";
import { membersOf } from "./json-members";

test("what is not a string keeps its exact text", async () => {
  const value = '{ "2": 1.10, "1": [12345678901234567890123, 1e999], "s": "}\\"\\u00e9" }';
  expect(await readRows("jsonl", `{"key": 9007199254740993, "value": ${value}, "id": 1.0}`)).toMatchObject([
    { key: "9007199254740993", value, headers: [{ key: "id", value: "1.0" }] },
  ]);
});

test("the members of any object parse to what the object holds", () => {
  fc.assert(
    fc.property(fc.dictionary(fc.string(), fc.jsonValue()), fc.nat(2), (object, indent) => {
      const json = JSON.stringify(object, null, indent);
      const members = membersOf(json).map(([name, source]) => [name, JSON.parse(source)]);
      expect(members).toEqual(Object.entries(JSON.parse(json)));
    }),
    { seed: 6, numRuns: 300 },
  );
});

test("takes a byte-order mark, CRLF, blank lines, dates, and headers as an object", async () => {
  const file =
    '\u{feff}{"Value":"a","timestamp":"1970-01-01T00:00:01Z"}\r\n \r\n{"value":null,"headers":{"n":1},"x":[1]}';
  expect(await readRows("jsonl", file)).toMatchObject([
    { line: 1, key: null, value: "a", timestamp: 1000 },
    {
      line: 3,
      value: null,
      headers: [
        { key: "n", value: "1" },
        { key: "x", value: "[1]" },
      ],
    },
  ]);
});

test("deep nesting is only text", async () => {
  const value = `${"[".repeat(200_000)}${"]".repeat(200_000)}`;
  expect((await readRows("jsonl", `{"value":${value}}`))[0].value).toBe(value);
});

test.each(
  [
    ['{"value":"cut', "it is not JSON"],
    ['[{"value":1}]', "one JSON object"],
    ['{"key":"a"}', 'it has no "value"'],
    ['{"value":1,"value":2}', '"value" twice'],
    ['{"value":1,"id":"a","headers":{"id":"b"}}', "its id differs"],
    [`{"value":${"[".repeat(1_000_001)}`, "over 1000000 items"],
    [`{"value":"${"[".repeat(1_000_001)}`, "it is not JSON"],
    ['{"value":1,"partition":-1}', 'the partition "-1"'],
    ['{"value":1,"timestamp":1.5}', "whole number of milliseconds"],
    ['{"value":1,"headers":[{"key":"a","value":"b","more":1}]}', "headers is"],
    [`{"value":"${"x".repeat(2 << 20)}"}`, "the row is over"],
  ].map(([row, cause]) => ({ row, cause })),
)("reports by line: $cause", async ({ row, cause }) => {
  await expect(readRows("jsonl", `{"value":"fine"}\n\n${row}\n`)).rejects.toThrow(
    new RegExp(`line 3: .*${cause}`),
  );
});
