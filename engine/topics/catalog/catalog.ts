import type { AckGate, Write } from "../../cluster/commit-stream";
import type { NodeRecord } from "../../cluster/coordinator";
import { Pacer } from "../../common/pacer";
import { FrameType } from "../../storage/files/frame";
import type { TwinLog } from "../../storage/twin-log";
import type { TransactionSnapshot } from "../transactions/transaction-table";
import type { ProducerSnapshot } from "../writes/producer-table";
import { type CatalogState, encodeTopic, type StoredSpan } from "./catalog-state";
import type { TopicRow } from "./topic-row";

export const CATALOG_DIRECTORY = "catalog";
/** A generous size for one record, to judge how much of the log is stale. */
const RECORD_BYTES = 200;
const MIN_STALE_BYTES = 1024 * 1024;

const json = (value: unknown): Buffer => Buffer.from(JSON.stringify(value));

/** The node's own catalog: each method changes its state at once, and logs the change. */
export class Catalog {
  /** The last change that must be on disk before data that depends on it is acknowledged. */
  lastWrite: Write;
  ackGate: AckGate | undefined;
  private snapshotBytes = 0;
  private spareChecked = false;

  constructor(
    readonly log: TwinLog,
    readonly state: CatalogState,
    public recordOf: () => NodeRecord,
  ) {
    this.lastWrite = { progress: log, ticket: 0, needsSync: true };
  }

  /** Runs every few seconds. */
  async tidy(): Promise<void> {
    if (this.log.failure) return;
    const isSpareDamaged = !this.spareChecked && (await this.log.findsSpareDamaged());
    this.spareChecked = true;
    if (isSpareDamaged || this.isMostlyStale) await this.snapshot();
  }

  private get isMostlyStale(): boolean {
    const { topics, spans } = this.state;
    const liveBytes = (topics.size + spans.size) * RECORD_BYTES;
    return this.log.usedBytes > 2 * Math.max(liveBytes, this.snapshotBytes) + MIN_STALE_BYTES;
  }

  saveTopic(topic: TopicRow): void {
    this.state.topics.set(topic.id, topic);
    this.write(FrameType.topic, encodeTopic(topic));
  }

  deleteTopic(topic: TopicRow): void {
    this.state.forget(topic.id);
    this.write(FrameType.topicDeleted, json(topic.id));
  }

  saveSpans(partitionId: number, spans: readonly StoredSpan[]): void {
    this.state.spans.set(partitionId, spans);
    this.write(FrameType.spans, json([partitionId, spans]));
  }

  saveOffsetCeiling(groupId: number, ceiling: number): void {
    this.state.offsetCeilings.set(groupId, ceiling);
    this.write(FrameType.offsetCeiling, json([groupId, ceiling]));
  }

  saveApplying(baseOffset: number, endOffset: number): void {
    this.state.applying = [baseOffset, endOffset];
    this.write(FrameType.applying, json(this.state.applying));
  }

  /** Losing it only makes a replay longer, so nothing waits for it. */
  saveProducers(partitionId: number, snapshot: ProducerSnapshot): void {
    this.state.setProducers(partitionId, snapshot);
    this.log.append(FrameType.producers, json([partitionId, snapshot]), "interval");
  }

  saveTransactions(partitionId: number, snapshot: TransactionSnapshot): void {
    for (const [type, payload] of this.state.transactions.set(partitionId, snapshot))
      this.log.append(type, payload, "interval");
  }

  /** Resolves when the changes so far may be acknowledged. */
  async confirm(): Promise<void> {
    await this.log.sync();
    if (this.log.mirrored !== undefined) await this.log.first.whenMirrored(this.lastWrite.ticket);
    await this.ackGate?.whenOpen();
  }

  /** For a change to another log that has no ticket: a mirror's cut that holds a later frame holds it too. */
  async confirmHeaders(): Promise<void> {
    if (this.log.mirrored === undefined) return;
    this.saveApplying(...this.state.applying);
    await this.confirm();
  }

  saveNode(): Promise<void> {
    this.log.append(FrameType.counters, json(this.recordOf()), "always");
    return this.log.sync();
  }

  /** Writes the state afresh, in slices, and drops the older files. */
  async snapshot(): Promise<void> {
    await this.log.snapshot(async () => {
      const pacer = new Pacer();
      for (const [type, payload] of this.records()) {
        this.log.append(type, payload, "interval");
        if (pacer.due) await pacer.rest();
      }
      await this.saveNode();
    });
    this.snapshotBytes = this.log.usedBytes;
  }

  private *records(): Generator<[type: number, payload: Buffer]> {
    const { topics, spans, offsetCeilings, snapshotOffsets } = this.state;
    for (const topic of topics.values()) yield [FrameType.topic, encodeTopic(topic)];
    yield [FrameType.applying, json(this.state.applying)];
    for (const entry of spans) yield [FrameType.spans, json(entry)];
    yield* this.state.transactions.frames();
    for (const entry of offsetCeilings) yield [FrameType.offsetCeiling, json(entry)];
    for (const id of snapshotOffsets.idsWith(0))
      yield [FrameType.producers, json([id, this.state.producersOf(id)])];
  }

  private write(type: number, payload: Buffer): void {
    // The state has changed already. If the log refuses the change, nothing may count as held from now on.
    if (this.log.failure) this.lastWrite = { ...this.lastWrite, ticket: Number.POSITIVE_INFINITY };
    this.log.append(type, payload, "always");
    this.lastWrite = { progress: this.log, ticket: this.log.appended, needsSync: true };
  }
}
