import type { RequestContext } from "../context";
import type { Refusal } from "../errors";
import {
  CONSUMER_PROTOCOL_TYPE,
  readAssignment,
  readSubscription,
  writeAssignment,
  writeSubscription,
} from "../groups/classic/consumer-protocol";
import type { GROUP_APIS } from "../groups/wire/apis";
import { startEach } from "../handlers/each";
import { KEY_TYPE } from "../handlers/find-coordinator";
import type { RequestOf, ResponseOf } from "../wire/apis";
import type { Rights } from "./rights";
import { byPartition, type Guard, type Guards, refuseTopics, sift, visible, visibleTopics } from "./sift";

/** Kafka's bit for each operation on a group. */
const OPERATION_BITS = { read: 1 << 3, manage: 1 << 6, describe: 1 << 8 } as const;

const asMember = async <Request extends { readonly groupId: string }, Response>(
  request: Request,
  { rights }: RequestContext,
  handle: (request: Request) => Promise<Response>,
): Promise<Response | Refusal> => rights.refusalOf("read", "group", request.groupId) ?? handle(request);

function operationsOn(groupId: string, rights: Rights): number {
  const actions = Object.keys(OPERATION_BITS) as (keyof typeof OPERATION_BITS)[];
  return actions.reduce(
    (bits, each) => bits | (rights.allows(each, "group", groupId) ? OPERATION_BITS[each] : 0),
    0,
  );
}

async function describeEach<
  Request extends RequestOf<"DescribeGroups">,
  Result extends { readonly groupId?: string | undefined },
>(
  request: Request,
  { rights }: RequestContext,
  handle: (request: Request) => Promise<{ readonly groups?: readonly Result[] | undefined }>,
): Promise<{ groups: (Result | ({ groupId: string } & Refusal))[] }> {
  const { allowed, refused } = await sift(request.groupIds, (id) =>
    rights.refusalOf("describe", "group", id),
  );
  const { groups = [] } = await handle({ ...request, groupIds: allowed });
  const described = groups.map((group) =>
    request.includeOperations ? { ...group, operations: operationsOn(group.groupId ?? "", rights) } : group,
  );
  return { groups: [...described, ...refused.map(([groupId, refusal]) => ({ groupId, ...refusal }))] };
}

/** A pattern may match topics that a member must not learn of. */
async function hideTopics(
  response: ResponseOf<"ConsumerGroupDescribe">,
  rights: Rights,
): Promise<ResponseOf<"ConsumerGroupDescribe">> {
  const groups = (response.groups ?? []).map(async (group) => {
    const members = (group.members ?? []).map(async (member) => ({
      ...member,
      topicNames: await visible(member.topicNames, rights, "topic", (name) => name),
      assignment: { topics: await visibleTopics(member.assignment?.topics, rights) },
      target: { topics: await visibleTopics(member.target?.topics, rights) },
    }));
    return { ...group, members: await Promise.all(members) };
  });
  return { groups: await Promise.all(groups) };
}

type ClassicGroup = NonNullable<ResponseOf<"DescribeGroups">["groups"]>[number];
type ClassicMember = NonNullable<ClassicGroup["members"]>[number];

/** A member with nothing to hide keeps its own bytes. Any other loses the assignor's, which may name topics too. */
async function hideMemberTopics(member: ClassicMember, rights: Rights): Promise<ClassicMember> {
  const subscribed = (member.metadata && readSubscription(member.metadata)) ?? [];
  const assigned = (member.assignment && readAssignment(member.assignment)) ?? [];
  const names = await visible(subscribed, rights, "topic", (name) => name);
  const shares = await visible(assigned, rights, "topic", ({ topic }) => topic);
  if (names.length === subscribed.length && shares.length === assigned.length) return member;
  return { ...member, metadata: writeSubscription(names), assignment: writeAssignment(shares) };
}

const describeClassic: Guard<"DescribeGroups"> = async (request, context, handle) => {
  const described: { groups: ClassicGroup[] } = await describeEach(request, context, handle);
  const groups = await startEach(described.groups, async (group) => {
    if (group.protocolType !== CONSUMER_PROTOCOL_TYPE) return group;
    const members = await startEach(group.members ?? [], (member) =>
      hideMemberTopics(member, context.rights),
    );
    return { ...group, members };
  });
  return { groups };
};

const offsetFetch: Guard<"OffsetFetch"> = async (request, { rights, version }, handle) => {
  type Question = Pick<RequestOf<"OffsetFetch">, "groupId" | "topics">;
  type Answer = NonNullable<ResponseOf<"OffsetFetch">["groups"]>[number];
  const answer = async <Asked extends Question>(
    question: Asked,
    ask: (asked: Asked) => Promise<Answer>,
  ): Promise<Answer> => {
    const { groupId, topics } = question;
    const refusal = rights.refusalOf("describe", "group", groupId);
    // Version 1 has no error code but the partitions' own.
    if (refusal) return { groupId, ...refusal, ...(version < 2 && refuseTopics(topics ?? [], refusal)) };
    if (topics) return byPartition("describe", { ...question, topics }, rights, ask);
    const all = await ask(question);
    return { ...all, topics: await visibleTopics(all.topics, rights) };
  };
  if (version < 8) return answer(request, handle);
  const distinct = new Map(request.groups.toReversed().map((question) => [question.groupId, question]));
  const groups = await startEach([...distinct.values()].toReversed(), (question) =>
    answer(question, async (asked) => (await handle({ ...request, groups: [asked] })).groups?.[0] ?? {}),
  );
  return { groups };
};

export const GROUP_GUARDS: Guards<keyof typeof GROUP_APIS | "FindCoordinator"> = {
  JoinGroup: asMember,
  SyncGroup: asMember,
  Heartbeat: asMember,
  LeaveGroup: asMember,
  OffsetFetch: offsetFetch,
  DescribeGroups: describeClassic,
  ConsumerGroupDescribe: async (request, context, handle) =>
    hideTopics(await describeEach(request, context, handle), context.rights),

  async FindCoordinator(request, { rights, version }, handle) {
    const resource = request.keyType === KEY_TYPE.transaction ? "transaction" : "group";
    if (version < 4) return rights.refusalOf("describe", resource, request.key) ?? handle(request);
    const { allowed, refused } = await sift(request.keys, (key) =>
      rights.refusalOf("describe", resource, key),
    );
    const { coordinators = [] } = await handle({ ...request, keys: allowed });
    return { coordinators: [...coordinators, ...refused.map(([key, refusal]) => ({ key, ...refusal }))] };
  },

  async ConsumerGroupHeartbeat(request, context, handle) {
    const { rights, node } = context;
    const { refused } = await sift(request.topicNames ?? [], (name) =>
      rights.refusalOf("describe", "topic", name),
    );
    const refusal = rights.refusalOf("read", "group", request.groupId) ?? refused[0]?.[1];
    if (refusal) return refusal;
    const response = await handle(request);
    if (!response.assignment) return response;
    const nameOf = ({ topicId = "" }): string | undefined => node.topicIds.find(topicId)?.name;
    return {
      ...response,
      assignment: { topics: await visible(response.assignment.topics, rights, "topic", nameOf) },
    };
  },

  async OffsetCommit(request, { rights }, handle) {
    const refusal = rights.refusalOf("read", "group", request.groupId);
    return refusal ? refuseTopics(request.topics, refusal) : byPartition("read", request, rights, handle);
  },

  OffsetDelete: async (request, { rights }, handle) =>
    rights.refusalOf("manage", "group", request.groupId) ?? byPartition("read", request, rights, handle),

  async DeleteGroups(request, { rights }, handle) {
    const { allowed, refused } = await sift(request.groupIds, (id) =>
      rights.refusalOf("manage", "group", id),
    );
    const { results = [] } = await handle({ groupIds: allowed });
    return { results: [...results, ...refused.map(([groupId, refusal]) => ({ groupId, ...refusal }))] };
  },

  async ListGroups(request, { rights }, handle) {
    const response = await handle(request);
    return { ...response, groups: await visible(response.groups, rights, "group", ({ groupId }) => groupId) };
  },
};
