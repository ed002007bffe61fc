import { execFileSync } from "node:child_process";
import fc from "fast-check";
import { expect, test } from "vitest";
import { shellQuote } from "./commands";

test("a shell reads each quoted word back unchanged", () => {
  const unit = fc.constantFrom(..."a0 '\"\\$`()*?~#&;|<>{}[]!=%/\né");
  const words = fc.sample(fc.string({ unit }), { seed: 1, numRuns: 500 });
  const printed = execFileSync("sh", ["-c", `printf '%s\\0' ${words.map(shellQuote).join(" ")}`]);
  expect(printed.toString().split("\0").slice(0, -1)).toEqual(words);
});

test("a plain word stays bare", () => {
  expect(shellQuote("127.0.0.1:9092")).toBe("127.0.0.1:9092");
});
