/** A sample consumer, on the protocol in which the broker assigns. */
import { randomUUID } from "node:crypto";
import { ERROR } from "../../engine/protocols/kafka/errors";
import { APIS } from "../../engine/protocols/kafka/wire/apis";
import { batchesIn, endOffsetOf } from "../../engine/records/batch-header";
import { clientCodec, KafkaClient } from "./kafka-client";

const FETCH_BYTES = 256 * 1024;

export interface SampleGroup {
  readonly id: string;
  readonly topic: string;
  readonly memberCount: number;
  /** What each member can read. */
  readonly messagesPerSecond: number;
  /** Out of every three minutes. */
  readonly stalledSeconds: number;
}

export class GroupMember {
  private readonly kafka: KafkaClient;
  private readonly codecs;
  private readonly memberId = randomUUID();
  private memberEpoch = 0;
  private owned: readonly { topicId: string; partitions: readonly number[] }[] = [];
  /** Batches are read whole, so a large one is paid off over the next turns. */
  private allowance = 0;

  constructor(
    private readonly group: SampleGroup,
    clientId: string,
    address: { host: string; port: number },
  ) {
    this.kafka = new KafkaClient(address);
    this.codecs = {
      heartbeat: clientCodec(APIS.ConsumerGroupHeartbeat, 1, clientId),
      offsets: clientCodec(APIS.OffsetFetch, 5, clientId),
      fetch: clientCodec(APIS.Fetch, 11, clientId),
      commit: clientCodec(APIS.OffsetCommit, 9, clientId),
    };
  }

  heartbeat(): Promise<void> {
    return this.sendEpoch(this.memberEpoch);
  }

  leave(): Promise<void> {
    return this.sendEpoch(-1);
  }

  /** Reads on from the committed offsets, as much as `seconds` of work allow, and commits. */
  async consume(seconds: number): Promise<void> {
    const { kafka, codecs, memberId, memberEpoch: generation } = this;
    const { id: groupId, topic: name, messagesPerSecond } = this.group;
    const indexes = this.owned.flatMap(({ partitions }) => partitions);
    this.allowance = Math.min(0, this.allowance) + messagesPerSecond * seconds;
    const committed = await kafka.call(codecs.offsets, { groupId, topics: [{ name, partitions: indexes }] });
    const starts = (committed.topics[0]?.partitions ?? []).map(({ index, offset }) => ({
      index,
      fetchOffset: Math.max(0, offset),
      maxBytes: FETCH_BYTES,
    }));
    const fetched = await kafka.call(codecs.fetch, { topics: [{ name, partitions: starts }] });
    const partitions = (fetched.topics[0]?.partitions ?? []).map(
      ({ index, records, logStartOffset }, at, all) => {
        const from = Math.max(logStartOffset, starts[at]?.fetchOffset ?? 0);
        const limit = from + this.allowance / (all.length - at);
        let offset = from;
        for (const batch of records ? batchesIn(records) : [])
          if (offset < limit) offset = endOffsetOf(batch);
        this.allowance -= offset - from;
        return { index, offset };
      },
    );
    await kafka.call(codecs.commit, { groupId, memberId, generation, topics: [{ name, partitions }] });
  }

  private async sendEpoch(memberEpoch: number): Promise<void> {
    const { memberId, owned, group } = this;
    const answer = await this.kafka.call(this.codecs.heartbeat, {
      groupId: group.id,
      memberId,
      memberEpoch,
      rebalanceTimeoutMs: 60_000,
      topicNames: [group.topic],
      owned,
    });
    const isIn = answer.errorCode === ERROR.NONE;
    this.memberEpoch = isIn ? answer.memberEpoch : 0;
    this.owned = isIn ? (answer.assignment?.topics ?? owned) : [];
  }
}
