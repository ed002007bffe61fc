import { expect, test } from "vitest";
import { auditedBefore } from "../../../access/testing/audit";
import { ERROR } from "../errors";
import {
  readAssignment,
  readSubscription,
  writeAssignment,
  writeSubscription,
} from "../groups/classic/consumer-protocol";
import { batchOf, startKafka, versionsOf } from "../testing/kafka-fixture";
import { APIS } from "../wire/apis";

const AUTHORIZATION_CODES = {
  topic: ERROR.TOPIC_AUTHORIZATION_FAILED,
  group: ERROR.GROUP_AUTHORIZATION_FAILED,
  transaction: ERROR.TRANSACTIONAL_ID_AUTHORIZATION_FAILED,
  role: ERROR.CLUSTER_AUTHORIZATION_FAILED,
};
/** Earlier ones are refused anyway, or have no error code. */
const FIRST_VERSIONS = { Produce: 3, DescribeLogDirs: 3 };
const ACTIONS = ["read", "write", "manage"];

const topics = [{ name: "t", partitions: [{ index: 0 }] }];
const indexes = [{ name: "t", partitions: [0] }];
const resources = [{ type: 2, name: "t" }];
const [groupId, transactionalId] = ["g", "x"];

/** Each request, and all that it needs. Those that list what a client may see have a test of their own. */
const NEEDS = {
  ApiVersions: [{}],
  DescribeCluster: [{}],
  ListGroups: [{}],
  ListTransactions: [{}],
  ListPartitionReassignments: [{}],
  DescribeLogDirs: [{}, "view role"],
  Produce: [{ acks: -1, transactionalId, topics }, "write topic", "write transaction"],
  Fetch: [{ topics }, "read topic"],
  ListOffsets: [{ topics }, "describe topic"],
  OffsetForLeaderEpoch: [{ topics }, "describe topic"],
  Metadata: [{ topics }, "describe topic"],
  DescribeConfigs: [{ resources }, "describe topic"],
  AlterConfigs: [{ resources, validateOnly: true }, "manage topic"],
  IncrementalAlterConfigs: [{ resources, validateOnly: true }, "manage topic"],
  CreateTopics: [{ topics }, "manage topic"],
  CreatePartitions: [{ topics }, "manage topic"],
  DeleteRecords: [{ topics }, "manage topic"],
  DeleteTopics: [{ topics: [{ name: "gone" }], names: ["gone"] }, "manage topic"],
  FindCoordinator: [{ key: groupId, keys: [groupId] }, "describe group"],
  JoinGroup: [{ groupId }, "read group"],
  SyncGroup: [{ groupId }, "read group"],
  Heartbeat: [{ groupId }, "read group"],
  LeaveGroup: [{ groupId }, "read group"],
  ConsumerGroupHeartbeat: [{ groupId, topicNames: ["t"] }, "read group", "describe topic"],
  OffsetCommit: [{ groupId, topics }, "read group", "read topic"],
  OffsetFetch: [
    { groupId, topics: indexes, groups: [{ groupId, topics: indexes }] },
    "describe group",
    "describe topic",
  ],
  OffsetDelete: [{ groupId, topics }, "manage group", "read topic"],
  DescribeGroups: [{ groupIds: [groupId] }, "describe group"],
  ConsumerGroupDescribe: [{ groupIds: [groupId] }, "describe group"],
  DeleteGroups: [{ groupIds: [groupId] }, "manage group"],
  InitProducerId: [{ transactionalId }, "write transaction"],
  AddPartitionsToTxn: [{ transactionalId, topics: indexes }, "write transaction", "write topic"],
  AddOffsetsToTxn: [{ transactionalId, groupId }, "write transaction", "read group"],
  TxnOffsetCommit: [{ transactionalId, groupId, topics }, "write transaction", "read group", "read topic"],
  EndTxn: [{ transactionalId }, "write transaction"],
  WriteTxnMarkers: [{ markers: [{ topics: indexes }] }, "manage topic"],
  DescribeProducers: [{ topics: indexes }, "read topic"],
  DescribeTransactions: [{ transactionalIds: [transactionalId] }, "describe transaction"],
};

async function startSecure() {
  const kafka = await startKafka();
  const { editor } = kafka.broker.access;
  await editor.putUsers([
    { name: "admin", role: "admin", password: "secret" },
    { name: "app", password: "secret" },
  ]);
  const tryLogIn = async (user, password = "secret") => {
    const client = kafka.dial();
    await client.call("SaslHandshake", { mechanism: "PLAIN" });
    return {
      ...client,
      answer: await client.call("SaslAuthenticate", { token: Buffer.from(`\0${user}\0${password}`) }),
    };
  };
  const grant = (resource, pattern, ...actions) =>
    editor.addRules([{ user: "app", resource, pattern, actions }]);
  return { ...kafka, editor, tryLogIn, grant, app: await tryLogIn("app") };
}

function authorizationCodesIn(response) {
  const codes = [...JSON.stringify(response).matchAll(/"errorCode":(\d+)/g)].map(([, code]) => Number(code));
  return [...new Set(codes)].filter((code) => Object.values(AUTHORIZATION_CODES).includes(code));
}

test("every request is served with just what it needs, and refused with all but any one of that", async () => {
  const { broker, editor, app, grant } = await startSecure();
  expect([...Object.keys(NEEDS), "SaslHandshake", "SaslAuthenticate"].sort()).toEqual(
    Object.keys(APIS).sort(),
  );
  const setRules = async (role, rules) => {
    for (const id of [...broker.access.store.book.rules.keys()]) await editor.deleteRule(id);
    await editor.putUsers([{ name: "app", role }]);
    for (const [resource, actions] of rules) if (actions.length > 0) await grant(resource, "*", ...actions);
  };
  for (const [name, [request, ...texts]] of Object.entries(NEEDS)) {
    const needs = texts.map((text) => text.split(" "));
    const expectCodes = async (codes) => {
      for (const version of versionsOf(name, FIRST_VERSIONS[name])) {
        const answer = await app.call(name, request, version);
        expect(authorizationCodesIn(answer), `${name} ${version}`).toEqual(codes);
      }
    };
    const rules = needs.filter(([, resource]) => resource !== "role");
    const just = rules.map(([action, resource]) => [resource, [action === "describe" ? "write" : action]]);
    await setRules(rules.length < needs.length ? "viewer" : "client", just);
    await expectCodes([]);
    for (const [action, lacking] of needs) {
      const allBut = (resource) =>
        ACTIONS.filter((each) => resource !== lacking || (action !== "describe" && each !== action));
      await setRules(
        lacking === "role" ? "client" : "operator",
        ["topic", "group", "transaction"].map((each) => [each, allBut(each)]),
      );
      await expectCodes([AUTHORIZATION_CODES[lacking]]);
    }
  }
});

test("what a client may not describe is in no answer, and its id is as unknown as any other", async () => {
  const { broker, editor, app, grant, tryLogIn } = await startSecure();
  const admin = await tryLogIn("admin");
  await broker.topics.create({ name: "secret" });
  const both = [...topics, { name: "secret", partitions: [{ index: 0 }] }];
  await admin.call("FindCoordinator", { keys: [groupId] });
  for (const id of [groupId, "secret"])
    await admin.call("OffsetCommit", { groupId: id, generation: -1, topics: both });
  await admin.call("InitProducerId", { transactionalId: "secret", transactionTimeoutMs: 1_000 });
  const { topicId } = (await admin.call("Metadata", { topics: [{ name: "secret" }] })).topics[0];
  await editor.putUsers([{ name: "app", role: "viewer" }]);
  await grant("topic", "t", "read");
  await grant("group", "*", "read");
  await editor.addRules([
    { user: "app", effect: "deny", resource: "group", pattern: "secret", actions: ["read"] },
  ]);

  const join = { groupId: "new", memberId: "m", rebalanceTimeoutMs: 1_000, topicPattern: ".*", owned: [] };
  const asks = [
    ["ConsumerGroupHeartbeat", join],
    ["ConsumerGroupDescribe", { groupIds: ["new"] }],
    ["Metadata", { topics: null }],
    ["Metadata", { topics: [] }, 0],
    ["ListGroups", {}],
    ["ListTransactions", { minAgeMs: -1 }],
    ["DescribeLogDirs", { topics: null }],
    ["OffsetFetch", { groups: [{ groupId, topics: null }] }],
    ["OffsetFetch", { groupId, topics: null }, 7],
  ];
  const secret = new RegExp(`secret|${topicId}`);
  for (const [at, ask] of asks.entries()) {
    expect(JSON.stringify(await app.call(...ask)), ask[0]).not.toMatch(secret);
    if (at > 0) expect(JSON.stringify(await admin.call(...ask)), ask[0]).toMatch(secret);
  }
  for (const name of ["Metadata", "DeleteTopics"]) {
    const answer = await app.call(name, { topics: [{ topicId, name: null }] });
    expect(answer.topics).toMatchObject([{ errorCode: ERROR.UNKNOWN_TOPIC_ID }]);
  }
});

test("a classic group's description names only the topics that a client may see", async () => {
  const { app, grant, tryLogIn } = await startSecure();
  const admin = await tryLogIn("admin");
  await admin.call("FindCoordinator", { keys: [groupId] });
  const assignorBytes = Buffer.from("secret");
  const metadata = Buffer.concat([writeSubscription(["secret", "t"]), assignorBytes]);
  const share = { topic: "t", partitions: [0, 2] };
  const assignment = writeAssignment([{ topic: "secret", partitions: [1] }, share]);
  const timeouts = { sessionTimeoutMs: 600_000, rebalanceTimeoutMs: 600_000 };
  const join = { groupId, ...timeouts, protocolType: "consumer", protocols: [{ name: "range", metadata }] };
  const { memberId, generation } = await admin.call("JoinGroup", join, 3);
  await admin.call("SyncGroup", { groupId, memberId, generation, assignments: [{ memberId, assignment }] });
  const describeMember = async () =>
    (await app.call("DescribeGroups", { groupIds: [groupId] })).groups[0].members[0];

  await grant("group", groupId, "read");
  await grant("topic", "t", "read");
  const sifted = await describeMember();
  expect(readSubscription(sifted.metadata)).toEqual(["t"]);
  expect(readAssignment(sifted.assignment)).toEqual([share]);
  expect(`${sifted.metadata}${sifted.assignment}`).not.toContain("secret");

  await grant("topic", "secret", "read");
  expect(await describeMember()).toMatchObject({ metadata, assignment });
});

test("changes are audited, refused ones too", async () => {
  const { broker, app, grant } = await startSecure();
  await grant("topic", "mine", "manage");
  const asked = ["mine", "other"].map((name) => ({ name, partitionCount: 2 }));
  await app.call("CreateTopics", { topics: asked, validateOnly: true });
  await app.call("CreateTopics", { topics: asked });
  const common = { user: "app", interface: "kafka", action: "createTopic", details: { partitionCount: 2 } };
  expect((await broker.access.audit.search({ limit: 10 })).items).toMatchObject([
    { ...common, target: "other", outcome: "refused" },
    { ...common, target: "mine", outcome: "done" },
  ]);
});

test("a change is in the audit log before it is made", async () => {
  const { broker, app, grant } = await startSecure();
  await grant("topic", "t", "manage");
  const audited = auditedBefore(broker, broker.topics, "delete");
  await app.call("DeleteTopics", { topics: [{ name: "t" }] });
  expect(await audited).toMatchObject([
    { user: "app", action: "deleteTopic", target: "t", outcome: "unknown" },
  ]);
});

test("only a writer makes a topic by asking for it", async () => {
  const { broker, app, grant } = await startSecure();
  await grant("topic", "r*", "read");
  await grant("topic", "w*", "write");
  const answer = await app.call("Metadata", { topics: ["r1", "w1", "x1"].map((name) => ({ name })) });
  const codes = [ERROR.UNKNOWN_TOPIC_OR_PARTITION, ERROR.NONE, ERROR.TOPIC_AUTHORIZATION_FAILED];
  expect(answer.topics.map(({ errorCode }) => errorCode)).toEqual(codes);
  expect([...broker.topics.all()].map(({ name }) => name)).toEqual(["t", "w1"]);
});

test("a long poll gets nothing once its rule has gone, and a deleted user is disconnected", async () => {
  const { editor, app, grant, tryLogIn } = await startSecure();
  const admin = await tryLogIn("admin");
  const [rule] = await grant("topic", "t", "read");
  expect((await app.produce("t", batchOf(["no"]))).errorMessage).toContain(
    'lacks the permission write on the topic "t"',
  );
  const polling = app.fetch("t", 0, { maxWaitMs: 20_000 });
  await admin.call("ApiVersions");
  await editor.deleteRule(rule.id);
  await admin.produce("t", batchOf(["late"]));
  expect(await polling).toMatchObject({
    errorCode: ERROR.TOPIC_AUTHORIZATION_FAILED,
    records: Buffer.alloc(0),
  });
  await editor.deleteUser("app");
  await app.closed;
});

test("nothing is served without a login, behind a wrong one, or in the middle of one", async () => {
  const { client, dial, topic, broker, tryLogIn } = await startSecure();
  await client.closed;
  await expect(dial().call("Metadata")).rejects.toThrow("closed");
  const wrong = await tryLogIn("admin", "wrong");
  expect(wrong.answer).toMatchObject({ errorCode: ERROR.SASL_AUTHENTICATION_FAILED });
  await wrong.closed;
  const halfway = dial();
  await halfway.call("SaslHandshake", { mechanism: "SCRAM-SHA-256" });
  await halfway.call("SaslAuthenticate", { token: Buffer.from("n,,n=admin,r=abc") });
  await expect(halfway.produce("t", batchOf(["no"]))).rejects.toThrow("closed");
  expect(broker.topics.partition(topic, 0).endOffset).toBe(0);
  expect(await dial().call("SaslHandshake", { mechanism: "GSSAPI" })).toEqual({
    errorCode: ERROR.UNSUPPORTED_SASL_MECHANISM,
    mechanisms: ["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"],
  });
  expect((await dial().call("SaslAuthenticate")).errorCode).toBe(ERROR.ILLEGAL_SASL_STATE);
});

test("after version 0 of the handshake, tokens are bare frames", async () => {
  const { dial } = await startSecure();
  const client = dial();
  await client.call("SaslHandshake", { mechanism: "PLAIN" }, 0);
  const answer = await client.exchangeFrame(Buffer.from("\0\0\0\x0d\0admin\0secret"));
  expect(answer).toHaveLength(0);
  expect((await client.produce("t", batchOf(["a"]))).errorCode).toBe(ERROR.NONE);
});
