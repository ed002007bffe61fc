import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { BATCH_HEADER_BYTES, baseOffsetOf, sealBatch } from "../../records/batch-header";
import { buildBatch, rebuildBatch } from "../../records/build-batch";
import { compressSync } from "../../records/compression";
import { flipByte } from "../../storage/key-index/testing/fixture";
import { MessageReader } from "./message-reader";
import { allPages, itemsOf, offsetsOf, openTopic, recordOf, times } from "./testing/fixture";

const ORDERS = ["oldest", "newest"];
const inOrder = (order, list) => (order === "newest" ? list.toReversed() : list);

describe("pages", () => {
  test("end with the last message, and tell what they covered and what is left", async () => {
    const { admin, append, reads } = await openTopic();
    await append(
      0,
      times(6, () => ({ value: "v" })),
    );
    expect(await allPages(admin.readMessages, { name: "t", limit: 3 })).toMatchObject([
      { scanned: [{ partition: 0, startOffset: 0, endOffset: 3 }], remainingOffsets: 3 },
      { scanned: [{ partition: 0, startOffset: 3, endOffset: 6 }], remainingOffsets: 0, nextCursor: null },
    ]);
    expect(reads).toEqual(times(2, () => ["segment", 3, 24]));
  });

  test("leave out what is written after the first, and a cursor can be used twice", async () => {
    const { admin, append } = await openTopic();
    await append(0, [{}, {}]);
    const { nextCursor: cursor } = await admin.readMessages({ name: "t", limit: 1 });
    await append(0, [{}]);
    for (const page of await Promise.all(
      times(2, () => admin.readMessages({ name: "t", limit: 9, cursor })),
    )) {
      expect(page).toMatchObject({ items: [{ offset: 1 }], nextCursor: null });
    }
  });

  test("are capped in bytes, unless values are cut", async () => {
    const { admin, append } = await openTopic();
    await Promise.all(times(20, () => append(0, [{ value: "x".repeat(900_000) }])));
    const pages = await allPages(admin.readMessages, { name: "t", limit: 100 });
    expect(pages.map((page) => page.items.length)).toEqual([9, 9, 2]);
    expect((await admin.readMessages({ name: "t", limit: 100, maxValueBytes: 10 })).items).toHaveLength(20);
  });

  test("never cut a value inside a character", async () => {
    const { admin, append } = await openTopic();
    await append(0, [{ value: "a🙂b" }]);
    const { items } = await admin.readMessages({ name: "t", limit: 1, maxValueBytes: 4 });
    expect(items).toMatchObject([{ value: "a", valueBytes: 6, truncated: true }]);
  });

  test.each(ORDERS)("%s first, a lookup finds all the matches of a large indexed batch", async (order) => {
    const { admin, append, broker } = await openTopic();
    await append(
      0,
      times(3000, (n) => ({ key: `k${n % 2}`, value: "x".repeat(100) })),
    );
    await broker.keyIndex.catchUp();
    const pages = await allPages(admin.readMessages, { name: "t", limit: 100, key: "k1", order });
    expect(offsetsOf(itemsOf(pages))).toEqual(
      inOrder(
        order,
        times(1500, (n) => 2 * n + 1),
      ),
    );
  });

  test("a scan that runs out of budget goes on by its cursor", async () => {
    const { broker, append } = await openTopic();
    await Promise.all(times(50, (n) => append(0, [{ value: `${"x".repeat(20_000)}${n}` }])));
    const reader = new MessageReader(broker, () => {}, {
      scanBytes: 100_000,
      pageBytes: 1e6,
      lookaheadBytes: 1e6,
    });
    const pages = await allPages((query) => reader.read(query), { name: "t", limit: 9, contains: "x49" });
    expect(pages[0].items).toEqual([]);
    expect(offsetsOf(itemsOf(pages))).toEqual([49]);
  });

  test.each(ORDERS)(
    "%s first, large batches of many partitions are not read again for each",
    async (order) => {
      const { admin, append, partition } = await openTopic({ partitions: 8 });
      const messages = times(10_000, (timestamp) => ({ value: "x".repeat(40), timestamp }));
      await Promise.all(times(8, (index) => append(index, messages)));
      const read = vi.spyOn(partition(5).spans[0].log, "read");
      const pages = await allPages(admin.readMessages, { name: "t", limit: 1000, order });
      expect(pages).toHaveLength(80);
      expect(read.mock.calls.length).toBeLessThan(10);
    },
  );
});

describe("cursors", () => {
  test("are refused when malformed, or from another topic or order", async () => {
    const { admin, append, broker, topic } = await openTopic();
    await append(0, [{}, {}]);
    const { nextCursor } = await admin.readMessages({ name: "t", limit: 1 });
    const refuses = (query, message) =>
      expect(admin.readMessages({ name: "t", limit: 1, cursor: nextCursor, ...query })).rejects.toMatchObject(
        {
          code: "INVALID_ARGUMENT",
          message: expect.stringContaining(message),
        },
      );
    for (const cursor of ["", "0", "nonsense", nextCursor.slice(0, -3)]) await refuses({ cursor }, "not one");
    await refuses({ order: "newest" }, "another order");
    await broker.topics.delete(topic);
    await broker.topics.create({ name: "t" });
    await refuses({}, "another topic");
  });

  test.each(ORDERS)("%s first, go on from what retention has left", async (order) => {
    const { admin, append, partition } = await openTopic();
    await Promise.all(times(10, () => append(0, [{}])));
    const { nextCursor: cursor } = await admin.readMessages({ name: "t", limit: 2, order });
    await partition().spans[0].log.dropHead(6);
    const pages = await allPages(admin.readMessages, { name: "t", limit: 9, order, cursor });
    expect(offsetsOf(itemsOf(pages))).toEqual(order === "oldest" ? [6, 7, 8, 9] : [7, 6]);
  });

  test("a topic deleted during a read is an error, not an end", async () => {
    const { admin, append, broker, topic } = await openTopic();
    await append(0, [{}]);
    const read = expect(admin.readMessages({ name: "t", limit: 1 })).rejects.toMatchObject({
      code: "TOPIC_NOT_FOUND",
    });
    await Promise.all([broker.topics.delete(topic), read]);
  });
});

describe.each(ORDERS)("a compressed batch with garbage in it, %s first", (order) => {
  const records = times(3, () => recordOf({ key: "k" }));
  const header = buildBatch(records, { compression: "gzip" }).subarray(0, BATCH_HEADER_BYTES);
  const plain = buildBatch(records).subarray(BATCH_HEADER_BYTES);
  const firstRecord = plain.subarray(0, plain.length / 3);

  test.each([
    ["that is not gzip", Buffer.from("not gzip\0\0\0\0"), 1],
    ["that ends inside a record", compressSync("gzip", plain.subarray(0, -2)), 3],
    ["that repeats an offset", compressSync("gzip", Buffer.concat(times(3, () => firstRecord))), 2],
  ])("%s is reported once, and hides nothing else", async (_, body, startOffset) => {
    const { admin, append, appendBatch, broker } = await openTopic();
    const filler = "x".repeat(50_000);
    await append(0, [{ key: "k", value: filler }]);
    await appendBatch(0, sealBatch(Buffer.concat([header, body])));
    await append(0, [{ key: "k", value: filler }]);
    await broker.keyIndex.catchUp();
    for (const query of [{ limit: 1 }, { limit: 9 }, { limit: 9, key: "k" }]) {
      const pages = await allPages(admin.readMessages, { name: "t", order, ...query });
      expect(offsetsOf(itemsOf(pages))).toEqual(inOrder(order, [...times(startOffset, (n) => n), 4]));
      expect(pages.flatMap((page) => page.unreadable)).toMatchObject([
        { partition: 0, startOffset, endOffset: 4 },
      ]);
    }
  });
});

test.each(ORDERS)("%s first, damage on disk is an error after the messages before it", async (order) => {
  const { admin, append, broker, partition } = await openTopic();
  for (const value of ["first", "damaged", "last"]) await append(0, [{ value }]);
  const [{ file }] = await partition().spans[0].log.segments(0, 1);
  const path = join(broker.dataDir, file);
  flipByte(path, readFileSync(path).indexOf("damaged"));
  const query = { name: "t", limit: 9, order };
  const { items, nextCursor: cursor } = await admin.readMessages(query);
  expect(items).toMatchObject([{ value: order === "oldest" ? "first" : "last" }]);
  await expect(admin.readMessages({ ...query, cursor })).rejects.toMatchObject({ code: "DATA_DAMAGED" });
  expect((await admin.readMessages({ ...query, offset: 2 })).items).toMatchObject([{ value: "last" }]);
});

describe.each(ORDERS)("%s first, a lookup", (order) => {
  test.each(["kv", "segment"])("on %s finds only what compaction kept", async (storage) => {
    const { admin, append, broker, partition } = await openTopic({ storage });
    for (let n = 0; n < 6; n++) await append(0, [{ key: "k" }, { key: "other", value: "x".repeat(20_000) }]);
    await broker.keyIndex.catchUp();
    await partition().spans[0].log.rewrite(0, 10, (batch) =>
      baseOffsetOf(batch) === 4 ? undefined : rebuildBatch(batch, [{ offset: 2 }, { offset: 7 }]),
    );
    const pages = await allPages(admin.readMessages, { name: "t", limit: 1, key: "k", order });
    expect(offsetsOf(itemsOf(pages))).toEqual(inOrder(order, [2, 10]));
  });

  test("goes on past the end of a plan that was too long to keep", async () => {
    const { admin, append, broker } = await openTopic({ storage: "memory" });
    await Promise.all(times(10_000, (n) => append(0, [{ key: `k${n % 2}` }])));
    const evenOffsets = times(5000, (n) => 2 * n);
    const find = vi
      .spyOn(broker.keyIndex, "find")
      .mockImplementation(async (_engine, _log, _term, { start, end }) =>
        evenOffsets.filter((at) => at >= start && at < end).map((at) => ({ start: at, end: at + 1 })),
      );
    const pages = await allPages(admin.readMessages, { name: "t", limit: 1000, key: "k0", order });
    expect(offsetsOf(itemsOf(pages))).toEqual(inOrder(order, evenOffsets));
    expect(find).toHaveBeenCalledTimes(2);
  });
});

describe("tail", () => {
  test("starts at the end, and gives the newest when it falls behind", async () => {
    const { admin, append } = await openTopic({ partitions: 2 });
    await append(0, [{ value: "old" }]);
    const start = await admin.tailMessages({ name: "t", limit: 3 });
    expect(start).toMatchObject({ items: [], skipped: 0 });
    for (let n = 0; n < 5; n++) await append(n % 2, [{ value: `${n}`, timestamp: 2000 + n }]);
    const next = await admin.tailMessages({ name: "t", limit: 3, cursor: start.cursor });
    expect(next).toMatchObject({ items: [{ value: "2" }, { value: "3" }, { value: "4" }], skipped: 2 });
    expect((await admin.tailMessages({ name: "t", limit: 3, cursor: next.cursor })).items).toEqual([]);
  });

  test("takes in a partition that was added since", async () => {
    const { admin, append, broker, topic } = await openTopic();
    const { cursor } = await admin.tailMessages({ name: "t", limit: 3 });
    await broker.topics.change(topic, { partitions: 2 });
    await append(1, [{}]);
    expect((await admin.tailMessages({ name: "t", limit: 3, cursor })).items).toMatchObject([
      { partition: 1 },
    ]);
  });
});
