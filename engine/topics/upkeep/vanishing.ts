/**
 * Ends the topics that MQTT made, once they are empty and idle. A partition's leader proposes it. The catalog's
 * leader seals the topic, and deletes it only if every node, with the seal on its disk, still has no objection.
 * So no leader, present or next, can have taken a write that the deletion loses.
 */
import type { PeerCalls } from "../../cluster/peers";
import { Fifo } from "../../common/fifo";
import { RowTable } from "../../common/row-table";
import type { TopicRow } from "../catalog/topic-row";
import type { Holders } from "../holds/holders";
import { LocalPartition } from "../local-partition";
import { OBJECTIONS_METHOD, type Proposal } from "../objections";
import type { PartitionHost } from "../partition-host";
import type { TopicChanges } from "../topic-editor";

const IDLE_MS = 10 * 60 * 1000;
/** A restart empties every `memory` topic at once. Their devices get this long to return, and the rest go bit by bit. */
const SPREAD_AFTER_START_MS = 60 * 60 * 1000;
const TOPICS_PER_RUN = 256;
const ROW = { endOffset: 0, dueAt: 1 } as const;

export class Vanishing {
  /** By topic id: where it ended when it was found empty, and when it will have been idle for long enough. */
  private readonly rows = new RowTable(2);
  private readonly due = new Fifo<Proposal>();
  private readonly startedAt: number;

  constructor(
    private readonly host: PartitionHost,
    private readonly holders: Holders,
    private readonly changes: Pick<TopicChanges, "vanish" | "catchUp">,
    calls: PeerCalls,
    private readonly lookAt: (topic: TopicRow, time: number) => void,
  ) {
    this.startedAt = host.storage.context.now();
    calls.serve(OBJECTIONS_METHOD, async (proposals: readonly Proposal[]) => {
      await changes.catchUp();
      await host.catalog.log.sync();
      return proposals.map((proposal) => this.objectsTo(proposal));
    });
  }

  reviewAtStart(topic: TopicRow): void {
    // Ids follow one another, so the remainder spreads them evenly.
    this.review(topic, ((topic.id % 1_000) / 1_000) * SPREAD_AFTER_START_MS);
  }

  /** Call it when the topic may have become empty, and at the times that it asks for. */
  review(topic: TopicRow, graceMs = 0): void {
    if (!topic.definition.mayVanish || topic.deleted) return;
    const { id } = topic;
    const { sizeBytes, endOffset, role } = this.partitionOf(topic);
    if (sizeBytes > 0) return;
    const now = this.host.storage.context.now();
    const dueAt = this.rows.get(id, ROW.endOffset) === endOffset ? this.rows.get(id, ROW.dueAt) : 0;
    if (dueAt <= now) {
      if (dueAt > 0 && role === "leader") this.due.push({ topicId: id, endOffset });
      this.rows.set(id, ROW.endOffset, endOffset);
      this.rows.set(id, ROW.dueAt, now + IDLE_MS + graceMs);
    }
    this.lookAt(topic, this.rows.get(id, ROW.dueAt));
  }

  forget(topicId: number): void {
    this.rows.delete(topicId);
  }

  /** A topic that stays, for whatever reason, is proposed again when it has been idle as long again. */
  async run(): Promise<void> {
    const attempts: Promise<void>[] = [];
    while (attempts.length < TOPICS_PER_RUN && this.due.length > 0) {
      const { topicId, endOffset } = this.due.shift() as Proposal;
      const topic = this.host.catalog.state.topics.get(topicId);
      if (!topic || this.partitionOf(topic).endOffset !== endOffset) continue;
      const usedUpTo = Math.max(endOffset, this.host.catalog.state.offsetCeilings.get(-topicId) ?? 0);
      attempts.push(this.changes.vanish(topic, { endOffset, usedUpTo }));
    }
    await Promise.allSettled(attempts);
  }

  private objectsTo({ topicId, endOffset }: Proposal): boolean {
    const topic = this.host.catalog.state.topics.get(topicId);
    // Protocols add their holders some time after the start.
    const isStarting = this.host.storage.context.now() - this.startedAt < IDLE_MS;
    return (
      !topic || isStarting || this.partitionOf(topic).endOffset > endOffset || this.holders.refersTo(topic)
    );
  }

  private partitionOf(topic: TopicRow): LocalPartition {
    return LocalPartition.at(this.host, topic, 0) as LocalPartition;
  }
}
