import { expect, test, vi } from "vitest";
import { Metrics } from "../../metrics/metrics";
import { connect, eventually, modelOn } from "../../protocols/amqp/topology/testing/client";
import { consume, numbered } from "../../queues/testing/queues";
import { openTestCluster } from "../../testing/cluster";
import { adminOf, asUser } from "../testing/admins";
import { at, openAmqpAdmin, whenEnded } from "./testing/fixture";

const TO_DEAD = { "x-dead-letter-exchange": "", "x-dead-letter-routing-key": "dead" };
const textsIn = async (client, name) => (await client.peek(name)).map(({ text }) => text);

async function kill(client, name, texts) {
  await client.publish("", name, texts);
  const receiver = await consume(client.broker, client.session.queue(name));
  await receiver.whenReceived(texts.length);
  for (const { delivery } of receiver.received) receiver.consumer.reject(delivery);
  await receiver.consumer.close();
  await eventually(async () => expect((await client.peek("dead")).at(-1)?.text).toBe(texts.at(-1)));
}

test("dead letters return to their own queue alone, as they were, and the others stay in order", async () => {
  const { client, admin } = await openAmqpAdmin();
  await Promise.all([client.queue("work", TO_DEAD), client.queue("gone", TO_DEAD), client.queue("audit")]);
  await client.queue("dead", {}, { autoDelete: true });
  await Promise.all([client.bind("amq.direct", "work", "k"), client.bind("amq.direct", "audit", "k")]);
  await client.publish("", "dead", "stray");
  await client.publish("amq.direct", "k", "job", { headers: { own: 1 }, expiration: "600000" });
  const original = await client.take("work", "reject");
  await kill(client, "gone", ["orphan"]);
  await client.deleteQueue("gone");
  await client.whenHolding("dead", 3);

  expect(await admin.redriveQueue(at("dead", { dryRun: true }))).toMatchObject({
    jobId: null,
    messages: 3,
    sample: [
      { queue: null, messages: 2 },
      { queue: "work", messages: 1 },
    ],
  });
  const job = await whenEnded(admin, await admin.redriveQueue(at("dead")));
  expect(job).toMatchObject({ state: "done", messages: { total: 3, moved: 1, skipped: 2 } });
  expect(await client.peek("work")).toEqual([original]);
  expect([await textsIn(client, "dead"), await client.count("audit")]).toEqual([["stray", "orphan"], 1]);

  await expect(admin.redriveQueue(at("dead", { to: "dead" }))).rejects.toThrow("another queue");
  await whenEnded(admin, await admin.redriveQueue(at("dead", { to: "audit", limit: 1 })));
  expect([await textsIn(client, "dead"), await textsIn(client, "audit")]).toEqual([
    ["orphan"],
    ["job", "stray"],
  ]);
  await expect(admin.getJob({ id: "redrive-1-none" })).rejects.toMatchObject({ code: "JOB_NOT_FOUND" });
});

test("a redrive ends though its messages die again at once, and stops at a full queue with none lost or doubled", async () => {
  const { client, admin } = await openAmqpAdmin();
  await Promise.all([client.queue("work", { ...TO_DEAD, "x-message-ttl": 0 }), client.queue("dead")]);
  await client.queue("small", { "x-max-length": 3, "x-overflow": "reject-publish" });
  const whenAllDead = () => eventually(async () => expect(await client.count("dead")).toBe(2_500));
  await client.publish("", "work", numbered(2_500));
  await whenAllDead();
  expect((await whenEnded(admin, await admin.redriveQueue(at("dead")))).messages.moved).toBe(2_500);
  await whenAllDead();

  const job = await whenEnded(admin, await admin.redriveQueue(at("dead", { to: "small" })));
  expect(job).toMatchObject({
    state: "failed",
    blockers: [expect.stringContaining("full")],
    messages: { moved: 3 },
  });
  expect([await textsIn(client, "small"), await client.count("dead")]).toEqual([numbered(3), 2_497]);
});

test("what a redrive leaves comes no nearer to its queue's delivery limit", async () => {
  const { client, admin } = await openAmqpAdmin();
  await client.queue("dead", { "x-queue-type": "quorum", "x-delivery-limit": 0 });
  await client.queue("full", { "x-max-length": 0, "x-overflow": "reject-publish" });
  await client.publish("", "dead", ["a", "b"]);
  for (const order of [{}, { to: "full" }]) {
    await whenEnded(admin, await admin.redriveQueue(at("dead", order)));
    expect(await textsIn(client, "dead")).toEqual(["a", "b"]);
  }
});

test("any node of a cluster shows a queue's figures, starts its redrive and follows the job", async () => {
  const nodes = [];
  const cluster = await openTestCluster({
    onStart: (broker) => nodes.push({ broker, amqp: modelOn(broker) }),
  });
  const admins = nodes.map(({ broker, amqp }) => adminOf(broker, new Metrics(), { amqp }));
  const client = await connect(nodes[0].broker, nodes[0].amqp);
  await Promise.all([client.queue("work", TO_DEAD), client.queue("dead")]);
  await cluster.whenWhole();
  await kill(client, "work", numbered(3));
  for (const [index, admin] of admins.entries()) {
    await eventually(async () =>
      expect((await admin.listQueues({ limit: 9 })).items.map(({ figures }) => figures?.ready)).toEqual([
        3 - index,
        index,
      ]),
    );
    const plan = await admin.redriveQueue(at("dead", { limit: 1 }));
    for (const each of admins) expect((await whenEnded(each, plan)).messages.moved).toBe(1);
  }
});

test("a redrive moves nothing to a queue that its user may not write to, however deep the letter lies", async () => {
  const { client, admin } = await openAmqpAdmin();
  await Promise.all([client.queue("work", TO_DEAD), client.queue("payroll", TO_DEAD), client.queue("dead")]);
  await kill(client, "work", ["job"]);
  // More than a dry run looks at.
  await client.publish("", "dead", numbered(1_000));
  await client.publish("", "payroll", "raise");
  await client.take("payroll", "reject");
  await eventually(async () => expect(await client.count("dead")).toBe(1_002));
  const { editor } = client.broker.access;
  await editor.putUsers([
    { name: "root", role: "admin", password: "password" },
    { name: "otto", role: "operator" },
  ]);
  const allow = (pattern, action) =>
    editor.addRules([{ user: "otto", resource: "topic", pattern, actions: [action] }]);
  const otto = asUser(admin, "otto");

  await allow("dead", "read");
  await expect(otto.redriveQueue(at("dead"))).rejects.toThrow('write on the topic "work"');
  await allow("work", "write");
  expect(await whenEnded(otto, await otto.redriveQueue(at("dead")))).toMatchObject({
    state: "failed",
    blockers: [expect.stringContaining("lacks the permission write")],
  });
  expect(await Promise.all(["work", "payroll", "dead"].map((name) => client.count(name)))).toEqual([
    1, 0, 1_001,
  ]);
});

test.each([
  ["is deleted", (editor) => editor.deleteUser("otto")],
  ["becomes a viewer", (editor) => editor.putUsers([{ name: "otto", role: "viewer" }])],
  ["loses its token", (editor, token) => editor.revokeToken(token.id)],
])("a redrive ends when its admin %s", async (_, revoke) => {
  const { client, admin } = await openAmqpAdmin();
  await Promise.all([client.queue("work", TO_DEAD), client.queue("dead")]);
  await kill(client, "work", ["job"]);
  const { queues, access } = client.broker;
  const { editor } = access;
  await editor.putUsers(["root", "otto"].map((name) => ({ name, role: "admin", password: "password" })));
  await editor.addRules([{ user: "otto", resource: "topic", pattern: "*", actions: ["read", "write"] }]);
  const { token } = await editor.createToken({ user: "otto", kind: "api", label: "", expiresAt: null });
  vi.spyOn(queues, "consume").mockImplementationOnce(async (...call) => {
    await revoke(editor, token);
    return queues.consume(...call);
  });
  const plan = await asUser(admin, "otto", token.id).redriveQueue(at("dead"));
  expect(await whenEnded(asUser(admin, "root"), plan)).toMatchObject({
    state: "failed",
    messages: { moved: 0 },
  });
});
