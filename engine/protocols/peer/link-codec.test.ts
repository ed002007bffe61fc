import { PassThrough } from "node:stream";
import { buffer } from "node:stream/consumers";
import { expect, test } from "vitest";
import type { Append, SharedAppend } from "../../cluster/replication/messages";
import { ProtocolError } from "../socket/types";
import { BODY_AT, KIND } from "./frames";
import { readMessage, writeMessage } from "./link-codec";
import { Outbox } from "./outbox";
import { appendOf } from "./testing/nodes";

function sharedOf(count: number, sizeBytes: number): Append[] {
  const append = appendOf(1, sizeBytes);
  return Array.from({ length: count }, (_, at) => ({ ...append, session: at % 7, topicId: at, epoch: at }));
}

async function framesOf(appends: Append[]): Promise<Buffer[]> {
  const outbox = new Outbox();
  const stream = new PassThrough();
  writeMessage(outbox, { type: "shared", appends });
  outbox.writeTo(stream);
  const bytes = await buffer(stream.end());
  const frames = [];
  for (let at = 0; at < bytes.length; at += bytes.readUInt32BE(at))
    frames.push(bytes.subarray(at, at + bytes.readUInt32BE(at)));
  return frames;
}

const read = (frame: Buffer) => readMessage(KIND.shared, frame, BODY_AT, frame.length) as SharedAppend;

test("a batch for many partitions is sent once, and is refused if it is damaged or cut short", async () => {
  const appends = sharedOf(5, 2_000);
  const [frame] = (await framesOf(appends)) as [Buffer];
  expect(frame.length).toBeLessThan(3_000);
  expect(read(frame).appends).toEqual(appends);
  for (const length of [BODY_AT, BODY_AT + 4, 100, frame.length - 1]) {
    expect(() => read(frame.subarray(0, length))).toThrow(ProtocolError);
  }
  frame.writeUInt32BE(2 ** 31, BODY_AT);
  expect(() => read(frame)).toThrow(ProtocolError);
});

test("the largest batch for more partitions than one frame can name takes a second frame", async () => {
  const frames = await framesOf(sharedOf(2_000, 64 * 1024 * 1024 - 200));
  expect(frames).toHaveLength(2);
  const topicIds = frames.flatMap((frame) => read(frame).appends.map(({ topicId }) => topicId));
  expect(topicIds).toEqual(Array.from({ length: 2_000 }, (_, at) => at));
});
