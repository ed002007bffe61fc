import { connectAsync, type IClientOptions } from "mqtt";
import { expect, onTestFinished, test, vi } from "vitest";
import { silentLogger } from "../../common/logger";
import { Metrics } from "../../metrics/metrics";
import { startMqttListener } from "../../protocols/mqtt/listener";
import { WAIT } from "../../protocols/mqtt/sessions/testing/nodes";
import { openTestBroker, type TestBroker } from "../../testing/broker";
import { openTestCluster } from "../../testing/cluster";
import { appendBatch, createPartition, malformedBatch, send } from "../../testing/messages";
import { adminOf } from "../testing/admins";

async function serve(broker: TestBroker) {
  const metrics = new Metrics();
  const mqtt = await startMqttListener({
    broker,
    host: "127.0.0.1",
    port: 0,
    logger: silentLogger,
    traffic: metrics,
  });
  onTestFinished(() => mqtt.close());
  const admin = adminOf(broker, metrics, { mqtt, connections: () => [...mqtt.sockets.connections] });
  async function dial(clientId: string, options: IClientOptions = {}) {
    const defaults = { clientId, protocolVersion: 5, reconnectPeriod: 0 } as const;
    const client = await connectAsync(`mqtt://127.0.0.1:${mqtt.port}`, { ...defaults, ...options });
    onTestFinished(() => void client.end(true));
    return client;
  }
  return { admin, dial };
}

async function allOf<Item>(list: (cursor?: string) => Promise<{ items: Item[]; nextCursor: string | null }>) {
  const items: Item[] = [];
  for (let cursor: string | null | undefined; cursor !== null; ) {
    const page = await list(cursor);
    items.push(...page.items);
    cursor = page.nextCursor;
  }
  return items;
}

const LASTING = { clean: false, properties: { sessionExpiryInterval: 3_600 } };
const RETAIN = { qos: 1, retain: true } as const;

test("the tree shows a topic whose last batch is malformed", async () => {
  const broker = await openTestBroker();
  const { admin } = await serve(broker);
  const partition = await createPartition(broker, { name: "fleet", settings: { mqttFilters: ["vans/#"] } });
  await send(partition, { key: "vans/1", value: "good" });
  await appendBatch(partition, malformedBatch());
  expect((await admin.listMqttTree({ prefix: "vans/", limit: 10 })).items).toMatchObject([
    { path: "vans/1" },
  ]);
});

test("the tree joins topics, retained messages and captured devices, a level and a page at a time", async () => {
  const { admin, dial } = await serve(await openTestBroker());
  await admin.createTopic({ name: "orders" });
  await admin.createTopic({ name: "fleet", partitions: 3, mqttFilters: ["vans/#"] });
  const device = await dial("device");
  for (const topic of ["a", "a/", "a b", "a/x/deep", "a/x", "a0", "/lead", "vans/1", "vans/2/fuel", "vans/3"])
    for (const text of ["old", `last of ${topic}`]) await device.publishAsync(topic, text, { qos: 1 });
  await device.publishAsync("a/kept", Buffer.from([0xff]), RETAIN);
  await admin.deleteTopic({ name: "a/kept" });

  const level = (prefix: string, limit = 1) =>
    allOf((cursor) => admin.listMqttTree({ prefix, limit, cursor }));
  const paths = async (prefix: string) => (await level(prefix)).map(({ kind, path }) => `${kind} ${path}`);
  expect(await paths("")).toEqual([
    "branch /",
    "topic a",
    "topic a b",
    "branch a/",
    "topic a0",
    "branch vans/",
  ]);
  expect(await paths("a/x")).toEqual(["topic a/x", "branch a/x/"]);
  expect(await level("a/", 50)).toMatchObject([
    { path: "a/", kind: "topic", storedIn: "a/", last: { value: "last of a/" } },
    { path: "a/kept", storedIn: null, last: null, retained: { value: "/w==", encoding: "base64" } },
    { path: "a/x", captured: false, retained: null },
    { path: "a/x/", kind: "branch" },
  ]);
  expect(await level("vans/")).toMatchObject([
    { path: "vans/1", storedIn: "fleet", captured: true, last: { value: "last of vans/1" } },
    { path: "vans/2/" },
    { path: "vans/3" },
  ]);

  await admin.publish({ name: "fleet", messages: [{ key: "vans/1", value: "x".repeat(300) }] });
  await admin.publish({ name: "fleet", messages: [{ key: "not captured", value: "x" }] });
  expect((await level("vans/1"))[0]?.last).toMatchObject({ valueBytes: 300, truncated: true });
  expect(await paths("not")).toEqual([]);
  const flood = Array.from({ length: 1_000 }, () => ({ key: "vans/1", value: "flood" }));
  await admin.publish({ name: "fleet", partition: 0, messages: [{ key: "vans/quiet", value: "stale" }] });
  expect(await paths("vans/q")).toHaveLength(1);
  await admin.publish({ name: "fleet", partition: 0, messages: [{ key: "vans/quiet", value: "unseen" }] });
  for (let count = 0; count < 11; count++)
    await admin.publish({ name: "fleet", partition: 0, messages: flood });
  expect(await paths("vans/q")).toEqual([]);
  await expect(admin.listMqttTree({ prefix: "a/#", limit: 1 })).rejects.toMatchObject({
    code: "INVALID_ARGUMENT",
  });
});

test("retained messages are listed in order, shown with their properties, and deleted by filter", async () => {
  const { admin, dial } = await serve(await openTestBroker());
  expect(await admin.listRetained({ limit: 5 })).toEqual({ items: [], nextCursor: null });
  const device = await dial("device");
  const topics = Array.from({ length: 40 }, (_, at) => `d/${at}/${at % 2 ? "odd" : "even"}`).sort();
  await Promise.all(topics.map((topic) => device.publishAsync(topic, "abc", RETAIN)));
  const properties = { contentType: "text/plain", messageExpiryInterval: 600, userProperties: { unit: "C" } };
  await device.publishAsync("long", "x".repeat(1_000), { ...RETAIN, properties });

  const listed = async (filter?: string) =>
    (await allOf((cursor) => admin.listRetained({ filter, cursor, limit: 7 }))).map(({ topic }) => topic);
  expect(await listed()).toEqual([...topics, "long"]);
  expect(await admin.getRetained({ topic: "long" })).toMatchObject({
    value: "x".repeat(1_000),
    expiresAt: expect.any(Number),
    headers: expect.arrayContaining([
      { key: "mqtt.content-type", value: "text/plain" },
      { key: "unit", value: "C" },
    ]),
  });

  for (const dryRun of [true, false])
    expect((await admin.deleteRetained({ filter: "d/+/odd", dryRun })).removes).toEqual({
      messages: 20,
      bytes: 60,
    });
  expect(await listed("d/#")).toEqual(topics.filter((topic) => topic.endsWith("even")));
  await expect(admin.getRetained({ topic: "#" })).rejects.toMatchObject({ code: "MESSAGE_NOT_FOUND" });
  for (const wrong of [{ filter: "a/#/b" }, { cursor: "?" }])
    await expect(admin.listRetained({ limit: 1, ...wrong })).rejects.toMatchObject({
      code: "INVALID_ARGUMENT",
    });
});

test("what a session was not sent is counted, for it and for the node", async () => {
  const { admin, dial } = await serve(await openTestBroker());
  const away = await dial("away", LASTING);
  await away.subscribeAsync("t", { qos: 1 });
  await away.endAsync();
  const small = await dial("small", { properties: { maximumPacketSize: 100 } });
  await small.subscribeAsync("t");
  await small.publishAsync("t", "x".repeat(200), { qos: 1, properties: { messageExpiryInterval: 1 } });

  await vi.waitFor(async () => {
    expect((await admin.listSessions({ limit: 9 })).items).toMatchObject([
      { clientId: "away", queued: 0, dropped: 1 },
      { clientId: "small", dropped: 1 },
    ]);
  }, WAIT);
  const lines = (await admin.prometheusText()).split("\n");
  for (const line of [
    'dropped_total{reason="expired"} 1',
    'dropped_total{reason="too_large"} 1',
    'sessions{state="offline"} 1',
    "subscriptions 2",
  ])
    expect(lines).toContain(`braidmq_mqtt_${line}`);
});

test("any node shows every session, disconnects a client and deletes a session", async () => {
  const [one, two, three] = await Promise.all((await openTestCluster()).brokers.map(serve));
  const { admin } = three;
  const ids = Array.from({ length: 9 }, (_, at) => `idle-${at}`);
  await Promise.all(ids.map((id) => two.dial(id)));
  const will = { topic: "gone/van", payload: Buffer.from("bye"), ...RETAIN };
  const van = await one.dial("van/1", { ...LASTING, username: "Fleet", will });
  await van.subscribeAsync("jobs/#", { qos: 1, nl: true });

  const listed = (request = {}) => allOf((cursor) => admin.listSessions({ limit: 4, cursor, ...request }));
  expect((await listed()).map(({ clientId }) => clientId)).toEqual([...ids, "van/1"]);
  expect(await admin.listSessions({ limit: 4, search: "fLEET" })).toMatchObject({
    total: 1,
    incomplete: false,
  });
  const { connection, ...session } = await admin.getSession({ clientId: "van/1" });
  expect(session).toMatchObject({
    node: 1,
    will: { value: "bye", dueAt: null },
    subscriptions: [{ filter: "jobs/#", qos: 1, noLocal: true }],
  });
  expect(connection).toMatchObject({ protocol: "mqtt", softwareVersion: "5" });

  const farewell = new Promise((resolve) => van.once("disconnect", resolve));
  for (const dryRun of [true, false]) await admin.disconnectClient({ id: connection.id, dryRun });
  expect(await farewell).toMatchObject({ reasonCode: 0x98 });
  await vi.waitFor(async () => {
    expect((await admin.listMqttTree({ prefix: "gone/", limit: 9 })).items).toMatchObject([
      { last: { value: "bye" }, retained: { value: "bye" } },
    ]);
  }, WAIT);
  await expect(admin.disconnectClient({ id: "2-0" })).rejects.toMatchObject({ code: "CLIENT_NOT_FOUND" });

  await (await two.dial("boss")).publishAsync("jobs/1", "go", { qos: 1 });
  expect(await listed({ state: "offline" })).toMatchObject([
    { clientId: "van/1", node: null, queued: 1, inFlight: 0 },
  ]);
  expect(await admin.mqttSummary()).toMatchObject({
    connections: 10,
    sessions: 11,
    offlineSessions: 1,
    retained: 1,
    incomplete: false,
  });
  for (const dryRun of [true, false])
    expect((await admin.deleteSession({ clientId: "van/1", dryRun })).removes).toEqual({
      subscriptions: 1,
      messages: 1,
    });
  await expect(admin.getSession({ clientId: "van/1" })).rejects.toMatchObject({ code: "SESSION_NOT_FOUND" });

  const doomed = await one.dial("doomed", {
    ...LASTING,
    will: { ...will, topic: "gone/doomed", properties: { willDelayInterval: 600 } },
  });
  const closed = new Promise<void>((resolve) => doomed.once("close", resolve));
  expect(await admin.deleteSession({ clientId: "doomed" })).toMatchObject({
    disconnects: true,
    publishesWill: true,
  });
  await closed;
  await vi.waitFor(() => admin.getRetained({ topic: "gone/doomed" }), WAIT);
});
