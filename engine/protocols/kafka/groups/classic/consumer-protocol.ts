/**
 * Looks into the bytes that members of protocol type `consumer` exchange. Every version starts alike:
 *
 *   subscription: int16 version, [topic]
 *   assignment:   int16 version, [topic, [int32 partition]]
 */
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
