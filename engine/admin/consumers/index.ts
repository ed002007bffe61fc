/** Consumer groups, from any node: a question about one group goes to its coordinator. */

import type { Identity } from "../../access/types";
import { BrokerError, hasCode } from "../../common/errors";
import type { GroupCoordinator } from "../../protocols/kafka/groups/coordinator";
import type { Group } from "../../protocols/kafka/groups/group";
import { rideOutFailover } from "../../topics/routing/failover";
import type { Topic, Topics } from "../../topics/types";
import type { Broker } from "../../types";
import { Sight } from "../gate/sight";
import type { Served } from "../gate/types";
import { SAMPLE_MS } from "../lag/histories";
import type { LagTools } from "../lag/laggards";
import { isLive, SLOW_ANSWER_MS } from "../live-nodes";
import type { MetricsRange } from "../types";
import { type Claimed, GroupList } from "./group-list";
import { GroupViews } from "./group-views";
import { type LagSampler, lagKeyOfGroup } from "./lag-sampler";
import { activeMembersText, applyReset, checkReset, placesOf, targetsOf } from "./reset";
import type { ConsumerAdmin, ConsumerGroupRemoval, ResetOutcome, ResetRequest } from "./types";

const noSuchGroup = (id: string): BrokerError =>
  new BrokerError("GROUP_NOT_FOUND", `There is no consumer group named ${JSON.stringify(id)}`);

const claimed = <Request>(request: Request, identity: Identity): Claimed<Request> => ({
  ...request,
  claim: new Sight(identity).claim,
});

export function createConsumerAdmin(
  broker: Broker,
  coordinator: GroupCoordinator,
  sampler: LagSampler,
  { probes, histories }: LagTools,
): Served<ConsumerAdmin> {
  const { topics, cluster } = broker;
  const views = new GroupViews(broker, probes, sampler, histories);
  const list = new GroupList(broker, coordinator, views);
  coordinator.repeat("lag history", SAMPLE_MS, () => sampler.sample(Date.now()));

  function onCoordinator<Request extends { id: string }, Result>(
    method: string,
    handle: (request: Request, sight: Sight) => Promise<Result>,
  ): (request: Request, identity: Identity) => Promise<Result> {
    cluster.serve(method, (request: Claimed<Request>) =>
      handle(request, Sight.of(broker.access, request.claim)),
    );
    return (request, identity) =>
      rideOutFailover(cluster.failoverMs, async () => {
        const shard = coordinator.table.findShard(request.id);
        if (!shard) throw noSuchGroup(request.id);
        if (isLive(cluster, shard.leader))
          return cluster.call<Result>(shard.leader, method, claimed(request, identity), SLOW_ANSWER_MS);
        throw new BrokerError("LEADER_NOT_READY", "The group has no coordinator at the moment");
      });
  }

  /** `changes` says that `act` writes, so that a failure after it must not invite a second try. */
  async function withGroup<Result>(
    id: string,
    act: (group: Group) => Result | Promise<Result>,
    changes = false,
  ): Promise<Result> {
    let hasChanged = false;
    try {
      return await coordinator.run(id, (group) => {
        if (group.isBlank) throw noSuchGroup(id);
        const result = act(group);
        hasChanged = changes;
        return result;
      });
    } catch (error) {
      if (!hasCode(error, "NOT_LEADER")) throw error;
      const moved = "The group's coordinator has moved";
      if (hasChanged) throw new BrokerError("OUTCOME_UNKNOWN", `${moved}, and the change may have been made`);
      throw new BrokerError("LEADER_NOT_READY", moved);
    }
  }

  return {
    listConsumerGroups: (request, identity) => list.page(claimed(request, identity)),

    getConsumerGroup: onCoordinator("consumers.get", ({ id }, sight) =>
      withGroup(id, (group) => views.viewOf(group, sight)),
    ),

    consumerGroupHistory: onCoordinator(
      "consumers.history",
      ({ id, range }: { id: string; range: MetricsRange }, sight) =>
        withGroup(id, (group) => {
          if (!sampler.isSeenWhole(group, sight)) return [];
          sampler.keepHistoryOf(group);
          return histories.points(lagKeyOfGroup(group), range);
        }),
    ),

    resetConsumerGroup: onCoordinator("consumers.reset", async (request: ResetRequest, sight) => {
      checkReset(request);
      const places = await withGroup(request.id, (group) => placesOf(group, request, topics));
      for (const topic of new Set(places.map((place) => place.topic))) requireReadable(topic, sight);
      const targets = await targetsOf(places, request.time, probes);
      const reset = (group: Group): ResetOutcome => {
        const outcome = applyReset(group, request, targets);
        if (!outcome.dryRun) sampler.noteJump(group);
        return outcome;
      };
      return withGroup(request.id, reset, !request.dryRun);
    }),

    deleteConsumerGroup: onCoordinator(
      "consumers.delete",
      ({ id, dryRun = false }: { id: string; dryRun?: boolean }) =>
        withGroup(id, (group) => remove(group, dryRun, topics), !dryRun),
    ),
  };
}

function requireReadable(topic: Topic, sight: Sight): void {
  if (!sight.hasTopic(topic))
    throw new BrokerError(
      "FORBIDDEN",
      "This needs the permission read on each of the group's topics. Name one in `topic`",
    );
  sight.identity?.require("read", "topic", topic.name);
}

function remove(group: Group, dryRun: boolean, topics: Topics): ConsumerGroupRemoval {
  if (group.hasMembers) {
    throw new BrokerError("OPERATION_REFUSED", `${activeMembersText(group)}. Stop its consumers first.`);
  }
  let offsets = 0;
  for (const [topicId, { size }] of group.offsets.byTopic) if (topics.findById(topicId)) offsets += size;
  if (!dryRun) group.delete();
  return { id: group.id, dryRun, removes: { offsets } };
}
