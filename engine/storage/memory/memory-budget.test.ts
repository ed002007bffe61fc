import { expect, onTestFinished, test, vi } from "vitest";
import { append, fill, offsetsIn, range, readLog, storageFixture } from "../testing/storage-fixture";

test("past the budget the oldest history goes first, whichever log holds it", async () => {
  const fixture = await storageFixture({ memoryBudgetBytes: 100_000 });
  const [old, busy] = [fixture.log("memory", 100), fixture.log("memory", 101)];
  fill(old, 10);
  fill(busy, 5_000);
  expect(fixture.storage.engines.memory.usedBytes).toBeLessThanOrEqual(100_000);
  expect([old.startOffset, old.endOffset, old.sizeBytes]).toEqual([20, 20, 0]);
  expect(busy.sizeBytes).toBeGreaterThan(50_000);
  expect(await offsetsIn(busy)).toEqual(range(busy.startOffset, 10_000));
});

test("a batch larger than the budget is readable until the next append", async () => {
  const log = (await storageFixture({ memoryBudgetBytes: 10_000 })).log("memory");
  append(log, "x".repeat(50_000));
  expect(await offsetsIn(log)).toEqual([0]);
  append(log, "y");
  expect(await offsetsIn(log)).toEqual([1]);
});

test("bytes that a reader holds do not change under it", async () => {
  const log = (await storageFixture()).log("memory");
  fill(log, 50);
  const held = await log.read(96, 1_000);
  const copy = Buffer.from(held);
  await log.truncate(96);
  append(log, "other", "values");
  expect(held).toEqual(copy);
});

test("small logs take over each other's evicted memory, but never what a reader holds", async () => {
  const fixture = await storageFixture({ memoryBudgetBytes: 100_000 });
  const logs = range(100, 140).map((id) => fixture.log("memory", id));
  const held = [];
  for (let round = 0; round < 200; round++) {
    for (const log of logs) fill(log, 1);
    const view = await logs[0].read(logs[0].startOffset, 1_000);
    held.push([view, Buffer.from(view)]);
  }
  expect(held.filter(([view, copy]) => !view.equals(copy))).toEqual([]);
  for (const log of logs) {
    expect(log.startOffset).toBeGreaterThan(0);
    expect(await readLog(log)).toEqual(
      range(log.startOffset, 400).map((offset) => ({ offset, value: `v${offset}` })),
    );
  }
});

test("chunks that outlive their neighbours keep their batches, and keep no slabs alive", async () => {
  const fixture = await storageFixture();
  const busy = fixture.log("memory", 99);
  const quiet = range(100, 300).map((id) => fixture.log("memory", id));
  for (const log of quiet) {
    fill(log, 3);
    append(busy, "x".repeat(100_000));
    await busy.dropHead(busy.endOffset);
  }
  expect(fixture.storage.engines.memory.memory.holeBytes).toBeLessThan(6 * 2 ** 20);
  for (const log of quiet) {
    fill(log, 1);
    expect(await readLog(log)).toEqual(range(0, 8).map((offset) => ({ offset, value: `v${offset}` })));
  }
});

test("a large log takes over its evicted slabs unseen by readers, and lets go of them when it is removed", async () => {
  const fixture = await storageFixture({ memoryBudgetBytes: 32 * 2 ** 20 });
  const { stock } = fixture.storage.engines.memory.memory;
  const log = fixture.log("memory");
  vi.useFakeTimers({ toFake: ["setTimeout"] });
  onTestFinished(() => void vi.useRealTimers());
  const appendMany = (count, letter) => {
    for (let step = 0; step < count; step++) append(log, letter.repeat(200_000));
  };
  appendMany(20, "a");
  const held = await log.read(19, 1);
  const copy = Buffer.from(held);
  appendMany(250, "b");
  expect(log.startOffset).toBeGreaterThan(50);
  expect(held.equals(copy)).toBe(true);
  expect(stock.slabCount).toBeLessThan(40);
  await log.remove();
  vi.advanceTimersByTime(5_000);
  // One may be with the thread pool.
  expect(stock.slabCount).toBeLessThan(20);
});
