import { expect, test } from "vitest";
import { CommitStream } from "./commit-stream";
import { groupSlotOf, sharedGroupId } from "./group-ids";
import { HighWatermark } from "./high-watermark";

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
  const stream = new CommitStream(7, 1, { leader: 1, leaderEpoch: 4, replicas: [1], isr: [1] });
  const [slow, fast, broken] = [fileProgress(), fileProgress(), fileProgress()];
  const settled = [];
  for (const [progress, needsSync] of [
    [slow, true],
    [broken, true],
    [fast, false],
  ]) {
    const { sequence } = stream.nextStamp();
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
  expect(stream.nextStamp()).toEqual({ group: 7, epoch: 4, sequence: 4 });
});

test("the high watermark is the lowest of the ISR, waits for a silent member and never falls", () => {
  const watermark = new HighWatermark([1, 2]);
  const after = (nodeId, sequence) => {
    watermark.acknowledge(nodeId, sequence);
    return watermark.sequence;
  };
  expect([after(1, 9), after(3, 9), after(2, 5), after(2, 3), after(2, 12)]).toEqual([0, 0, 5, 5, 9]);
});

test("the shared group of a partition is part of the stored format", () => {
  // murmur2("foobar") is -790332482 in Kafka's Java client.
  expect(groupSlotOf("foobar")).toBe((-790332482 & 0x7fffffff) % 64);
  expect([sharedGroupId(63, 0, 1), sharedGroupId(63, 1, 1), sharedGroupId(5, 0, 3)]).toEqual([319, 256, 773]);
});
