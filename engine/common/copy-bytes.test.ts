import { expect, test } from "vitest";
import { startsWithRange } from "./copy-bytes";

test("a range is told from known bytes by any one byte, at any length", () => {
  const source = Buffer.from(Array.from({ length: 40 }, (_, at) => at));
  for (let length = 0; length <= 13; length++) {
    for (let changed = 0; changed <= length; changed++) {
      const known = Uint8Array.from(source.subarray(3, 20));
      known[changed] = 0xff;
      expect(startsWithRange(new DataView(known.buffer), source, 3, length)).toBe(changed === length);
    }
  }
});
