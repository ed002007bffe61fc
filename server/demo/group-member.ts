/** A sample consumer, on the protocol in which the broker assigns. */
import { randomUUID } from "node:crypto";
import { ERROR } from "../../engine/protocols/kafka/errors";
import { APIS } from "../../engine/protocols/kafka/wire/apis";
import { batchesIn, endOffsetOf } from "../../engine/records/batch-header";
import { clientCodec, KafkaClient } from "./kafka-client";

const FETCH_BYTES = 16 * 1024;

export interface SampleGroup {
  readonly id: string;
  readonly topic: string;
  readonly memberCount: number;
  /** What each member can read. */
  readonly messagesPerSecond: number;
  /** How long its last member stalls, out of every six minutes. */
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
  /** By partition: how far it has worked, and the batches that it holds from there on. */
  private readonly fetched = new Map<number, { offset: number; batchEnds: number[] }>();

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

  /** Works through what it has fetched, as much as `seconds` allow, and commits. */
  async consume(seconds: number): Promise<void> {
    const { kafka, codecs, memberId, memberEpoch: generation } = this;
    const { id: groupId, topic: name, messagesPerSecond } = this.group;
    const indexes = this.owned.flatMap(({ partitions }) => partitions);
    this.allowance = Math.min(0, this.allowance) + messagesPerSecond * seconds;
    const committed = await kafka.call(codecs.offsets, { groupId, topics: [{ name, partitions: indexes }] });
    const places = (committed.topics[0]?.partitions ?? []).map(({ index, offset }) => ({
      index,
      offset: Math.max(0, offset),
    }));
    await this.refill(places);
    const partitions = places.map(({ index, offset: committedOffset }, at) => {
      const fetched = this.fetched.get(index) ?? { offset: committedOffset, batchEnds: [] };
      const from = fetched.offset;
      const limit = from + this.allowance / (places.length - at);
      while (fetched.offset < limit && fetched.batchEnds.length > 0)
        fetched.offset = fetched.batchEnds.shift() as number;
      this.allowance -= fetched.offset - from;
      return { index, offset: fetched.offset };
    });
    await kafka.call(codecs.commit, { groupId, memberId, generation, topics: [{ name, partitions }] });
  }

  /** As a real client does, it fetches a message once, and again only if someone else has moved the offset. */
  private async refill(places: readonly { index: number; offset: number }[]): Promise<void> {
    const partitions = places
      .filter(({ index, offset }) => {
        const fetched = this.fetched.get(index);
        return fetched?.offset !== offset || fetched.batchEnds.length === 0;
      })
      .map(({ index, offset }) => ({ index, fetchOffset: offset, maxBytes: FETCH_BYTES }));
    const { topics } = await this.kafka.call(this.codecs.fetch, {
      topics: [{ name: this.group.topic, partitions }],
    });
    for (const [at, { index, records, logStartOffset }] of (topics[0]?.partitions ?? []).entries()) {
      this.fetched.set(index, {
        offset: Math.max(logStartOffset, partitions[at]?.fetchOffset ?? 0),
        batchEnds: Array.from(records ? batchesIn(records) : [], (batch) => endOffsetOf(batch)),
      });
    }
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
