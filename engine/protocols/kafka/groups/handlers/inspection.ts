import { hasCode } from "../../../../common/errors";
import type { Handlers, KafkaNode } from "../../context";
import { ERROR, Refusal } from "../../errors";
import { startEach } from "../../handlers/each";
import type { ResponseOf } from "../../wire/apis";
import { byTopic, type PartitionSet } from "../consumer/partition-sets";
import type { GroupCoordinator } from "../coordinator";
import type { Group } from "../group";
import type { GroupShard } from "../group-shard";
import { coordinatorRefusalOf, GROUP_NOT_FOUND } from "../refusals";

type Described<Name extends "DescribeGroups" | "ConsumerGroupDescribe"> = NonNullable<
  ResponseOf<Name>["groups"]
>[number];

/** One bit for each operation that a client may do: read, delete and describe. */
const ALL_OPERATIONS = (1 << 3) | (1 << 6) | (1 << 8);
/** Clients take this code as the cue to ask in the other protocol's way. */
const OTHER_PROTOCOL = new Refusal(ERROR.GROUP_ID_NOT_FOUND, "The group is on the other group protocol");

/** Kafka's tools expect an address as Java prints it. */
const hostText = (host: string): string => `/${host}`;

function describeClassic({ membership, isBlank }: Group, version: number): Described<"DescribeGroups"> {
  if (isBlank || membership.type !== "classic") {
    return { state: "Dead", ...(version >= 6 && (isBlank ? GROUP_NOT_FOUND : OTHER_PROTOCOL)) };
  }
  const { state, protocolType, assignor } = membership;
  const isStable = state === "Stable";
  const members = [...membership.members.values()].map((member) => ({
    memberId: member.memberId,
    instanceId: member.instanceId,
    clientId: member.profile.clientId,
    clientHost: hostText(member.profile.clientHost),
    ...(isStable && { metadata: member.metadataFor(assignor), assignment: member.assignment }),
  }));
  return { state, protocolType, protocolName: (isStable && assignor) || "", members };
}

function describeConsumer(
  { membership, isBlank }: Group,
  node: KafkaNode,
): Described<"ConsumerGroupDescribe"> {
  if (isBlank) throw GROUP_NOT_FOUND;
  if (membership.type !== "consumer") throw OTHER_PROTOCOL;
  const named = (set: PartitionSet): { topics: object[] } => ({
    topics: byTopic(set).flatMap(([id, partitions]) => {
      const topic = node.broker.topics.findById(id);
      return topic ? { topicId: node.topicIds.of(topic), name: topic.name, partitions } : [];
    }),
  });
  const { state, generation, assignor } = membership;
  const members = [...membership.members.values()].map((member) => ({
    memberId: member.memberId,
    instanceId: member.instanceId,
    rackId: member.profile.rackId,
    memberEpoch: member.epoch,
    clientId: member.profile.clientId,
    clientHost: hostText(member.profile.clientHost),
    topicNames: member.subscription.names,
    topicPattern: member.subscription.pattern,
    assignment: named(member.assigned),
    target: named(member.target),
  }));
  return { state, groupEpoch: generation, assignmentEpoch: generation, assignor, members };
}

/** An empty filter lets everything pass. */
function filterOf(allowed: readonly string[]): (value: string) => boolean {
  const values = new Set(allowed.map((value) => value.trim().toLowerCase()));
  return (value) => values.size === 0 || values.has(value.toLowerCase());
}

export function inspectionHandlers(
  coordinator: GroupCoordinator,
): Handlers<"ListGroups" | "DescribeGroups" | "ConsumerGroupDescribe"> {
  async function describeEach<Description extends object>(
    request: { readonly groupIds: readonly string[]; readonly includeOperations: boolean },
    describe: (group: Group) => Description,
  ): Promise<{ groups: (Description | Refusal)[] }> {
    const operations = request.includeOperations ? ALL_OPERATIONS : undefined;
    const groups = await startEach(new Set(request.groupIds), (groupId) =>
      coordinator.run(groupId, describe).then(
        (description) => ({ groupId, operations, ...description }),
        (error) => ({ groupId, ...coordinatorRefusalOf(error) }),
      ),
    );
    return { groups };
  }

  /** Rejects while one is loading, since a list that lacked its groups would pass for a whole one. */
  async function ledShards(): Promise<GroupShard[]> {
    const shards = coordinator.table.shards.map((shard) =>
      shard.whenLoaded().catch((error) => (hasCode(error, "NOT_LEADER") ? [] : Promise.reject(error))),
    );
    return (await Promise.all(shards)).flat();
  }

  return {
    async ListGroups({ states, types }) {
      const [hasState, hasType] = [filterOf(states), filterOf(types)];
      const shards = await ledShards().catch(coordinatorRefusalOf);
      if (shards instanceof Refusal) return shards;
      const groups = shards
        .flatMap((shard) => [...shard.groups.values()])
        .map(({ id, membership: { protocolType, state, type } }) => ({
          groupId: id,
          protocolType,
          state,
          type,
        }));
      return { groups: groups.filter(({ state, type }) => hasState(state) && hasType(type)) };
    },

    DescribeGroups: (request, { version }) =>
      describeEach(request, (group) => describeClassic(group, version)),

    ConsumerGroupDescribe: (request, { node }) =>
      describeEach(request, (group) => describeConsumer(group, node)),
  };
}
