import { expect, onTestFinished, test, vi } from "vitest";
import { ClientMemory } from "./client-memory";

const holder = (awaitsPeer = true) => ({ awaitsPeer, drop: vi.fn() });
const dropsOf = (...holders) => holders.map(({ drop }) => drop.mock.calls.length);

test("a buffer that many send from counts once, until the last has sent it", () => {
  const memory = new ClientMemory(1000);
  const [a, b, bytes] = [holder(), holder(), Buffer.allocUnsafeSlow(300)];
  memory.pin(a, [bytes.subarray(0, 10), bytes.subarray(10)]);
  memory.pin(b, [bytes]);
  memory.unpin(a);
  expect(memory.usedBytes).toBe(300);
  memory.forget(b);
  expect(memory.usedBytes).toBe(0);
});

test("at the limit, the one that has held much for long goes, and not the one that came last", () => {
  const memory = new ClientMemory(1000);
  const [hoarder, small] = [holder(), holder()];
  memory.hold(hoarder, 950, true);
  memory.hold(small, 100, true);
  expect([dropsOf(hoarder, small), memory.usedBytes]).toEqual([[1, 0], 100]);
});

test("at the limit, a stalled peer goes before one that the node has kept waiting", () => {
  vi.useFakeTimers();
  onTestFinished(() => vi.useRealTimers());
  const memory = new ClientMemory(1000);
  const [waiting, stalled, last] = [holder(false), holder(), holder()];
  memory.hold(waiting, 600, true);
  memory.hold(stalled, 350, true);
  vi.advanceTimersByTime(1000);
  memory.hold(last, 100, true);
  expect(dropsOf(waiting, stalled, last)).toEqual([0, 1, 0]);
});

test("a stalled peer is dropped only while memory is short, and one that waits for the node is not", () => {
  const memory = new ClientMemory(1000);
  const [stalled, waiting] = [holder(), holder(false)];
  const later = performance.now() + 60_000;
  memory.hold(stalled, 400, true);
  memory.dropStalled(later);
  memory.hold(waiting, 400, true);
  memory.dropStalled(later - 60_000);
  expect(dropsOf(stalled, waiting)).toEqual([0, 0]);
  memory.dropStalled(later);
  expect(dropsOf(stalled, waiting)).toEqual([1, 0]);
});
