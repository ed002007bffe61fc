import { isUtf8 } from "node:buffer";
import fc from "fast-check";
import { expect, test } from "vitest";

import { draftOf, inField, messageOf, renotated, retyped } from "./draft";

const bytes = fc.oneof(
  fc.uint8Array().map((each) => Buffer.from(each)),
  fc.string({ unit: "binary" }).map((text) => Buffer.from(`\ufeff${text}\r\n`)),
);

test("a message that is not edited goes out byte for byte, in whichever notation it was looked at", () => {
  fc.assert(
    fc.property(bytes, bytes, fc.constantFrom("hex", "base64"), (key, value, notation) => {
      const encoding = isUtf8(key) && isUtf8(value) ? "utf8" : "base64";
      const draft = draftOf({
        key: key.toString(encoding),
        value: value.toString(encoding),
        encoding,
        headers: [],
      });
      for (const sent of [draft, { ...draft, value: renotated(draft.value, notation) }].map(messageOf))
        expect([sent.key, sent.value].map((text) => Buffer.from(text, sent.encoding))).toEqual([key, value]);
    }),
    { seed: 1 },
  );
});

test("text that is not in its notation is refused", () => {
  expect(() => renotated({ text: "0a f", notation: "hex" }, "base64")).toThrow("two digits");
  expect(() => renotated({ text: "%%", notation: "base64" }, "hex")).toThrow("not base64");
  expect(() => renotated({ text: "ff", notation: "hex" }, "utf8")).toThrow("not UTF-8");
});

test("an edit leaves the line endings alone, though the field shows each as a line feed", () => {
  const edit = (text, from, to) => retyped({ text, notation: "utf8" }, inField(text).replace(from, to)).text;
  expect(edit("MSH|1\rPID|bad\r", "bad", "good")).toBe("MSH|1\rPID|good\r");
  expect(edit("a\r\nb\nc\rd\n", "c", "x\ny")).toBe("a\r\nb\nx\r\ny\rd\n");
  expect(edit("a\r\nb\nc\rd", "b\n", "")).toBe("a\r\nc\rd");
});
