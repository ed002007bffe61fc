import type { EmbeddedCoordinator } from "../../cluster/embedded-coordinator";
import type { ReplicaGroup } from "../../cluster/replica-groups";
import { Pacer } from "../../common/pacer";
import { FrameType, NONE } from "../../storage/files/frame";
import type { TwinLog } from "../../storage/twin-log";
import type { ProducerSnapshot } from "../writes/producer-table";
import { type CatalogState, encodeTopic, type StoredSpan } from "./catalog-state";
import type { TopicRow } from "./topic-row";

export const CATALOG_DIRECTORY = "catalog";
/** A generous size for one record, to judge how much of the log is stale. */
const RECORD_BYTES = 200;
const MIN_STALE_BYTES = 1024 * 1024;

const json = (value: unknown): Buffer => Buffer.from(JSON.stringify(value));

/** Changes the catalog's state and logs the change, as a frame in the streams of the groups that it concerns. */
export class Catalog {
  private snapshotBytes = 0;
  private spareChecked = false;

  constructor(
    readonly log: TwinLog,
    readonly state: CatalogState,
    private readonly coordinator: EmbeddedCoordinator,
  ) {}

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

  saveTopic(topic: TopicRow, groups: readonly ReplicaGroup[]): Promise<unknown> {
    this.state.topics.set(topic.id, topic);
    return this.commit(FrameType.topic, encodeTopic(topic), groups);
  }

  deleteTopic(topic: TopicRow, groups: readonly ReplicaGroup[]): Promise<unknown> {
    this.state.forget(topic.id);
    return this.commit(FrameType.topicDeleted, json(topic.id), groups);
  }

  saveSpans(partitionId: number, spans: readonly StoredSpan[], group: ReplicaGroup): Promise<unknown> {
    this.state.spans.set(partitionId, spans);
    return this.commit(FrameType.spans, json([partitionId, spans]), [group]);
  }

  saveOffsetCeiling(group: ReplicaGroup, ceiling: number): Promise<unknown> {
    this.state.offsetCeilings.set(group.id, ceiling);
    return this.commit(FrameType.offsetCeiling, json([group.id, ceiling]), [group]);
  }

  /** Each replica derives this for itself, so it is in no stream. Losing it only makes a replay longer. */
  saveProducers(partitionId: number, snapshot: ProducerSnapshot): void {
    this.state.setProducers(partitionId, snapshot);
    this.log.append(FrameType.producers, json([partitionId, snapshot]), NONE, "interval");
  }

  saveNode(): Promise<void> {
    this.log.append(FrameType.counters, json(this.coordinator.record), NONE, "always");
    return this.log.sync();
  }

  /** Writes the state afresh, in slices, and drops the older files. */
  async snapshot(): Promise<void> {
    await this.log.snapshot(async () => {
      const pacer = new Pacer();
      for (const [type, payload] of this.records()) {
        this.log.append(type, payload, NONE, "interval");
        if (pacer.due) await pacer.rest();
      }
      await this.saveNode();
    });
    this.snapshotBytes = this.log.usedBytes;
  }

  private *records(): Generator<[type: number, payload: Buffer]> {
    const { topics, spans, offsetCeilings, snapshotOffsets } = this.state;
    for (const topic of topics.values()) yield [FrameType.topic, encodeTopic(topic)];
    for (const entry of spans) yield [FrameType.spans, json(entry)];
    for (const entry of offsetCeilings) yield [FrameType.offsetCeiling, json(entry)];
    for (const id of snapshotOffsets.idsWith(0))
      yield [FrameType.producers, json([id, this.state.producersOf(id)])];
  }

  private async commit(type: number, payload: Buffer, groups: readonly ReplicaGroup[]): Promise<unknown> {
    const stamps = groups.map((group) => group.durable.nextStamp());
    this.log.append(type, payload, stamps, "always");
    return Promise.all(groups.map((group) => group.durable.whenCommitted(this.log)));
  }
}
