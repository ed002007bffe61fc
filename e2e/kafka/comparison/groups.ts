import { connectRawClient } from "../../../engine/protocols/kafka/testing/raw-client";
import { inPartition, makeTopic } from "./steps";

const TOPIC = "consumed";
/** A consumer's subscription to no topics, in version 0. */
const SUBSCRIPTION = Buffer.from("000000000000ffffffff", "hex");
const LOADING = [14, 15, 16];

export async function whenCoordinated({ until }, groupId) {
  await until("FindCoordinator", { keys: [groupId] }, ({ coordinators }) => coordinators[0].errorCode === 0);
  await until(
    "OffsetFetch",
    { groups: [{ groupId }] },
    ({ groups }) => !LOADING.includes(groups[0].errorCode),
  );
}

export async function classicGroupScript(broker) {
  const { ask, note, call, until } = broker;
  const groupId = "classic";
  await makeTopic(broker, TOPIC, 2);
  for (const id of [groupId, "missing", "plain"]) await whenCoordinated(broker, id);
  await ask("find", "FindCoordinator", { keys: [groupId] });
  await ask("find 0", "FindCoordinator", { key: groupId }, 0);

  const joining = {
    groupId,
    sessionTimeoutMs: 60_000,
    rebalanceTimeoutMs: 60_000,
    protocolType: "consumer",
    protocols: [{ name: "range", metadata: SUBSCRIPTION }],
  };
  const join = (label, more) => ask(label, "JoinGroup", { ...joining, ...more });
  await join("join no group", { groupId: "" });
  await join("join with a short session", { sessionTimeoutMs: 1 });
  await join("join with no protocol", { protocols: [] });
  await join("join as a stranger", { memberId: "stranger" });
  const { memberId } = await join("join without an id");
  const { generation } = await join("join", { memberId });
  const member = { groupId, memberId, generation };
  const commit = (label, more, partition, name = TOPIC) =>
    ask(label, "OffsetCommit", { ...inPartition(name, { offset: 5, ...partition }), ...member, ...more });
  await commit("commit before the sync");
  const syncing = { ...member, protocolType: "consumer", protocolName: "range" };
  await ask("sync an old generation", "SyncGroup", { ...syncing, generation: 9 });
  await ask("sync another protocol", "SyncGroup", { ...syncing, protocolName: "other" });
  await ask("sync", "SyncGroup", { ...syncing, assignments: [{ memberId, assignment: SUBSCRIPTION }] });
  await join("join with another protocol", { protocolType: "connect" });
  await ask("heartbeat", "Heartbeat", member);
  await ask("heartbeat of another generation", "Heartbeat", { ...member, generation: 9 });
  await ask("heartbeat of a stranger", "Heartbeat", { ...member, memberId: "stranger" });
  await ask("heartbeat in a missing group", "Heartbeat", { ...member, groupId: "missing" });

  await commit("commit", {}, { metadata: "note" });
  await commit("commit in another generation", { generation: 9 });
  await commit("commit from outside", { generation: -1, memberId: "" });
  await commit("commit in a missing group", { groupId: "missing" });
  await commit("commit without a group", { groupId: "plain", generation: -1, memberId: "" });
  await commit("commit to a missing topic", {}, {}, "missing");
  await commit("commit to a missing partition", {}, { index: 7 });
  await commit("commit with a long note", {}, { metadata: "x".repeat(5000) });
  const some = [{ name: TOPIC, partitions: [0, 1] }];
  await ask("fetch offsets", "OffsetFetch", {
    groups: [{ groupId, topics: some }, { groupId: "plain" }, { groupId: "missing", topics: some }],
  });
  await ask("fetch offsets 1", "OffsetFetch", { groupId, topics: some }, 1);
  await ask("describe", "DescribeGroups", { groupIds: [groupId, "plain", "missing"] });
  await ask("describe 5", "DescribeGroups", { groupIds: ["missing"] }, 5);
  await ask("describe as a new group", "ConsumerGroupDescribe", { groupIds: [groupId] });
  note("list", await until("ListGroups", { types: ["classic"] }, ({ errorCode }) => errorCode === 0));
  await ask("list the stable", "ListGroups", { states: ["stable"], types: ["classic"] });
  await ask("delete a group in use", "DeleteGroups", { groupIds: [groupId, "missing"] });

  const other = connectRawClient(broker.port);
  const second = other.call("JoinGroup", joining, 3);
  note("heartbeat in a rebalance", await until("Heartbeat", member, ({ errorCode }) => errorCode !== 0));
  note("join again", { ...(await call("JoinGroup", { ...joining, memberId })), members: undefined });
  note("join as a follower", await second);
  other.socket.end();
  const members = [memberId, (await second).memberId, "stranger"].map((id) => ({ memberId: id }));
  await ask("leave", "LeaveGroup", { groupId, members });
  await ask("leave a missing group", "LeaveGroup", { groupId: "missing", memberId }, 1);
  await ask("delete an offset", "OffsetDelete", { groupId, ...inPartition(TOPIC) });
  await ask("delete an offset of a missing group", "OffsetDelete", {
    groupId: "missing",
    ...inPartition(TOPIC),
  });
  await ask("delete groups", "DeleteGroups", { groupIds: ["plain"] });
  await ask("fetch deleted offsets", "OffsetFetch", { groups: [{ groupId }, { groupId: "plain" }] });
}

export async function consumerGroupScript(broker) {
  const { ask, note, until } = broker;
  const groupId = "modern";
  await makeTopic(broker, "subscribed", 2);
  for (const id of [groupId, "absent"]) await whenCoordinated(broker, id);
  const member = { groupId, memberId: "first" };
  const joining = { ...member, rebalanceTimeoutMs: 60_000, topicNames: ["subscribed"], owned: [] };
  const beat = (label, body) => ask(label, "ConsumerGroupHeartbeat", body);
  await beat("join no group", { ...joining, groupId: "" });
  await beat("join without an id", { ...joining, memberId: "" });
  await beat("join without a subscription", { ...joining, topicNames: null });
  await beat("join without a timeout", { ...joining, rebalanceTimeoutMs: -1 });
  await beat("join with an unknown assignor", { ...joining, assignor: "lottery" });
  await beat("join with a bad pattern", { ...joining, topicPattern: "(" });
  await beat("heartbeat in a missing group", { ...member, groupId: "absent", memberEpoch: 1 });

  const joined = await until(
    "ConsumerGroupHeartbeat",
    joining,
    ({ assignment }) => assignment?.topics.length > 0,
  );
  note("join", joined);
  const { memberEpoch, assignment } = joined;
  await beat("heartbeat", { ...member, memberEpoch, owned: assignment.topics });
  await beat("heartbeat of a stranger", { ...member, memberId: "stranger", memberEpoch });
  const commit = (label, generation) =>
    ask(label, "OffsetCommit", { ...member, generation, ...inPartition("subscribed", { offset: 1 }) });
  await commit("commit", memberEpoch);
  await commit("commit in a later epoch", memberEpoch + 1);
  await ask("fetch offsets in a later epoch", "OffsetFetch", {
    groups: [{ ...member, memberEpoch: memberEpoch + 1 }],
  });
  await ask("describe", "ConsumerGroupDescribe", { groupIds: [groupId, "absent"] });
  await ask("describe as a classic group", "DescribeGroups", { groupIds: [groupId] });
  await ask("delete an offset in use", "OffsetDelete", { groupId, ...inPartition("subscribed") });
  await beat("heartbeat in a later epoch", { ...member, memberEpoch: memberEpoch + 1 });
  await beat("leave", { ...member, memberEpoch: -1 });
  await ask("delete", "DeleteGroups", { groupIds: [groupId] });
}
