/**
 * The frames of the catalog, and the state that they add up to. Each holds the whole of one thing, and the
 * last for that thing wins.
 *
 *   topic          float64 id, float64 created at, uint8 group slot, uint16 name length (little-endian),
 *                  the name, then its definition as JSON
 *   topicDeleted   JSON: the topic's id
 *   spans          JSON: [partition id, [[engine, log id, first offset], ...]]
 *   offsetCeiling  JSON: [group id, an offset that no `memory` batch of the group has reached]
 *   producers      JSON: [partition id, a snapshot of its idempotent producers]
 *   counters       JSON: the node's record. It ends each snapshot of the catalog.
 */
import type { NodeRecord } from "../../cluster/embedded-coordinator";
import { RowTable } from "../../common/row-table";
import { type Frame, FrameType } from "../../storage/files/frame";
import type { TwinReader } from "../../storage/twin-log";
import type { EngineName } from "../../storage/types";
import type { ProducerSnapshot } from "../writes/producer-table";
import { type Definition, parseDefinition } from "./definition";
import { TopicRow } from "./topic-row";

const NAME_AT = 19;

export type StoredSpan = readonly [engine: EngineName, logId: number, firstOffset: number];

export function encodeTopic(topic: TopicRow): Buffer {
  const { json } = topic.definition;
  const nameBytes = Buffer.byteLength(topic.name);
  const payload = Buffer.allocUnsafe(NAME_AT + nameBytes + json.length);
  payload.writeDoubleLE(topic.id, 0);
  payload.writeDoubleLE(topic.createdAt, 8);
  payload.writeUInt8(topic.groupSlot, 16);
  payload.writeUInt16LE(nameBytes, 17);
  payload.write(topic.name, NAME_AT);
  payload.set(json, NAME_AT + nameBytes);
  return payload;
}

export class CatalogState implements TwinReader {
  node: NodeRecord | undefined;
  readonly topics = new Map<number, TopicRow>();
  /** By partition id, for those that no longer have just the span they were made with. */
  readonly spans = new Map<number, readonly StoredSpan[]>();
  readonly offsetCeilings = new Map<number, number>();
  /** Of deleted topics too. */
  highestId = 0;
  /** Snapshots by partition id. Most have no producers, and are only an offset. */
  readonly snapshotOffsets = new RowTable(1);
  private readonly producers = new Map<number, ProducerSnapshot["producers"]>();
  private lastDefinition: Definition | undefined;

  get isComplete(): boolean {
    return this.node !== undefined;
  }

  read(frame: Frame): void {
    if (frame.type === FrameType.topic) {
      this.readTopic(frame.bytes, frame.payloadAt, frame.at + frame.size);
      return;
    }
    const value = JSON.parse(frame.payload.toString());
    if (frame.type === FrameType.counters) this.node = value;
    else if (frame.type === FrameType.topicDeleted) this.forget(value);
    else if (frame.type === FrameType.offsetCeiling) this.offsetCeilings.set(value[0], value[1]);
    else if (frame.type === FrameType.producers) this.setProducers(value[0], value[1]);
    else if (frame.type === FrameType.spans) {
      this.spans.set(value[0], value[1]);
      for (const [, logId] of value[1] as StoredSpan[]) this.highestId = Math.max(this.highestId, logId);
    }
  }

  producersOf(partitionId: number): ProducerSnapshot {
    return {
      offset: this.snapshotOffsets.get(partitionId, 0),
      producers: this.producers.get(partitionId) ?? [],
    };
  }

  setProducers(partitionId: number, { offset, producers }: ProducerSnapshot): void {
    this.snapshotOffsets.set(partitionId, 0, offset);
    if (producers.length > 0) this.producers.set(partitionId, producers);
    else this.producers.delete(partitionId);
  }

  forget(topicId: number): void {
    for (const partitionId of this.topics.get(topicId)?.partitionIds() ?? []) {
      this.spans.delete(partitionId);
      this.producers.delete(partitionId);
      this.snapshotOffsets.delete(partitionId);
      this.offsetCeilings.delete(partitionId);
    }
    this.topics.delete(topicId);
  }

  private readTopic(bytes: Buffer, at: number, end: number): void {
    const nameEnd = at + NAME_AT + bytes.readUInt16LE(at + 17);
    if (!this.lastDefinition || bytes.compare(this.lastDefinition.json, 0, undefined, nameEnd, end) !== 0) {
      this.lastDefinition = parseDefinition(bytes.toString("utf8", nameEnd, end));
    }
    const id = bytes.readDoubleLE(at);
    const name = bytes.toString("utf8", at + NAME_AT, nameEnd);
    const definition = this.lastDefinition;
    this.topics.set(
      id,
      new TopicRow(id, name, bytes.readDoubleLE(at + 8), bytes.readUInt8(at + 16), definition),
    );
    const [idStep, count] = definition.runs[definition.runs.length - 1] ?? [0, 1];
    this.highestId = Math.max(this.highestId, id + idStep + count - 1);
  }
}
