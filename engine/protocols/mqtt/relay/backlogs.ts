/**
 * Which relays may be behind. A new subscription must skip what they have yet to pass on, and it would be too slow
 * to ask every relay. So each node notes those whose topic it has just written to or read from.
 */

import { chunksOf } from "../../../common/lists";
import { filterMatches, filtersOverlap } from "../../../common/mqtt-filter";
import { Pacer } from "../../../common/pacer";
import { forEachConcurrently } from "../../../common/serial";
import type { QueueDefinition, QueueStatus } from "../../../queues/types";
import { LeaderRead } from "../../../topics/routing/leader-read";
import { liveNodesOf, partitionsOf, type RelayContext } from "./context";
import type { Starts } from "./types";

const METHOD = "mqtt.relay.backlogs";
const CALL_TIMEOUT_MS = 1_000;
const READS_AT_ONCE = 64;
const STATUSES_AT_ONCE = 1_000;

export const isDone = (status: QueueStatus | undefined): boolean =>
  status?.ready === 0 && status.unacked === 0;

export class Backlogs {
  /** With the number of sweeps since it was last noted. */
  private readonly quietSweeps = new Map<QueueDefinition, number>();
  /** A partition's committed end. */
  readonly ends: LeaderRead<undefined, number>;

  constructor(private readonly context: RelayContext) {
    context.cluster.serve(METHOD, (filter: string) => this.matching(filter));
    this.ends = new LeaderRead(context, "mqtt.relay.end", async ({ highWatermark }) => highWatermark);
  }

  note(relay: QueueDefinition): void {
    this.quietSweeps.set(relay, 0);
  }

  forget(relay: QueueDefinition): void {
    this.quietSweeps.delete(relay);
  }

  /** A node or a partition that does not answer costs a subscriber no message: it may get some older ones. */
  async startsFor(filter: string): Promise<Starts | undefined> {
    const { context } = this;
    const answers = await Promise.all(
      liveNodesOf(context).map((nodeId) =>
        context.cluster.call<string[]>(nodeId, METHOD, filter, CALL_TIMEOUT_MS).catch(() => []),
      ),
    );
    const relays = [...new Set(answers.flat())].flatMap((id) => context.queues.findById(id) ?? []);
    const starts: [partitionId: number, offset: number][] = [];
    for await (const [some, statuses] of this.statusesOf(relays)) {
      const partitions = some.flatMap((relay) =>
        partitionsOf(context, relay).map((each) => ({ relay, each })),
      );
      await forEachConcurrently(partitions, READS_AT_ONCE, async ({ relay, each }) => {
        const status = statuses.get(relay.id);
        // A home hears late of what other nodes have committed.
        if (isDone(status) && status?.node === each.replicaState.leader) return;
        const offset = await this.ends.call(each, undefined).catch(() => 0);
        if (offset > 0) starts.push([each.id, offset]);
      });
    }
    return starts.length > 0 ? Object.fromEntries(starts) : undefined;
  }

  /** Forgets those that have caught up, and have been quiet since before the last sweep. */
  async sweep(): Promise<void> {
    const { quietSweeps } = this;
    const quiet: QueueDefinition[] = [];
    for (const [relay, sweeps] of quietSweeps) {
      if (relay.deleted) quietSweeps.delete(relay);
      else quietSweeps.set(relay, sweeps + 1);
      if (sweeps > 0) quiet.push(relay);
    }
    for await (const [some, statuses] of this.statusesOf(quiet)) {
      for (const relay of some)
        if (isDone(statuses.get(relay.id)) && quietSweeps.get(relay) !== 0) quietSweeps.delete(relay);
    }
  }

  private async *statusesOf(
    relays: readonly QueueDefinition[],
  ): AsyncGenerator<[QueueDefinition[], Map<string, QueueStatus>]> {
    const pacer = new Pacer();
    for (const some of chunksOf(relays, STATUSES_AT_ONCE)) {
      if (pacer.due) await pacer.rest();
      yield [some, await this.context.queues.statuses(some)];
    }
  }

  private matching(filter: string): string[] {
    const ids: string[] = [];
    for (const relay of this.quietSweeps.keys()) {
      const captures = this.context.topics.findById(relay.topicId)?.settings.mqttFilters;
      if (filterMatches(filter, relay.name) || captures?.some((each) => filtersOverlap(filter, each)))
        ids.push(relay.id);
    }
    return ids;
  }
}
