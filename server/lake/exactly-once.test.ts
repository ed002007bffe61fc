import { cpSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { fileKeyOf, padded, progressPrefixOf } from "../../engine/mirror/lake/keys";
import { Faults } from "../../engine/mirror/testing/faults";
import { Site } from "../../engine/mirror/testing/site";
import { restart, temporaryFolder } from "../../engine/testing/broker";
import { openTestCluster } from "../../engine/testing/cluster";
import { createPartition, partitionOf, send, valuesOf } from "../../engine/testing/messages";
import { MINUTE_MS } from "../../engine/topics/testing/origins";
import { encodeLakeFile } from "./encode";
import { lakeIn, testLake } from "./testing/lake";
import { ALL, numbered, open, sendEach } from "./testing/open";

describe("exactly once", () => {
  test("whichever call a crash comes before or after", async () => {
    const opened = await open();
    const { lake, options } = opened;
    let { broker } = opened;
    const sent = [];
    let crashes = 0;
    for (let survived = false, at = 0; !survived; at++) {
      let moments = 0;
      const step = () => {
        if (moments++ >= at) throw new Error("Crashed");
      };
      lake.around = async (call) => {
        step();
        const result = await call();
        step();
        return result;
      };
      await send(partitionOf(broker, "t"), `before ${at}`);
      await broker.lake.runDue(ALL);
      survived = moments <= at;
      crashes += Number(!survived);
      // The next file would now cover other offsets than the one that was cut short.
      await send(partitionOf(broker, "t"), `after ${at}`);
      sent.push(`before ${at}`, `after ${at}`);
      if (at % 4 === 0) broker = await restart(broker, options);
      lake.heal();
      await broker.lake.runDue(ALL);
    }
    expect(crashes).toBeGreaterThan(10);
    expect(await lake.values()).toEqual(sent);
    const [progress] = readdirSync(join(lake.folder, "lake-progress"));
    expect(readdirSync(join(lake.folder, "lake-progress", progress))).toHaveLength(1);
  });

  test("files that the user took away are not written again", async () => {
    const { lake, options, broker, partition } = await open();
    await send(partition, "taken");
    await broker.lake.runDue(ALL);
    rmSync(join(lake.folder, "lake"), { recursive: true });
    const again = await restart(broker, options);
    await send(partitionOf(again, "t"), "new");
    await again.lake.runDue(ALL);
    expect(await lake.values()).toEqual(["new"]);
  });

  test("without its progress it writes all again, and no file is taken for an older one", async () => {
    const { lake, options, broker, partition } = await open();
    await send(partition, "old");
    await broker.lake.runDue(ALL);
    await send(partition, "new");
    rmSync(join(lake.folder, "lake-progress"), { recursive: true });
    await (await restart(broker, options)).lake.runDue(ALL);
    expect(await lake.values()).toEqual(["old", "old", "new"]);
  });

  test("a claim that ends inside a batch, after offsets were used again, splits it", async () => {
    const { lake, options, broker, partition } = await open();
    await send(partition, "a");
    await broker.lake.runDue(ALL);
    await send(partition, "b", "c", "d");
    const claim = { key: fileKeyOf(partition, 0, 1, 3), endOffset: 3 };
    const path = join(lake.folder, progressPrefixOf(partition), `${padded(3)}.json`);
    writeFileSync(path, JSON.stringify({ version: 1, offset: 1, claim }));
    await (await restart(broker, options)).lake.runDue(ALL);
    expect(await lake.values()).toEqual(["a", "b", "c", "d"]);
  });

  test("a topic that is made again adds to the files of its namesake", async () => {
    const { lake, broker, partition } = await open();
    await send(partition, "first life");
    await broker.lake.runDue(ALL);
    await broker.topics.delete(partition.topic);
    await send(await createPartition(broker, { name: "t", settings: { lake: true } }), "second life");
    await broker.lake.runDue(ALL);
    expect(await lake.values()).toEqual(["first life", "second life"]);
  });

  test("compaction waits for the lake, and brings nothing back", async () => {
    const { lake, clock, broker, partition } = await open({ cleanupPolicy: "compact", segmentBytes: 1024 });
    const compact = async () => {
      clock.time += 10 * MINUTE_MS;
      await broker.runUpkeep();
    };
    lake.fail();
    await sendEach(
      partition,
      numbered(12).map((value) => ({ key: "k", value })),
    );
    await compact();
    expect(await valuesOf(partition)).toHaveLength(12);
    lake.heal();
    await broker.lake.runDue(ALL);
    await compact();
    expect(await valuesOf(partition)).toHaveLength(1);
    await send(partition, { key: "k", value: "last" });
    await broker.lake.runDue(ALL);
    expect(await lake.values()).toEqual([...numbered(12), "last"]);
  });

  test("a restore that loses the tail goes on after the jump in offsets", async () => {
    const site = new Site();
    const lake = lakeIn(site.folder);
    const options = { lake: { encode: encodeLakeFile } };
    const lost = await site.serve(options);
    const partition = await createPartition(lost, { name: "t", settings: { lake: true } });
    await send(partition, "written");
    await lost.lake.runDue(ALL);
    await send(partition, "mirrored");
    await lost.mirror.catchUp();
    // The file of "mirrored" and "lost" is claimed, and never arrives.
    lost.faults.fault = ({ kind, key }) => (key.startsWith("lake-") || kind !== "put" ? undefined : "down");
    await send(partition, "lost");
    await lost.lake.runDue(ALL);
    await site.lose(lost);

    const restored = await site.serveRestored(options);
    expect(await send(partitionOf(restored, "t"), "new")).toBeGreaterThan(1e12);
    await restored.lake.runDue(ALL);
    expect(await lake.values()).toEqual(["written", "mirrored", "new"]);
    expect(restored.lake.status()).toMatchObject([{ lagMs: 0, failure: undefined, missed: undefined }]);
  });

  test("an old copy of the folder writes nothing, though it starts before the mirror can refuse it", async () => {
    const site = new Site();
    const options = { lake: { encode: encodeLakeFile } };
    const first = await site.serve(options);
    await createPartition(first, { name: "t", settings: { lake: true } });
    await first.close();
    const dataDir = temporaryFolder();
    cpSync(first.dataDir, dataDir, { recursive: true });
    const real = await site.serve({ ...options, dataDir: first.dataDir });
    await send(partitionOf(real, "t"), "real");

    const faults = new Faults();
    faults.fault = ({ key }) => (key.startsWith("node-") ? "down" : undefined);
    const copy = await site.serve({ ...options, dataDir, faults });
    await send(partitionOf(copy, "t"), "stray");
    await copy.lake.runDue(ALL);
    await real.lake.runDue(ALL);
    expect(await lakeIn(site.folder).values()).toEqual(["real"]);
  });

  test("a leader that wakes after its successor has gone on writes nothing twice", async () => {
    const lake = testLake();
    const cluster = await openTestCluster({ broker: lake.options });
    await cluster.node(1).topics.create({ name: "t", settings: { lake: true } });
    const first = await cluster.leaderOf("t");
    await send(first.partition, "a");
    await first.broker.lake.runDue(ALL);
    const follower = cluster.brokers.find((each) => each !== first.broker);
    expect(await follower.topics.holdsOf(partitionOf(follower, "t"))).toEqual([
      { offset: 1, holder: "the data lake" },
    ]);

    await send(first.partition, "b");
    let wake: () => void;
    lake.around = (call) => {
      lake.heal();
      return new Promise((resolve) => {
        wake = resolve;
      }).then(call);
    };
    const asleep = first.broker.lake.runDue(ALL);
    await expect.poll(() => wake).toBeDefined();
    await first.broker.cluster.handOver();
    const second = await cluster.leaderOf("t");
    expect(second.broker).not.toBe(first.broker);
    // The sleeper's step is taken and deleted meanwhile, and the user moves the file with "b" away.
    for (const value of ["c", "d"]) {
      await send(second.partition, value);
      await second.broker.lake.runDue(ALL);
    }
    rmSync(lake.files()[1]);
    wake();
    await asleep;
    expect(await lake.values()).toEqual(["a", "d"]);
  });
});
