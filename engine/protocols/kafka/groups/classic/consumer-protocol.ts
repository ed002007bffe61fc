/**
 * Looks into the bytes that members of protocol type `consumer` exchange. Every version starts alike:
 *
 *   subscription: int16 version, [topic]
 *   assignment:   int16 version, [topic, [int32 partition]]
 *
 * Version 0 has only the assignor's own bytes after that.
 */

import { Output } from "../../../socket/output";
import { ProtocolError } from "../../../socket/types";
import { WireReader } from "../../wire/wire-reader";
import type { TopicPartitions } from "../membership";

export const CONSUMER_PROTOCOL_TYPE = "consumer";

const readName = (reader: WireReader): string => reader.string(reader.int16());

/** The broker only passes these bytes on, so they may be anything. */
function readList<Item>(bytes: Buffer, readItem: (reader: WireReader) => Item): Item[] | undefined {
  const reader = new WireReader();
  reader.open(bytes, 0, bytes.length);
  try {
    reader.int16();
    return reader.array(reader.int32(), readItem);
  } catch (error) {
    if (error instanceof ProtocolError) return undefined;
    throw error;
  }
}

export const readSubscription = (bytes: Buffer): string[] | undefined => readList(bytes, readName);

export const readAssignment = (bytes: Buffer): TopicPartitions[] | undefined =>
  readList(bytes, (reader) => ({
    topic: readName(reader),
    partitions: reader.array(reader.int32(), () => reader.int32()),
  }));

function writeName(output: Output, name: string): void {
  const sizeBytes = Buffer.byteLength(name);
  output.int16(sizeBytes);
  output.utf8(name, sizeBytes);
}

/** In version 0, with none of the assignor's bytes. */
function writeList<Item>(items: readonly Item[], writeItem: (output: Output, item: Item) => void): Buffer {
  const output = new Output();
  output.int16(0);
  output.int32(items.length);
  for (const item of items) writeItem(output, item);
  output.int32(-1);
  return Buffer.concat(output.chunks());
}

export const writeSubscription = (topics: readonly string[]): Buffer => writeList(topics, writeName);

export const writeAssignment = (assignment: readonly TopicPartitions[]): Buffer =>
  writeList(assignment, (output, { topic, partitions }) => {
    writeName(output, topic);
    output.int32(partitions.length);
    for (const index of partitions) output.int32(index);
  });
