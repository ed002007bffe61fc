/** Consumer groups, from any node: a question about one group goes to its coordinator. */
import { BrokerError } from "../../common/errors";
import type { GroupCoordinator } from "../../protocols/kafka/groups/coordinator";
import type { Group } from "../../protocols/kafka/groups/group";
import type { Broker } from "../../types";
import { isLive, SLOW_ANSWER_MS } from "../live-nodes";
import type { MetricsRange } from "../types";
import { GroupList } from "./group-list";
import { GroupViews } from "./group-views";
import { SAMPLE_MS } from "./lag-history";
import { LagSampler } from "./lag-sampler";
import { PartitionProbes } from "./partition-probes";
import { activeMembersText, applyReset, checkReset, placesOf, targetsOf } from "./reset";
import type { ConsumerAdmin, ResetRequest } from "./types";

const noSuchGroup = (id: string): BrokerError =>
  new BrokerError("GROUP_NOT_FOUND", `There is no consumer group named ${JSON.stringify(id)}`);

export function createConsumerAdmin(broker: Broker, coordinator: GroupCoordinator): ConsumerAdmin {
  const { topics, cluster } = broker;
  const probes = new PartitionProbes(broker);
  const sampler = new LagSampler(coordinator, topics, probes);
  const views = new GroupViews(broker, probes, sampler);
  const list = new GroupList(broker, coordinator, views);
  coordinator.repeat("lag history", SAMPLE_MS, () => sampler.sample(Date.now()));

  function onCoordinator<Request extends { id: string }, Result>(
    method: string,
    handle: (request: Request) => Promise<Result>,
  ): (request: Request) => Promise<Result> {
    cluster.serve(method, handle);
    return async (request) => {
      const leader = coordinator.table.findShard(request.id)?.leader;
      if (leader === undefined) throw noSuchGroup(request.id);
      if (isLive(cluster, leader)) return cluster.call(leader, method, request, SLOW_ANSWER_MS);
      throw new BrokerError("LEADER_NOT_READY", "The group has no coordinator at the moment");
    };
  }

  const withGroup = <Result>(id: string, act: (group: Group) => Result | Promise<Result>): Promise<Result> =>
    coordinator.run(id, (group) => {
      if (group.isBlank) throw noSuchGroup(id);
      return act(group);
    });

  return {
    listConsumerGroups: (request) => list.page(request),

    getConsumerGroup: onCoordinator("consumers.get", ({ id }) =>
      withGroup(id, (group) => views.viewOf(group)),
    ),

    consumerGroupHistory: onCoordinator(
      "consumers.history",
      ({ id, range }: { id: string; range: MetricsRange }) =>
        withGroup(id, (group) => sampler.keepHistoryOf(group)?.points(range) ?? []),
    ),

    resetConsumerGroup: onCoordinator("consumers.reset", async (request: ResetRequest) => {
      checkReset(request);
      const places = await withGroup(request.id, (group) => placesOf(group, request, topics));
      const targets = await targetsOf(places, request.time, probes);
      return withGroup(request.id, (group) => {
        const outcome = applyReset(group, request, targets);
        if (!outcome.dryRun) sampler.noteJump(group);
        return outcome;
      });
    }),

    deleteConsumerGroup: onCoordinator(
      "consumers.delete",
      ({ id, dryRun = false }: { id: string; dryRun?: boolean }) =>
        withGroup(id, (group) => {
          if (group.hasMembers) {
            throw new BrokerError(
              "OPERATION_REFUSED",
              `${activeMembersText(group)}. Stop its consumers first.`,
            );
          }
          let offsets = 0;
          for (const [topicId, { size }] of group.offsets.byTopic)
            if (topics.findById(topicId)) offsets += size;
          if (!dryRun) group.delete();
          return { id, dryRun, removes: { offsets } };
        }),
    ),
  };
}
