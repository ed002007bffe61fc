import fc from "fast-check";
import { expect, test } from "vitest";
import { layOutJson } from "./json";

const layOut = (text) =>
  layOutJson(text)
    ?.map((token) => token.text)
    .join("");

test("numbers and escapes keep their own spelling", () => {
  expect(layOut('{"id":9007199254740993,"n":[1.10,1e999,-0],"s":"\\u00e9\\"{,"}')).toBe(
    '{\n  "id": 9007199254740993,\n  "n": [\n    1.10,\n    1e999,\n    -0\n  ],\n  "s": "\\u00e9\\"{,"\n}',
  );
});

test("any document is laid out as JSON.stringify would, whatever its own white space", () => {
  fc.assert(
    fc.property(
      fc.array(fc.jsonValue({ stringUnit: "binary" })),
      fc.constantFrom("", "\t"),
      (value, indent) => {
        expect(layOut(JSON.stringify(value, null, indent))).toBe(JSON.stringify(value, null, 2));
      },
    ),
    { seed: 1 },
  );
});

test("the start of a document is laid out, and very deep JSON is left alone", () => {
  expect(layOut('{"a":"cut, {here')).toBe('{\n  "a": "cut, {here');
  expect(layOutJson("[".repeat(1000) + "]".repeat(1000))).toBeUndefined();
});
