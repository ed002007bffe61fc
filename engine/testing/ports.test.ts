import { expect, onTestFinished, test, vi } from "vitest";
import { freePort } from "./ports";

test("a port is not given out again, though nothing listens on it", async () => {
  const random = vi.spyOn(Math, "random").mockReturnValueOnce(0.5);
  onTestFinished(() => random.mockRestore());
  const first = await freePort();
  random.mockReturnValueOnce(0.5);
  expect(await freePort()).not.toBe(first);
});
