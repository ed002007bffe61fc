/**
 * What an earlier release stored for its protocols and users must mean the same in this one.
 * `NEW_SAMPLE=FOLDER npx vitest run stored-state` keeps a sample of this release. Never rewrite one: add the next.
 */
import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { asUser } from "./admin/testing/admins";
import { drain, readyIn, subscribe } from "./protocols/amqp/testing/node";
import { ERROR } from "./protocols/kafka/errors";
import { groupClient } from "./protocols/kafka/groups/testing/group-client";
import {
  committedValues,
  offsetOf,
  RawProducer,
} from "./protocols/kafka/transactions/testing/transactional-client";
import { lasting } from "./protocols/mqtt/testing/fixture";
import { temporaryFolder } from "./testing/broker";
import { recordingLogger } from "./testing/log";
import {
  HOUR_MS,
  MESSAGE_PROPERTIES,
  openStateNode,
  ROUTED_ARGUMENTS,
  TOKEN_FILE,
  WRITTEN_AT,
  writeStateSample,
} from "./testing/stored/state-sample";
import { verifyDataDir } from "./verify";

function startClockAt(now) {
  vi.useFakeTimers({ toFake: ["Date"], now, shouldAdvanceTime: true });
  onTestFinished(() => void vi.useRealTimers());
}

async function checkKafka({ kafka: { client } }) {
  const fetched = await client.call("OffsetFetch", { groupId: "classic", topics: null }, 7);
  expect(fetched.topics).toMatchObject([{ name: "t", partitions: [{ offset: 2, metadata: "note" }] }]);
  expect(await groupClient(client, "consumer").offsets()).toEqual({ "t/0": 4 });
  const classic = await client.call("DescribeGroups", { groupIds: ["classic"] });
  expect(classic.groups).toMatchObject([{ state: "Stable", members: [{ assignment: Buffer.from("mine") }] }]);
  const consumer = await client.call("ConsumerGroupDescribe", { groupIds: ["consumer"] });
  expect(consumer.groups).toMatchObject([{ state: "Stable", members: [{ memberId: "m" }] }]);

  expect(await committedValues(client, "t")).toEqual(["committed"]);
  expect([await offsetOf(client, false), await offsetOf(client)]).toEqual([1, -ERROR.UNSTABLE_OFFSET_COMMIT]);
  const { transactions } = await client.call("DescribeTransactions", { transactionalIds: ["id"] });
  expect(transactions).toMatchObject([{ state: "Ongoing" }]);
  const producer = new RawProducer(client);
  producer.identity = {
    producerId: transactions[0].producerId,
    producerEpoch: transactions[0].producerEpoch,
  };
  expect(await producer.finish(true)).toBe(0);
  expect([await committedValues(client, "t"), await offsetOf(client)]).toEqual([["committed", "open"], 3]);
}

async function checkAmqp({ amqp, admin }) {
  const { items: vhosts } = await admin.listVhosts({ limit: 10 });
  expect(vhosts).toMatchObject([{ name: "/" }, { name: "shop", defaultQueueType: "quorum" }]);
  const channel = await amqp.channel();
  const unacked = await (await subscribe(channel, "acks")).until(3);
  expect(unacked.map(({ content, fields }) => [`${content}`, fields.redelivered])).toEqual([
    ["1", true],
    ["4", true],
    ["6", true],
  ]);
  expect(await drain(channel, "followed")).toEqual(["left"]);
  expect((await channel.get("counted")).properties.headers).toMatchObject({ "x-delivery-count": 2 });
  const dead = await channel.get("dead");
  expect(dead.properties.headers["x-death"]).toMatchObject([
    { queue: "routed", reason: "rejected", count: 1 },
  ]);

  await channel.assertQueue("routed", { arguments: ROUTED_ARGUMENTS });
  for (const region of ["eu", "us"])
    channel.publish("front", "orders.new", Buffer.from(region), { priority: 3, headers: { region } });
  await channel.waitForConfirms();
  expect((await channel.get("routed")).properties).toMatchObject({ messageId: "m", headers: { n: 7 } });
  expect(await drain(channel, "routed")).toEqual(["eu", "low"]);
  for (const queue of ["acks", "dead", "purged", "delayed"]) expect(await readyIn(channel, queue)).toBe(0);
}

async function checkMqtt({ mqtt, admin }) {
  expect((await admin.getSession({ clientId: "reader" })).subscriptions).toEqual([
    { filter: "$share/crew/jobs", qos: 1, noLocal: false, retainAsPublished: false, identifier: null },
    { filter: "plant/+", qos: 2, noLocal: true, retainAsPublished: true, identifier: 9 },
  ]);
  expect(await admin.getSession({ clientId: "device" })).toMatchObject({
    expirySeconds: 3600,
    will: { topic: "wills/device", value: "gone", qos: 1, delaySeconds: 1800 },
  });
  const reader = await mqtt.connect(lasting("reader"));
  expect([await reader.message(), await reader.message()]).toMatchObject([
    { payload: "in flight", qos: 2, dup: true, properties: { subscriptionIdentifier: 9 } },
    { payload: "queued", qos: 1 },
  ]);

  const writer = await mqtt.connect(lasting("writer"));
  writer.send(writer.publishPacket("once", "unreleased", { qos: 2, messageId: 77, dup: true }));
  await writer.next("pubrec");
  expect(await mqtt.records("once")).toHaveLength(1);
  await writer.publish("jobs", "shared", { qos: 1 });
  expect(await reader.payloads(1)).toEqual(["shared"]);

  await writer.subscribe("status/#", { qos: 1 });
  const retained = { topic: "status/kept", payload: "on", retain: true, properties: MESSAGE_PROPERTIES };
  expect(await writer.message()).toMatchObject(retained);
  expect((await admin.listRetained({ limit: 10 })).items).toHaveLength(1);
}

async function checkAccounts({ broker: { access, dataDir }, admin }) {
  const { items: entries } = await admin.listAudit({ limit: 10, user: "admin" });
  expect(entries.map(({ action, target, outcome }) => `${action} ${target} ${outcome}`)).toEqual([
    "createToken ada done",
    "createRule ada done",
    "createRule ada done",
    "createUser ada done",
  ]);
  expect(await admin.getUser({ name: "ada" })).toMatchObject({ role: "viewer", limits: { connections: 3 } });
  expect((await admin.listTokens({ limit: 10 })).items).toMatchObject([{ user: "ada", label: "deploys" }]);
  const door = { protocol: "http", address: "127.0.0.1" };
  for (const identity of [
    await access.logins.withPassword(door, "ada", Buffer.from("password of ada")),
    await access.logins.withToken(door, readFileSync(join(dataDir, TOKEN_FILE), "utf8")),
  ]) {
    const mayWrite = (topic) => identity.allows("write", "topic", topic);
    expect(["orders.new", "orders.secret", "other"].map(mayWrite)).toEqual([true, false, false]);
  }
}

async function checkWhatFallsDue(dataDir) {
  vi.setSystemTime(WRITTEN_AT + HOUR_MS * 1.5);
  const { amqp, mqtt } = await openStateNode({ dataDir });
  const [delayed] = await (await subscribe(await amqp.channel(), "delayed")).until(1);
  expect(`${delayed.content}`).toBe("in an hour");
  await expect
    .poll(async () => (await mqtt.records("wills/device")).map(({ value }) => `${value}`))
    .toEqual(["gone"]);
}

async function check(sample) {
  const [dataDir, laterDir] = [temporaryFolder(), temporaryFolder()];
  for (const copy of [dataDir, laterDir]) cpSync(sample, copy, { recursive: true });
  expect((await verifyDataDir({ dataDir, rebuildIndexes: true, onProgress() {} })).problems).toEqual([]);
  const logger = recordingLogger();
  const node = await openStateNode({ dataDir, logger });
  const signedIn = { ...node, admin: asUser(node.admin, "admin") };
  for (const checkPart of [checkKafka, checkAmqp, checkMqtt, checkAccounts]) await checkPart(signedIn);
  expect(logger.lines).toEqual([]);
  await checkWhatFallsDue(laterDir);
}

test("groups, transactions, queues, sessions and users of format 1 are all there", async () => {
  startClockAt(WRITTEN_AT + 60_000);
  await check(new URL("./testing/stored/format-1-state", import.meta.url));
});

test("and so are those that this release writes", async () => {
  startClockAt(WRITTEN_AT);
  const sample = process.env.NEW_SAMPLE ?? temporaryFolder();
  await writeStateSample(sample);
  await check(sample);
});
