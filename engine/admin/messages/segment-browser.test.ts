import { expect, test } from "vitest";
import { allPages, itemsOf, offsetsOf, openTopic, times } from "./testing/fixture";

const ref = { name: "t", partition: 0 };

/** Three batches of two records on each engine. */
async function openSwitchedTopic() {
  const node = await openTopic({ storage: "kv" });
  for (const storage of ["kv", "segment", "memory"]) {
    await node.broker.topics.change(node.topic, { storage });
    for (const n of [0, 1, 2]) await node.append(0, [{ key: `a${n}` }, { key: `b${n}` }], "lz4");
  }
  const segments = itemsOf(await allPages(node.admin.listSegments, { ...ref, limit: 1 }));
  return { ...node, segments };
}

test("segments lead to index entries, and those to batches, on every engine", async () => {
  const { admin, segments } = await openSwitchedTopic();
  expect(segments.slice(0, 3)).toMatchObject([
    { engine: "kv", startOffset: 0, endOffset: 6, file: expect.stringMatching(/\.log$/) },
    { engine: "segment", startOffset: 6, endOffset: 12, file: expect.stringMatching(/\.log$/) },
    { engine: "memory", startOffset: 12, file: null },
  ]);
  expect(segments.at(-1).endOffset).toBe(18);
  for (const { id, startOffset, endOffset } of segments) {
    const entries = itemsOf(await allPages(admin.listIndexEntries, { ...ref, segment: id, limit: 2 }));
    expect(offsetsOf(entries)).toEqual(times((endOffset - startOffset) / 2, (n) => startOffset + 2 * n));
    expect(await admin.getBatch({ ...ref, offset: entries[0].offset + 1 })).toMatchObject({
      baseOffset: entries[0].offset,
      size: entries[0].size,
      compression: "lz4",
      messages: [{ offset: startOffset }, { offset: startOffset + 1 }],
    });
  }
});

test("a segment on disk shows its key index, and one in memory has none", async () => {
  const { admin, segments } = await openSwitchedTopic();
  const [kv, segment, memory] = await Promise.all(
    segments.map(({ id }) => admin.getKeyIndex({ ...ref, segment: id, limit: 10 })),
  );
  expect(kv).toMatchObject({ file: segments[0].file.replace(".log", ".keys"), unindexedBytes: 0 });
  expect(segment).toMatchObject({ sections: [{ entryCount: 6, slotCount: 1 }], items: [{ chainLength: 6 }] });
  expect(offsetsOf(segment.items[0].chain)).toEqual([6, 6, 8, 8, 10, 10]);
  expect(memory).toMatchObject({ file: null, items: [], nextCursor: null });
});

test("the pages of a key index hold each of its entries once", async () => {
  const { admin, append } = await openTopic();
  await append(
    0,
    times(1000, (n) => ({ key: `k${n}`, tag: "same" })),
  );
  const [{ id }] = (await admin.listSegments({ ...ref, limit: 1 })).items;
  const slots = itemsOf(await allPages(admin.getKeyIndex, { ...ref, segment: id, limit: 7 }));
  expect(new Set(slots.map(({ slot }) => slot)).size).toBe(slots.length);
  const entryCount = slots.reduce((sum, { chainLength }) => sum + chainLength, 0);
  const { sections } = await admin.getKeyIndex({ ...ref, segment: id, limit: 1 });
  expect(sections).toMatchObject([{ entryCount }]);
  expect(entryCount).toBeLessThan(1020);
});

test("what does not exist is named", async () => {
  const { admin, segments } = await openSwitchedTopic();
  for (const segment of ["", "0", "../x", "999-0-0", segments[1].id.replace(/-\d+-/, "-77-")]) {
    await expect(admin.listIndexEntries({ ...ref, segment, limit: 1 })).rejects.toMatchObject({
      code: "SEGMENT_NOT_FOUND",
    });
  }
  await expect(admin.getBatch({ ...ref, offset: 18 })).rejects.toMatchObject({ code: "OFFSET_OUT_OF_RANGE" });
  await expect(admin.listSegments({ ...ref, limit: 1, cursor: "-1" })).rejects.toMatchObject({
    code: "INVALID_ARGUMENT",
  });
});
