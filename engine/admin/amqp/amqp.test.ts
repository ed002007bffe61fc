import { expect, test } from "vitest";
import { connect, eventually } from "../../protocols/amqp/topology/testing/client";
import { consume, numbered } from "../../queues/testing/queues";
import { at, openAmqpAdmin } from "./testing/fixture";

const queueFields = (name, args = {}, vhost = "/") => ({
  vhost,
  name,
  durable: true,
  autoDelete: false,
  arguments: args,
});
const exchangeFields = (name, type, args = {}) => ({ ...queueFields(name, args), type, internal: false });
const code = (code) => expect.objectContaining({ code });

test("queues are paged in order across hosts, and only the deepest have series of their own", async () => {
  const { client, admin } = await openAmqpAdmin();
  const names = numbered(130).map((number) => `q${number}`);
  await Promise.all(names.map((name) => client.queue(name)));
  await admin.createVhost({ name: "tenant", defaultQueueType: "classic" });
  await admin.createQueue(queueFields('a"b', {}, "tenant"));
  await (await connect(client.broker, client.model, "tenant")).publish("", 'a"b', numbered(3));
  await client.publish("", "q129", "one");

  const listed = [];
  for (let page = { nextCursor: undefined }; page.nextCursor !== null; listed.push(...page.items))
    page = await admin.listQueues({ limit: 7, cursor: page.nextCursor });
  expect(listed.map(({ name }) => name)).toEqual([...names.sort(), 'a"b']);
  expect(listed.at(-1)).toMatchObject({ topic: null, engine: "kv", figures: { ready: 3 } });
  const totalOf = async (filter) => (await admin.listQueues({ limit: 1, ...filter })).total;
  expect(await Promise.all([{ search: "Q12" }, { vhost: "tenant" }, { topic: "q5" }].map(totalOf))).toEqual([
    11, 1, 1,
  ]);
  await expect(admin.listQueues({ limit: 1, cursor: "x" })).rejects.toEqual(code("INVALID_ARGUMENT"));

  const text = await admin.prometheusText();
  expect(text.match(/^braidmq_queue_messages_ready\{/gm)).toHaveLength(100);
  expect(text).toContain('braidmq_queue_messages_ready{vhost="tenant",queue="a\\"b"} 3\n');
  expect(text).toContain('queue="q129"} 1\n');
  expect(text).toContain("braidmq_queues_messages_ready 4\n");
});

test("a peek and the dry runs change nothing, and the real calls remove what those said", async () => {
  const { client, admin } = await openAmqpAdmin();
  expect(await admin.createQueue({ ...queueFields(".."), dryRun: true })).toMatchObject({ queue: null });
  const { id } = (await admin.createQueue(queueFields(".."))).queue;
  await expect(admin.createQueue(queueFields(".."))).rejects.toEqual(code("QUEUE_EXISTS"));
  await expect(admin.createQueue(queueFields("q", { "x-expires": 0 }))).rejects.toEqual(
    code("INVALID_ARGUMENT"),
  );
  await expect(admin.createQueue(queueFields("q".repeat(256)))).rejects.toThrow("at most 255 bytes");
  await client.exchange("passing", "fanout", {}, { autoDelete: true });
  await client.bind("passing", "..");
  await client.publish("passing", "k", ["first", "second", "third"], {
    headers: { n: 1, BCC: ["x"] },
    type: "t",
  });

  const { items } = await admin.peekQueue(at(id, { limit: 1, maxValueBytes: 2 }));
  expect(items).toMatchObject([
    { value: "fi", truncated: true, routingKey: "k", properties: { type: "t" }, death: null },
  ]);
  expect(items[0].headers).toEqual({ n: 1 });
  const receiver = await consume(client.broker, client.session.queue(".."), { prefetch: 1 });
  await receiver.whenReceived(1);
  expect(receiver.received).toMatchObject([{ text: "first", redelivered: false }]);

  expect((await admin.purgeQueue(at(id, { dryRun: true }))).removes.messages).toBe(2);
  expect(await admin.deleteQueue(at(id, { dryRun: true }))).toMatchObject({
    removes: { messages: 3, bindings: 1 },
    warnings: ["This cancels 1 consumer.", expect.stringContaining('"passing" deletes itself')],
  });
  expect(await admin.getQueue(at(id))).toMatchObject({
    figures: { ready: 2, unacked: 1 },
    consumers: [{ prefetch: 1 }],
  });
  expect((await admin.purgeQueue(at(id))).removes.messages).toBe(2);
  expect((await admin.deleteQueue(at(id))).removes.messages).toBe(1);
  await expect(admin.getQueue(at(id))).rejects.toEqual(code("QUEUE_NOT_FOUND"));
  await expect(admin.getExchange(at("passing"))).rejects.toEqual(code("EXCHANGE_NOT_FOUND"));
});

test("a queue has rates while it is used, and an alert while it is held up", async () => {
  const { client, admin } = await openAmqpAdmin();
  const insists = { "x-queue-type": "quorum", "x-dead-letter-strategy": "at-least-once" };
  await client.queue("q", { ...insists, "x-dead-letter-exchange": "missing", "x-message-ttl": 0 });
  await eventually(async () => {
    await client.publish("", "q", "job");
    await admin.prometheusText();
    expect((await admin.getQueue(at("q"))).figures.rates.published).toBeGreaterThan(0);
  });
  const alerts = async () => (await admin.overview()).alerts.filter(({ queue }) => queue);
  expect(await alerts()).toMatchObject([
    { message: expect.stringContaining('no exchange "missing"'), queue: at("q") },
  ]);
  await admin.deleteQueue(at("q"));
  await admin.prometheusText();
  expect(await alerts()).toEqual([]);
});

test("the tester follows bindings, alternates and delays", async () => {
  const { client, admin } = await openAmqpAdmin();
  await admin.createExchange(exchangeFields("in", "topic", { "alternate-exchange": "later" }));
  await admin.createExchange(exchangeFields("later", "x-delayed-message", { "x-delayed-type": "headers" }));
  await expect(admin.createExchange(exchangeFields("in", "topic"))).rejects.toEqual(code("EXCHANGE_EXISTS"));
  await client.queue("q");
  const bind = (source, routingKey, args = {}) =>
    admin.createBinding({
      vhost: "/",
      source,
      destinationType: "queue",
      destination: "q",
      routingKey,
      arguments: args,
    });
  const { id } = await bind("in", "a.*");
  await bind("later", "", { n: 1 });
  await expect(bind("amq.default", "")).rejects.toThrow("not permitted on the default exchange");
  const tried = (name, routingKey, headers = {}) => admin.testRoute(at(name, { routingKey, headers }));

  expect(await tried("in", "a.b")).toMatchObject({ queues: [{ name: "q" }], hops: [{ bindings: [{ id }] }] });
  expect((await tried("in", "b", { n: 1, "x-delay": 500 })).hops).toMatchObject([
    { exchange: "in", bindings: [], alternate: "later" },
    { exchange: "later", bindings: [{ destination: "q", arguments: { n: 1 } }], delayMs: 500 },
  ]);
  expect([(await tried("in", "b")).queueCount, (await tried("amq.default", "q")).queueCount]).toEqual([0, 1]);

  const bindingsOf = async (filter) => (await admin.listBindings({ vhost: "/", limit: 9, ...filter })).total;
  await admin.deleteBinding({ id, dryRun: true });
  expect(
    await Promise.all([{}, { queue: "q" }, { queue: "q", source: "in" }, { exchange: "in" }].map(bindingsOf)),
  ).toEqual([2, 2, 1, 0]);
  await admin.deleteBinding({ id });
  await expect(admin.deleteBinding({ id })).rejects.toEqual(code("BINDING_NOT_FOUND"));

  await client.publish("in", "b", "held", { headers: { "x-delay": 3_600_000 } });
  expect((await admin.deleteExchange(at("later", { dryRun: true }))).removes).toMatchObject({
    messages: 1,
    bindings: 1,
  });
  await expect(admin.deleteExchange(at("amq.topic", { dryRun: true }))).rejects.toThrow("not allowed");
  await admin.deleteExchange(at("later"));
  expect((await admin.listExchanges({ limit: 2 })).items.map(({ name }) => name)).toEqual([
    "in",
    "amq.default",
  ]);
});

test("a virtual host's deletion counts what it takes", async () => {
  const { client, admin } = await openAmqpAdmin();
  const fields = { name: "tenant", defaultQueueType: "quorum" };
  await admin.createVhost(fields);
  await expect(admin.createVhost(fields)).rejects.toEqual(code("VHOST_EXISTS"));
  const tenant = await connect(client.broker, client.model, "tenant");
  await Promise.all([tenant.queue("q"), tenant.exchange("x", "fanout")]);
  await tenant.bind("x", "q");
  await tenant.publish("x", "", ["a", "b"]);
  await expect(admin.getQueue(at(tenant.session.queue("q").id))).rejects.toEqual(code("QUEUE_NOT_FOUND"));
  const removes = { queues: 1, exchanges: 1, bindings: 1, messages: 2 };
  expect(await admin.deleteVhost({ name: "tenant", dryRun: true })).toMatchObject({ removes });
  expect((await admin.listVhosts({ limit: 9 })).items).toMatchObject([
    { name: "/", queues: 0 },
    { ...fields, queues: 1 },
  ]);
  expect(await admin.deleteVhost({ name: "tenant" })).toMatchObject({ removes });
  await expect(admin.deleteVhost({ name: "tenant" })).rejects.toEqual(code("VHOST_NOT_FOUND"));
  await expect(admin.deleteVhost({ name: "/", dryRun: true })).rejects.toEqual(code("OPERATION_REFUSED"));
});
