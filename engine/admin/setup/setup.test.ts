import { expect, test, vi } from "vitest";
import { Metrics } from "../../metrics/metrics";
import { modelOn } from "../../protocols/amqp/topology/testing/client";
import { openTestBroker } from "../../testing/broker";
import { adminOf, asUser } from "../testing/admins";
import { applyAtStart } from "./at-start";

async function open() {
  const broker = await openTestBroker();
  const metrics = new Metrics();
  const model = modelOn(broker);
  return { broker, metrics, model, admin: adminOf(broker, metrics, { amqp: model }) };
}

const ROOT = { name: "root", role: "admin", password: "the root's secret" };
const FULL = {
  version: 1,
  topics: [
    { name: "devices", partitions: 2, mqttFilters: ["sensors/#"] },
    {
      name: "orders",
      partitions: 3,
      storage: "kv",
      retentionMs: -1,
      schema: { format: "avro", text: '"string"' },
    },
  ],
  vhosts: [{ name: "shop", defaultQueueType: "quorum" }],
  exchanges: [
    { name: "events", type: "topic", policy: { "alternate-exchange": "amq.fanout" } },
    { name: "later", vhost: "shop", type: "x-delayed-message", arguments: { "x-delayed-type": "direct" } },
  ],
  queues: [
    { name: "jobs", arguments: { "x-message-ttl": 60_000 }, topic: { storage: "segment" } },
    { name: "orders" },
    { name: "scratch", durable: false, arguments: { "x-storage": "kv" }, policy: { "x-max-length": 5 } },
    { name: "mail", vhost: "shop" },
    { name: "old", vhost: "shop", arguments: { "x-queue-type": "classic" } },
  ],
  bindings: [
    { source: "amq.headers", destination: "events", destinationType: "exchange", arguments: { a: 1 } },
    { source: "events", destination: "jobs", routingKey: "order.*" },
    { source: "later", destination: "mail", vhost: "shop" },
  ],
  users: [
    { name: "app", limits: { connections: 5 } },
    { name: "root", role: "admin" },
  ],
  rules: [
    { user: "app", pattern: "orders", actions: ["read", "write"] },
    { user: "guest-*", effect: "deny", resource: "group", pattern: "*", actions: ["read"] },
  ],
};
const WITH_PASSWORD = { ...FULL, users: [FULL.users[0], ROOT] };

const outline = ({ changes }) => changes.map(({ action, kind, name }) => `${action} ${kind} ${name}`);
const publish = (admin, name, value = "kept") => admin.publish({ name, messages: [{ key: "k", value }] });

async function openFull() {
  const node = await open();
  await node.admin.applySetup(WITH_PASSWORD);
  return { ...node, admin: asUser(node.admin, "root") };
}

test("a setup comes back as its dump, without the password, and applying either again changes nothing", async () => {
  const { admin } = await openFull();
  expect(await admin.dumpSetup()).toEqual(FULL);
  for (const again of [WITH_PASSWORD, { ...FULL, prune: true }])
    expect(await admin.applySetup(again)).toMatchObject({ changes: [], unchanged: 17 });
  const audit = JSON.stringify(await admin.listAudit({ limit: 100 }));
  expect(audit).toMatch(/"action":"createUser","target":"root"/);
  expect(audit).not.toContain(ROOT.password);
});

test("a dry run reports what the real run does, and changes nothing", async () => {
  const { admin } = await open();
  const empty = await admin.dumpSetup();
  const planned = await admin.applySetup({ ...WITH_PASSWORD, dryRun: true });
  expect(await admin.dumpSetup()).toEqual(empty);
  expect(await admin.applySetup(WITH_PASSWORD)).toEqual({ ...planned, dryRun: false });
});

test("every problem is reported by its place, and the sound entries are not made", async () => {
  const { admin } = await open();
  const empty = await admin.dumpSetup();
  const { message } = await admin
    .applySetup({
      topics: [
        { name: "sound", mqttFilters: ["a/#"] },
        { name: "sound" },
        { name: "overlap", mqttFilters: ["a/b"] },
        { name: "range", retentionMs: -5 },
        { name: "typed", schema: { format: "avro", text: "{" } },
      ],
      queues: [
        { name: "q", vhost: "none" },
        { name: "q", arguments: { "x-message-ttl": "soon" } },
        { name: "sound", arguments: { "x-storage": "memory" } },
        { name: "r", topic: { replicas: 2 } },
      ],
      bindings: [{ source: "none", destination: "q" }],
      users: [{ name: "app", password: "x" }],
      rules: [{ user: "nobody", pattern: "x", actions: ["read"] }],
    })
    .catch((error) => error);
  expect(message.split("\n")).toEqual(
    [
      /^Nothing was changed/,
      /^topics\[1\]: .*also given at topics\[0\]/,
      /^topics\[2\]: .*overlaps "a\/#"/,
      /^topics\[3\]: retentionMs must be/,
      /^topics\[4\]: The Avro schema/,
      /^queues\[0\]: There is no virtual host/,
      /^queues\[1\]: Invalid arg 'x-message-ttl'/,
      /^queues\[2\]: x-storage is memory/,
      /^queues\[3\]: replicas must be/,
      /^bindings\[0\]: No exchange 'none'/,
      /^users: The first user must be an admin/,
      /^rules\[0\]: There is no user "nobody"/,
    ].map((line) => expect.stringMatching(line)),
  );
  expect(await admin.dumpSetup()).toEqual(empty);
});

test("what is left out stays, unless its list is pruned", async () => {
  const { admin } = await openFull();
  const less = { topics: [{ name: "devices" }, FULL.topics[1]], rules: [FULL.rules[0]], bindings: [] };
  expect(outline(await admin.applySetup(less))).toEqual([]);
  const pruned = await admin.applySetup({ ...less, prune: true });
  expect(pruned.changes[0].fields).toEqual([{ name: "mqttFilters", from: '["sensors/#"]', to: "[]" }]);
  expect(await admin.dumpSetup()).toEqual({
    ...FULL,
    ...less,
    topics: [{ name: "devices", partitions: 2 }, FULL.topics[1]],
  });
});

test("pruning takes a virtual host's contents and a user's rules along, but nothing that the setup still needs", async () => {
  const { admin } = await openFull();
  for (const [setup, reason] of [
    [{ vhosts: [], queues: FULL.queues }, /queues\[3\]: "shop" is not listed under vhosts/],
    [{ queues: [], bindings: FULL.bindings }, /bindings\[1\]: "jobs" is not listed under queues/],
    [{ topics: [] }, /"orders" is not listed, but its queue stays/],
    [{ users: [ROOT], rules: FULL.rules }, /rules\[0\]: "app" is not listed under users/],
    [{ users: [{ ...ROOT, name: "other" }] }, /You are "root"/],
    [{ users: [{ name: "root", role: "viewer" }] }, /one admin with a password must remain/],
  ])
    await expect(admin.applySetup({ ...setup, prune: true })).rejects.toThrow(reason);
  await admin.applySetup({ vhosts: [], users: [ROOT], prune: true });
  const { exchanges, queues, bindings, rules } = await admin.dumpSetup();
  expect([exchanges, queues, bindings, rules].map(({ length }) => length)).toEqual([1, 3, 2, 1]);
});

test.each([
  ["deleting a topic", { topics: [], prune: true }, 1],
  ["deleting a queue", { queues: [], prune: true }, 1],
  ["a shorter retention", { topics: [{ name: "t", retentionBytes: 0 }] }, 1],
  ["compaction", { topics: [{ name: "t", cleanupPolicy: "compact" }] }, 0],
])("%s needs leave to lose messages", async (_, setup, messages) => {
  const { admin } = await open();
  await admin.applySetup({ topics: [{ name: "t", storage: "kv" }], queues: [{ name: "q" }] });
  await Promise.all([publish(admin, "t"), publish(admin, "q")]);
  const before = await admin.dumpSetup();
  const planned = await admin.applySetup({ ...setup, dryRun: true });
  expect(planned).toMatchObject({ changes: [{ losesData: true }], removes: { messages } });
  await expect(admin.applySetup({ ...setup, vhosts: [{ name: "new" }] })).rejects.toThrow(
    /lose.*\n.*--allow-data-loss/,
  );
  expect(await admin.dumpSetup()).toEqual(before);
  await admin.applySetup({ ...setup, allowDataLoss: true });
  expect(await admin.dumpSetup()).not.toEqual(before);
});

test("what cannot be changed is a conflict", async () => {
  const { admin } = await openFull();
  const refusal = await admin
    .applySetup({
      topics: [{ name: "orders", partitions: 1 }],
      vhosts: [{ name: "shop", defaultQueueType: "classic" }],
      exchanges: [{ name: "events", type: "fanout" }],
      queues: [{ name: "jobs" }],
    })
    .catch((error) => error);
  expect(refusal.code).toBe("OPERATION_REFUSED");
  expect(refusal.message).toMatch(
    /has 3 partitions.*\n.*quorum.*\n.*'type'.*\n.*'x-message-ttl'.*delete it first$/,
  );
});

test("a password changes only when it differs, and the caller's own does not end the run", async () => {
  const { admin, broker } = await openFull();
  const { changes } = await admin.applySetup({
    users: [{ ...ROOT, password: "another" }],
    rules: [{ user: "root", pattern: "x", actions: ["read"] }],
  });
  expect(changes.map(({ fields }) => fields)).toEqual([[{ name: "password", from: null, to: null }], []]);
  await broker.access.logins.withPassword(
    { protocol: "http", address: "127.0.0.1" },
    "root",
    Buffer.from("another"),
  );
});

test("the topics of MQTT and of queues are neither dumped nor pruned, until one is changed", async () => {
  const { admin, broker } = await open();
  for (const name of ["a/b", "a/c"])
    await broker.topics.create({ name, origin: { kind: "mqtt", durable: true } });
  await admin.applySetup({ queues: [{ name: "q" }] });
  expect(outline(await admin.applySetup({ topics: [], prune: true }))).toEqual([]);
  await admin.updateTopic({ name: "a/c", retentionMs: -1 });
  expect((await admin.dumpSetup()).topics).toEqual([{ name: "a/c", partitions: 1, retentionMs: -1 }]);
});

test("at a start, an entry that conflicts or would lose messages is held back, and the rest is applied", async () => {
  const node = await open();
  await node.admin.applySetup({
    topics: [
      { name: "grown", partitions: 2 },
      { name: "t", storage: "kv" },
    ],
  });
  await publish(node.admin, "t");
  const topics = [{ name: "grown", partitions: 1 }, { name: "t", retentionBytes: 0 }, { name: "new" }];
  expect(await applyAtStart(node, { topics }, () => {})).toMatchObject({
    changed: 1,
    heldBack: [
      expect.stringContaining("cannot go down"),
      'topics[1]: Changing the topic "t" would lose 1 message',
    ],
  });
  expect(await node.admin.getTopic({ name: "t" })).toMatchObject({ retentionBytes: -1, messages: 1 });
});

test("two that apply at once make each thing once", async () => {
  const { broker, metrics, model, admin } = await open();
  await broker.access.editor.putUsers([ROOT, FULL.users[0]]);
  await Promise.all([1, 2].map(() => applyAtStart({ broker, metrics, model }, FULL, () => {})));
  expect(await asUser(admin, "root").dumpSetup()).toEqual(FULL);
  expect(broker.access.store.book.rules.size).toBe(2);
});

test("a queue's topic that is listed becomes an ordinary one, with the retention that the file names", async () => {
  const { admin } = await open();
  await admin.applySetup({ queues: [{ name: "kept" }, { name: "plain" }] });
  const topics = [
    { name: "kept", partitions: 2, retentionMs: -1 },
    { name: "plain", partitions: 1 },
  ];
  await admin.applySetup({ topics });
  expect(outline(await admin.applySetup({ topics }))).toEqual([]);
  await admin.applySetup({ queues: [], prune: true });
  expect((await admin.dumpSetup()).topics).toMatchObject(topics);
});

test("pruning does not take the topic of a queue that the same file makes", async () => {
  const { admin } = await open();
  await admin.applySetup({ topics: [{ name: "t" }] });
  await expect(admin.applySetup({ topics: [], queues: [{ name: "t" }], prune: true })).rejects.toThrow(
    '"t" is not listed, but its queue stays',
  );
});

test.each([
  [{ queues: [{ ...FULL.queues[2], policy: { "x-max-length": 6 } }] }, "x-max-length"],
  [{ queues: [{ name: "orders", arguments: { team: "billing" } }] }, "team"],
  [{ queues: [{ ...FULL.queues[2], policy: undefined }], prune: true }, "x-max-length"],
  [{ exchanges: [{ ...FULL.exchanges[0], policy: { "alternate-exchange": "x" } }] }, "alternate-exchange"],
  [{ exchanges: [{ ...FULL.exchanges[0], arguments: { team: "billing" } }] }, "team"],
])("%j is refused, though a client's declare would pass", async (setup, argument) => {
  const { admin } = await openFull();
  await expect(admin.applySetup(setup)).rejects.toThrow(new RegExp(`"${argument}".*delete it first`));
});

test("an exchange's policy is refused if nothing would come of it", async () => {
  const { admin } = await open();
  await expect(
    admin.applySetup({ exchanges: [{ name: "e", type: "topic", policy: { a: 1 } }] }),
  ).rejects.toThrow("policy takes only alternate-exchange");
});

test("pruning does not take the caller's role, and shows the bindings that go with their ends", async () => {
  const { admin } = await openFull();
  await expect(
    admin.applySetup({ users: [{ name: "root" }, { ...ROOT, name: "other" }], prune: true }),
  ).rejects.toThrow(/You are "root".*role: admin/);
  const queues = FULL.queues.filter(({ name }) => name !== "jobs");
  expect(outline(await admin.applySetup({ queues, prune: true }))).toEqual([
    "delete binding events → jobs (order.*)",
    "delete queue jobs",
  ]);
});

test("a pruned user goes before the rule that denies it something", async () => {
  const { admin, broker } = await openFull();
  await admin.applySetup({ rules: [{ user: "app", effect: "deny", pattern: "x", actions: ["read"] }] });
  vi.spyOn(broker.access.editor, "deleteUser").mockRejectedValue(new Error("No leader"));
  await expect(admin.applySetup({ users: [ROOT], rules: [], prune: true })).rejects.toThrow("No leader");
  expect((await admin.dumpSetup()).rules).toContainEqual(
    expect.objectContaining({ user: "app", effect: "deny" }),
  );
});

test("a file that has started a node starts it again, whatever has been changed since", async () => {
  const node = await openFull();
  const { admin } = node;
  await admin.applySetup({ queues: [{ name: "by-hand" }] });
  const setup = {
    topics: [
      { name: "devices", mqttFilters: ["sensors/#"] },
      { name: "orders", dedupWindowMs: 60_000 },
    ],
    queues: [{ name: "own", topic: { flush: "interval" } }],
    bindings: [{ source: "events", destination: "by-hand" }],
    rules: [{ user: "app", pattern: "x", actions: ["read"] }],
  };
  const start = (file) => applyAtStart(node, file, () => {});
  expect(await start(setup)).toMatchObject({ heldBack: [] });
  await admin.updateTopic({ name: "devices", mqttFilters: [] });
  await admin.createTopic({ name: "moved", mqttFilters: ["sensors/#"] });
  await admin.updateTopic({ name: "orders", dedupWindowMs: 0, retentionMs: 1000 });
  await admin.updateTopic({ name: "own", partitions: 2 });
  await admin.deleteQueue({ name: "by-hand", vhost: "/" });
  await admin.deleteUser({ name: "app" });
  expect((await start(setup)).heldBack).toHaveLength(5);

  for (const mistake of [
    { topics: [{ name: "orders", retentionMs: -5 }] },
    { queues: [{ name: "new" }], bindings: [{ source: "evnets", destination: "new" }] },
  ])
    await expect(start(mistake)).rejects.toThrow("Nothing was changed");
});
