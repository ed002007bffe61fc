import { batchesIn, endOffsetOf, sealBatch } from "../records/batch-header";
import { type BatchOptions, buildBatch } from "../records/build-batch";
import { recordsOf } from "../records/read-records";
import type { Partition, TopicRequest } from "../topics/types";
import type { Broker } from "../types";

type Message = string | { key?: string; value: string | null; id?: string; timestamp?: number };

export function recordOf(message: Message) {
  const { key, value, id, timestamp = 1_000 } = typeof message === "string" ? { value: message } : message;
  return {
    key: key === undefined ? null : Buffer.from(key),
    value: value === null ? null : Buffer.from(value),
    headers: id === undefined ? [] : [{ key: "id", value: Buffer.from(id) }],
    timestamp,
  };
}

export const batchOf = (messages: readonly Message[], options?: BatchOptions) =>
  buildBatch(messages.map(recordOf), options);

export function appendBatch(partition: Partition, batch: Buffer): Promise<number> {
  return new Promise((resolve, reject) =>
    partition.append(
      batch,
      "kafka",
      { onAppended: (_, offset) => resolve(offset), onAppendFailed: (_, error) => reject(error) },
      0,
    ),
  );
}

export const send = (partition: Partition, ...messages: Message[]) =>
  appendBatch(partition, batchOf(messages));

export async function messagesIn(run: Buffer) {
  const messages = [];
  for (const batch of batchesIn(run)) {
    for (const { offset, key, value } of await recordsOf(batch)) {
      messages.push({ offset, ...(key && { key: key.toString() }), value: value?.toString() ?? null });
    }
  }
  return messages;
}

/** Reads as a consumer does, from the start to the high watermark. */
export async function consume(partition: Partition, from = partition.startOffset) {
  const messages = [];
  for (let offset = from; offset < partition.highWatermark; ) {
    const run = await partition.read(offset, 4_096);
    messages.push(...(await messagesIn(run)).filter((message) => message.offset >= offset));
    offset = endOffsetOf([...batchesIn(run)].at(-1));
  }
  return messages;
}

export const valuesOf = async (partition: Partition, from?: number) =>
  (await consume(partition, from)).map(({ value }) => value);

export const partitionOf = (broker: Broker, name: string, index = 0) =>
  broker.topics.partition(broker.topics.find(name), index) as Partition;

/** What a node's own logs hold, committed or not. */
export async function copyOn(broker: Broker, name: string) {
  const messages = [];
  for (const { log, startOffset, endOffset } of partitionOf(broker, name).spans) {
    for (let offset = startOffset; offset < endOffset; ) {
      const run = await log.read(offset, 1 << 20);
      if (run.length === 0) break;
      messages.push(...(await messagesIn(run)).filter((message) => message.offset >= startOffset));
      offset = endOffsetOf([...batchesIn(run)].at(-1));
    }
  }
  return messages;
}

export async function createPartition(broker: Broker, request: TopicRequest) {
  await broker.topics.create(request);
  return partitionOf(broker, request.name);
}

/** It passes the checks of a produce request, which leave compressed records unopened. */
export function malformedBatch(): Buffer {
  const batch = batchOf([{ value: "lost" }], { compression: "gzip" });
  return sealBatch(batch.fill(0xff, batch.length - 12, batch.length - 4));
}
