/** Publishing through any node: finds who must take the records, and rides out a failover. */
import { BrokerError, hasCode, messageOf } from "../../common/errors";
import { buildBatchAs } from "../../records/build-batch";
import { recordsOf } from "../../records/read-records";
import type { NewRecord } from "../../records/record";
import { WRITER } from "../../records/writer";
import { labelOf } from "../partition-reads";
import { rideOutFailover } from "../routing/failover";
import { LeaderMethod, type Routing } from "../routing/leader-method";
import type { Partition, Protocol } from "../types";
import { DuplicateFilter, type PublishOutcome } from "./duplicates";
import { appendAsLeader, FORWARD_TIMEOUT_MS } from "./publish";
import { idOf } from "./stored-ids";
import { ownerOf } from "./window-fences";

/** The owner may have to load the topic's window first. */
const OWNER_TIMEOUT_MS = 60_000;

interface Forwarded {
  readonly batch: Buffer;
  readonly protocol: Protocol;
}

export class Forwarder {
  readonly duplicates: DuplicateFilter;
  private readonly toLeader: LeaderMethod<Forwarded, number>;
  private readonly toOwner: LeaderMethod<Forwarded & { readonly index: number }, PublishOutcome>;

  constructor(
    private readonly routing: Routing,
    now: () => number,
  ) {
    this.duplicates = new DuplicateFilter(routing, now);
    this.toLeader = new LeaderMethod(
      routing,
      "publish",
      FORWARD_TIMEOUT_MS,
      (partition, { batch, protocol }) => appendAsLeader(partition, batch, protocol),
    );
    this.toOwner = new LeaderMethod(routing, "publish.once", OWNER_TIMEOUT_MS, async ({ topic }, request) => {
      const partition = routing.topics.partition(topic, request.index);
      if (!partition) throw new BrokerError("LEADER_NOT_READY", "The topic's partitions are being added");
      return this.duplicates.publish(partition, await recordsOf(request.batch), request.protocol);
    });
  }

  async publish(
    partition: Partition,
    records: readonly NewRecord[],
    protocol: Protocol,
  ): Promise<PublishOutcome> {
    try {
      return await rideOutFailover(this.routing.cluster.failoverMs, () =>
        this.attempt(partition, records, protocol),
      );
    } catch (error) {
      if (!hasCode(error, "OUTCOME_UNKNOWN")) throw error;
      const doubt = `${labelOf(partition)} may or may not have stored the messages`;
      throw new BrokerError("OUTCOME_UNKNOWN", `${doubt}: ${messageOf(error)}`);
    }
  }

  private async attempt(
    partition: Partition,
    records: readonly NewRecord[],
    protocol: Protocol,
  ): Promise<PublishOutcome> {
    const { topic, index } = partition;
    if (topic.settings.dedupWindowMs === 0 || records.every((record) => idOf(record) === undefined)) {
      const baseOffset = await this.toLeader.call(partition, {
        batch: buildBatchAs(WRITER[protocol], records),
        protocol,
      });
      return { baseOffset, count: records.length, duplicates: 0 };
    }
    const owner = ownerOf(this.routing, topic);
    return owner.role === "leader"
      ? this.duplicates.publish(partition, records, protocol)
      : this.toOwner.call(owner, { index, batch: buildBatchAs(WRITER[protocol], records), protocol });
  }
}
