import { expect, test } from "vitest";
import { uniqueName } from "./payload";

test("no name comes twice, however many a cell takes", () => {
  expect(new Set(Array.from({ length: 50_000 }, uniqueName)).size).toBe(50_000);
});
