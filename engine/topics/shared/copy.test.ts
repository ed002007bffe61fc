import { expect, test } from "vitest";
import { silentLogger } from "../../common/logger";
import { Copy } from "./copy";

test("a reload shows a small difference in one turn, however large the table", async () => {
  const kept = Array.from({ length: 50_000 }, (_, at) => [`kept ${at}`, "1"]);
  const shown = new Set();
  const copy = new Copy(
    { name: "t", apply: (key, value) => (value ? shown.add(key) : shown.delete(key)) },
    silentLogger,
  );
  await copy.replace(new Map([["old", "1"], ...kept]), 1);
  const replacing = copy.replace(new Map([...kept, ["new", "1"]]), 2);
  while (copy.offset < 2) {
    expect(shown.has("old")).toBe(!shown.has("new"));
    await new Promise(setImmediate);
  }
  await replacing;
  expect([shown.has("old"), shown.has("new")]).toEqual([false, true]);
});
