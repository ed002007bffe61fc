import { afterAll, expect } from "vitest";
import { connectRawClient } from "../../engine/protocols/kafka/testing/raw-client";
import { batchesIn } from "../../engine/records/batch-header";
import { COMPRESSIONS, compressionOf } from "../../engine/records/compression";
import { ENGINE_NAMES } from "../../engine/storage/types";
import { type RunningNode, startNode } from "../support/node";

const ACKS = ["0", "1", "all"];

/** Every codec on every engine, with the acks arranged so that each meets every engine and every codec. */
export const CASES = ENGINE_NAMES.flatMap((engine, row) =>
  COMPRESSIONS.map((codec, column) => ({
    engine,
    codec,
    acks: ACKS[(row + column) % 3],
    topic: `${engine}-${codec}`,
  })),
);

export const RECORDS = Array.from({ length: 500 }, (_, i) => ({
  key: `key-${i}`,
  value: `value-${i}${"-".repeat(100)}`,
}));
export const LINES = RECORDS.map(({ key, value }) => `${key} ${value}`);

/** One node for a test file, holding an empty topic for each case. */
export async function startNodeWithCases(): Promise<RunningNode> {
  const node = await startNode();
  afterAll(() => node.stop());
  for (const { topic, engine } of CASES) await node.api("POST", "/topics", { name: topic, storage: engine });
  return node;
}

export async function highWatermarkOf(node: RunningNode, topic: string): Promise<number> {
  return (await node.api("GET", `/topics/${topic}`)).partitions[0].highWatermark;
}

/** Expects RECORDS in the topic: stored in the producer's codec, and readable by the broker itself. */
export async function expectStored(node: RunningNode, topic: string, codec: string): Promise<void> {
  await expect.poll(() => highWatermarkOf(node, topic)).toBe(RECORDS.length);
  const client = connectRawClient(node.kafkaPort);
  const { records } = await client.fetch(topic, 0);
  client.socket.end();
  // A client may leave a small batch uncompressed.
  expect([...batchesIn(records)].map((batch) => compressionOf(batch))).toContain(codec);
  expect((await node.api("GET", `/topics/${topic}/messages?limit=1000`)).items).toMatchObject(RECORDS);
}
