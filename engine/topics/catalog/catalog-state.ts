/**
 * The frames of the catalog, and the state that they add up to. Each holds the whole of one thing, and the
 * last for that thing wins.
 *
 *   topic          float64 id, float64 created at, uint8 group slot, uint16 name length (little-endian),
 *                  the name, then its definition as JSON
 *   topicDeleted   JSON: the topic's id
 *   spans          JSON: [partition id, [[engine, log id, first offset, perhaps where a gap before it starts], ...]]
 *   offsetCeiling  JSON: [group id, an offset that no `memory` batch of the group has reached], or
 *                  [partition id negated, an offset below which this node must give none as its leader]
 *   producers      JSON: [partition id, a snapshot of its idempotent producers]
 *   transactions, abortedPage   see transactions/stored-transactions.ts
 *   applying       JSON: [base offset, end offset] of the batch of a cluster's catalog that the next frames
 *                  come from. A start applies that batch again, since a crash may have cut them short.
 *   counters       JSON: the node's record. It ends each snapshot of the catalog.
 */
import type { NodeRecord } from "../../cluster/coordinator";
import { RowTable } from "../../common/row-table";
import { type Frame, FrameType } from "../../storage/files/frame";
import type { TwinReader } from "../../storage/twin-log";
import type { EngineName } from "../../storage/types";
import { StoredTransactions } from "../transactions/stored-transactions";
import type { ProducerSnapshot } from "../writes/producer-table";
import { type Definition, parseDefinition } from "./definition";
import { TopicRow } from "./topic-row";

const NAME_AT = 19;

/** The logs of later spans are numbered from here by each node for itself. */
export const FIRST_LOCAL_ID = 2 ** 50;

/** With `gapFrom`, the offsets from there to the span hold nothing, and still belong to the partition. */
export type StoredSpan = readonly [engine: EngineName, logId: number, firstOffset: number, gapFrom?: number];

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

/** Neighbouring topics are mostly alike, and then `likely` saves parsing the definition. */
export function decodeTopic(bytes: Buffer, at = 0, end = bytes.length, likely?: Definition): TopicRow {
  const nameEnd = at + NAME_AT + bytes.readUInt16LE(at + 17);
  const isLikely = likely && bytes.compare(likely.json, 0, undefined, nameEnd, end) === 0;
  return new TopicRow(
    bytes.readDoubleLE(at),
    bytes.toString("utf8", at + NAME_AT, nameEnd),
    bytes.readDoubleLE(at + 8),
    bytes.readUInt8(at + 16),
    isLikely ? likely : parseDefinition(bytes.toString("utf8", nameEnd, end)),
  );
}

export class CatalogState implements TwinReader {
  node: NodeRecord | undefined;
  readonly topics = new Map<number, TopicRow>();
  /** By partition id, for those that no longer have just the span they were made with. */
  readonly spans = new Map<number, readonly StoredSpan[]>();
  readonly offsetCeilings = new Map<number, number>();
  applying: readonly [baseOffset: number, endOffset: number] = [0, 0];
  /** Of deleted topics too. */
  highestId = 0;
  /** Snapshots by partition id. Most have no producers, and are only an offset. */
  readonly snapshotOffsets = new RowTable(1);
  readonly transactions = new StoredTransactions();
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
    if (frame.type === FrameType.abortedPage) {
      this.transactions.readPage(frame.payload);
      return;
    }
    const value = JSON.parse(frame.payload.toString());
    if (frame.type === FrameType.counters) this.node = value;
    else if (frame.type === FrameType.applying) this.applying = value;
    else if (frame.type === FrameType.topicDeleted) this.forget(value);
    else if (frame.type === FrameType.offsetCeiling) this.offsetCeilings.set(value[0], value[1]);
    else if (frame.type === FrameType.producers) this.setProducers(value[0], value[1]);
    else if (frame.type === FrameType.transactions) this.transactions.readHead(value);
    else if (frame.type === FrameType.spans) {
      this.spans.set(value[0], value[1]);
      for (const [, logId] of value[1] as StoredSpan[]) this.noteId(logId);
    }
  }

  noteId(id: number): void {
    if (id < FIRST_LOCAL_ID) this.highestId = Math.max(this.highestId, id);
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
      this.transactions.delete(partitionId);
      this.offsetCeilings.delete(partitionId);
      this.offsetCeilings.delete(-partitionId);
    }
    this.topics.delete(topicId);
  }

  private readTopic(bytes: Buffer, at: number, end: number): void {
    const topic = decodeTopic(bytes, at, end, this.lastDefinition);
    this.lastDefinition = topic.definition;
    this.topics.set(topic.id, topic);
    const [idStep, count] = topic.definition.runs.at(-1) ?? [0, 1];
    this.noteId(topic.id + idStep + count - 1);
  }
}
