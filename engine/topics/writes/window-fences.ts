/**
 * What each partition's leader does for the node that owns a topic's window of ids, the leader of partition 0.
 *
 * A window must hold every id that can still commit. So before a leader gives out a partition's ids, it
 * starts to refuse the appends of all earlier windows, and lets those that it has taken settle.
 */
import { setTimeout as sleep } from "node:timers/promises";
import { BrokerError } from "../../common/errors";
import type { OffsetRange } from "../../storage/key-index/offset-range";
import { labelOf, offsetAppendedAt } from "../partition-reads";
import { asReadFailure } from "../routing/failover";
import {
  changingHands,
  LeaderMethod,
  type Routing,
  requireLeadership,
  requireTerm,
  termOf,
} from "../routing/leader-method";
import type { Partition, Protocol, Topic } from "../types";
import { appendAsLeader, FORWARD_TIMEOUT_MS } from "./publish";
import { type IdPage, readIdPage, type StoredIds } from "./stored-ids";

/** Far longer than a request can be on its way. */
const FENCE_LIFE_MS = 20 * 60 * 1000;
const SETTLE_CHECK_MS = 5;

/** Names a window. */
export interface Claim {
  /** Of partition 0. */
  readonly term: string;
  /** Rises with each window that the owner loads. */
  readonly generation: number;
}

interface LoadRequest {
  readonly claim: Claim;
  readonly lengthMs: number;
  /** Absent for the first page. */
  readonly range: OffsetRange | undefined;
}

interface AppendRequest {
  readonly claim: Claim;
  /** Of the partition. While another node led it, a later window may have been loaded without this one knowing. */
  readonly term: string;
  /** Absent to ask for the high watermark. */
  readonly batch: Buffer | undefined;
  readonly protocol: Protocol;
}

interface Fence {
  claim: Claim;
  usedAt: number;
  readonly appends: Set<Promise<unknown>>;
}

export const ownerOf = ({ topics }: Routing, topic: Topic): Partition =>
  topics.partition(topic, 0) as Partition;

export class WindowFences {
  private readonly byTopicId = new Map<number, Fence>();
  private readonly loads: LeaderMethod<LoadRequest, IdPage>;
  private readonly appends: LeaderMethod<AppendRequest, number>;

  constructor(
    private readonly routing: Routing,
    private readonly now: () => number,
  ) {
    this.loads = new LeaderMethod(routing, "window.load", FORWARD_TIMEOUT_MS, this.serveLoad.bind(this));
    this.appends = new LeaderMethod(
      routing,
      "window.append",
      FORWARD_TIMEOUT_MS,
      this.serveAppend.bind(this),
    );
  }

  async *load(partition: Partition, claim: Claim, lengthMs: number): AsyncGenerator<StoredIds> {
    let range: OffsetRange | undefined;
    do {
      const page: IdPage = await this.loads.call(partition, { claim, lengthMs, range }).catch((error) => {
        throw asReadFailure(partition, error);
      });
      yield* page.found;
      range = page.rest;
    } while (range);
  }

  append(partition: Partition, claim: Claim, batch: Buffer, protocol: Protocol): Promise<number> {
    return this.appends.call(partition, { claim, term: termOf(partition), batch, protocol });
  }

  highWatermarkOf(partition: Partition, claim: Claim, protocol: Protocol): Promise<number> {
    const request = { claim, term: termOf(partition), batch: undefined, protocol };
    return this.appends.call(partition, request).catch((error) => {
      throw asReadFailure(partition, error);
    });
  }

  sweep(): void {
    const usedBefore = performance.now() - FENCE_LIFE_MS;
    for (const [topicId, { usedAt, appends }] of this.byTopicId)
      if (usedAt < usedBefore && appends.size === 0) this.byTopicId.delete(topicId);
  }

  private async serveLoad(partition: Partition, { claim, lengthMs, range }: LoadRequest): Promise<IdPage> {
    const { appends } = this.admit(partition, claim);
    const term = termOf(partition);
    if (!range)
      await Promise.allSettled(appends).then(() => commitOfLog(partition, this.routing.cluster.failoverMs));
    const page = await readIdPage(
      partition,
      range ?? {
        start: await offsetAppendedAt(partition, this.now() - lengthMs),
        end: partition.highWatermark,
      },
    );
    requireTerm(partition, term);
    return page;
  }

  private async serveAppend(partition: Partition, request: AppendRequest): Promise<number> {
    requireTerm(partition, request.term);
    const { appends } = this.admit(partition, request.claim);
    if (!request.batch) return partition.highWatermark;
    const stored = appendAsLeader(partition, request.batch, request.protocol);
    appends.add(stored);
    return stored.finally(() => appends.delete(stored));
  }

  private admit(partition: Partition, claim: Claim): Fence {
    const { topic } = partition;
    const fence = this.byTopicId.get(topic.id) ?? { claim, usedAt: 0, appends: new Set() };
    const isReplaced = fence.claim.term === claim.term && fence.claim.generation > claim.generation;
    if (isReplaced || claim.term !== termOf(ownerOf(this.routing, topic))) throw changingHands(partition);
    fence.claim = claim;
    fence.usedAt = performance.now();
    this.byTopicId.set(topic.id, fence);
    return fence;
  }
}

/** An append whose outcome was reported as unknown is still in the log, and may yet commit. */
async function commitOfLog(partition: Partition, patienceMs: number): Promise<void> {
  const { endOffset, replicaState, spans } = partition;
  // Nothing more commits here, and no other replica can have it.
  if (replicaState.replicas.length === 1 && spans.at(-1)?.log.progress.failure) return;
  const deadline = performance.now() + patienceMs;
  while (partition.highWatermark < endOffset) {
    requireLeadership(partition);
    if (performance.now() > deadline)
      throw new BrokerError(
        "LEADER_NOT_READY",
        `${labelOf(partition)} has messages that wait to be committed`,
      );
    await sleep(SETTLE_CHECK_MS);
  }
}
