import { describe, expect, test } from "vitest";
import { realDisk } from "../../engine/storage/files/disk";
import { restart } from "../../engine/testing/broker";
import { send, valuesOf } from "../../engine/testing/messages";
import { MINUTE_MS } from "../../engine/topics/testing/origins";
import { ALL, numbered, open, sendEach } from "./testing/open";

describe("an outage", () => {
  async function expiredInOutage() {
    const space = { freeBytes: 50e9, totalBytes: 100e9 };
    const disk = { ...realDisk, space: async () => space };
    const opened = await open({ retentionMs: 20 * MINUTE_MS }, { disk, storage: "kv" });
    const { lake, clock, broker, partition } = opened;
    lake.fail();
    await send(partition, "a", "b");
    clock.time += 30 * MINUTE_MS;
    await send(partition, "c");
    await broker.lake.runDue();
    await broker.runUpkeep();
    expect(broker.lake.status()).toMatchObject([{ failure: { message: "The bucket is down" } }]);
    expect(partition.startOffset).toBe(0);
    return { ...opened, space };
  }

  test("keeps retention waiting, and is caught up with", async () => {
    const { lake, broker, partition } = await expiredInOutage();
    lake.heal();
    await broker.lake.runDue(ALL);
    expect(await lake.values()).toEqual(["a", "b", "c"]);
    expect(broker.lake.status()).toMatchObject([{ failure: undefined, missed: undefined }]);
    await expect.poll(() => partition.startOffset).toBe(2);
  });

  test("does not fill the disk, and what that cost is remembered", async () => {
    const { lake, options, broker, partition, space } = await expiredInOutage();
    space.freeBytes = 1e9;
    await expect.poll(() => partition.startOffset).toBe(2);
    lake.heal();
    await broker.lake.runDue(ALL);
    expect(await lake.values()).toEqual(["c"]);
    const again = await restart(broker, options);
    await again.lake.runDue();
    expect(again.lake.status()).toMatchObject([{ missed: { offsets: 2 } }]);
  });

  test("counts what compaction removes meanwhile, and not what it had removed before the lake began", async () => {
    const space = { freeBytes: 50e9, totalBytes: 100e9 };
    const settings = { cleanupPolicy: "compact", segmentBytes: 1024, lake: false };
    const opened = await open(settings, { disk: { ...realDisk, space: async () => space } });
    const { lake, clock, options, broker, partition } = opened;
    const overwrite = (count, from) =>
      sendEach(
        partition,
        numbered(count, from).map((value) => ({ key: "k", value })),
      );
    const compacted = async () => {
      clock.time += 10 * MINUTE_MS;
      await broker.runUpkeep();
      return valuesOf(partition);
    };
    await overwrite(12, 0);
    expect(await compacted()).toHaveLength(1);
    await broker.topics.change(partition.topic, { settings: { lake: true } });
    await broker.lake.runDue(ALL);
    expect(broker.lake.status()).toMatchObject([{ missed: undefined }]);

    lake.fail();
    await overwrite(8, 12);
    space.freeBytes = 1e9;
    await expect.poll(compacted).toHaveLength(1);
    const again = await restart(broker, options);
    lake.heal();
    await again.lake.runDue(ALL);
    expect(await lake.values()).toEqual([...numbered(1, 11), ...numbered(1, 19)]);
    expect(again.lake.status()).toMatchObject([{ missed: { offsets: 7 } }]);
  });

  test("that a start falls into shows as lag", async () => {
    const { options, clock, broker } = await expiredInOutage();
    const again = await restart(broker, options);
    await again.lake.runDue();
    clock.time += MINUTE_MS;
    expect(again.lake.status()[0].lagMs).toBeGreaterThanOrEqual(MINUTE_MS);
  });

  test("a node that has lost its --mirror says so", async () => {
    const { broker, partition } = await open();
    await send(partition, "a");
    const plain = await restart(broker);
    await plain.lake.runDue();
    expect(plain.lake.status()[0].failure.message).toMatch(/without --mirror/);
  });
});
