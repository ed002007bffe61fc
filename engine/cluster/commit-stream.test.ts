import { expect, test } from "vitest";
import { CommitStream } from "./commit-stream";
import { groupSlotOf, sharedGroupId } from "./group-ids";

const observer = { onCommitted() {}, onWriteFailed() {} };

function fileProgress() {
  const listeners = new Set();
  return {
    written: 0,
    synced: 0,
    notifyOnce: (listener) => listeners.add(listener),
    advance(change) {
      Object.assign(this, change);
      for (const listener of [...listeners]) listeners.delete(listener) && listener.onProgress();
    },
  };
}

test("frames in several files commit in the stream's order, and a failed file holds up no other", () => {
  const stream = new CommitStream(observer);
  stream.setReplicated(Number.POSITIVE_INFINITY);
  const [slow, fast, broken] = [fileProgress(), fileProgress(), fileProgress()];
  const settled = [];
  for (const [sequence, progress, needsSync] of [
    [1, slow, true],
    [2, broken, true],
    [3, fast, false],
  ]) {
    stream.add({
      sequence,
      progress,
      ticket: 1,
      needsSync,
      settle: (error) => settled.push(error ?? sequence),
    });
  }
  fast.advance({ written: 1 });
  slow.advance({ written: 1 });
  broken.advance({ failure: "failed" });
  expect(settled).toEqual([]);
  slow.advance({ synced: 1 });
  expect(settled).toEqual([1, "failed", 3]);
});

test("a change commits only when the leader and its followers hold it, and then stays committed", () => {
  const stream = new CommitStream(observer);
  const progress = fileProgress();
  for (const sequence of [1, 2])
    stream.add({ sequence, progress, ticket: sequence, needsSync: true, settle() {} });
  const after = (step) => {
    step();
    return stream.committed;
  };
  expect([
    after(() => stream.setReplicated(1)),
    after(() => progress.advance({ synced: 2 })),
    after(() => stream.setReplicated(0)),
    after(() => stream.setReplicated(2)),
  ]).toEqual([-1, 1, 1, 2]);
});

test("the shared group of a partition is part of the stored format", () => {
  // murmur2("foobar") is -790332482 in Kafka's Java client.
  expect(groupSlotOf("foobar")).toBe((-790332482 & 0x7fffffff) % 64);
  expect([sharedGroupId(63, 0, 0), sharedGroupId(63, 1, 0), sharedGroupId(5, 0, 3)]).toEqual([
    319, 256, 1029,
  ]);
});
