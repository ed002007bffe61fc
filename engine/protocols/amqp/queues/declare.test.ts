import { expect, test, vi } from "vitest";
import { BrokerError } from "../../../common/errors";
import { consume } from "../../../queues/testing/queues";
import { connect, eventually, openClient } from "../topology/testing/client";

const QUORUM = { "x-queue-type": "quorum" };

test("arguments become rules", async () => {
  const { queue, session, broker } = await openClient();
  const rulesOf = async (args) => session.queue((await queue(`q${Math.random()}`, args)).name).rules;
  expect(
    await rulesOf({
      "x-message-ttl": 0,
      "x-expires": 60_000,
      "x-max-length": 5,
      "x-max-length-bytes": 100,
      "x-overflow": "reject-publish",
      "x-dead-letter-exchange": "",
      "x-max-priority": 9,
      "x-single-active-consumer": true,
      "x-queue-mode": "lazy",
      constructor: "an application's own",
    }),
  ).toEqual({
    messageTtlMs: 0,
    expiresMs: 60_000,
    maxLength: 5,
    maxBytes: 100,
    refusesWhenFull: true,
    deadLetters: true,
    maxPriority: 9,
    singleActiveConsumer: true,
  });
  expect(await rulesOf({ "x-max-priority": 0, "x-overflow": "reject-publish" })).toEqual({});
  expect(await rulesOf(QUORUM)).toEqual({ deliveryLimit: 20 });
  expect(await rulesOf({ ...QUORUM, "x-delivery-limit": 0 })).toEqual({ deliveryLimit: 0 });
  expect(await rulesOf({ ...QUORUM, "x-delivery-limit": -1 })).toEqual({});

  await Promise.all([
    queue("durable"),
    queue("transient", {}, { durable: false }),
    queue("s", { "x-storage": "segment" }),
  ]);
  const engines = ["durable", "transient", "s"].map((name) => broker.topics.find(name).storage.engine);
  expect(engines).toEqual(["kv", "memory", "segment"]);
});

test("bad declarations are refused in RabbitMQ's words, and leave nothing", async () => {
  const { queue, broker } = await openClient();
  const q = "queue 'q' in vhost '/'";
  const refusals = [
    [{ "x-message-ttl": -1 }, `invalid arg 'x-message-ttl' for ${q}: {value_negative,-1}`],
    [{ "x-message-ttl": "1" }, `: "expected integer, got longstr"`],
    [{ "x-message-ttl": 1e12 }, "{value_too_large,1000000000000}"],
    [{ "x-expires": 0 }, "{value_zero,0}"],
    [{ "x-max-length": 1.5 }, "expected integer, got double"],
    [{ "x-max-priority": 256 }, "{max_value_exceeded,256}"],
    [{ "x-overflow": "spill" }, "invalid_overflow"],
    [{ "x-dead-letter-exchange": 1 }, `invalid type 'long' for arg 'x-dead-letter-exchange' in ${q}`],
    [{ "x-dead-letter-exchange": "x".repeat(256) }, "longer than 255 bytes"],
    [{ "x-dead-letter-routing-key": "k" }, "routing_key_but_no_dlx_defined"],
    [{ "x-single-active-consumer": "yes" }, "{unacceptable_type,longstr}"],
    [{ "x-queue-mode": "eager" }, "unsupported queue mode 'eager'"],
    [{ "x-queue-type": "stream", "x-max-age": "1D" }, "unsupported queue type 'stream'"],
    [{ "x-storage": "tape" }, "unsupported storage 'tape'"],
    [{ "x-stream-offset": "soon" }, "invalid_stream_offset_arg"],
    [{ "x-consumer-timeout": -1 }, "value_negative"],
    [{ "x-delivery-limit": 1 }, `invalid arg 'x-delivery-limit' for ${q} of queue type rabbit_classic_queue`],
    [{ ...QUORUM, "x-max-priority": 1 }, "of queue type rabbit_quorum_queue"],
    [QUORUM, `invalid property 'non-durable' for ${q}`, { durable: false }],
    [QUORUM, "invalid property 'auto-delete'", { autoDelete: true }],
    [QUORUM, "invalid property 'exclusive-owner'", { exclusive: true }],
    [QUORUM, "Cannot declare a server-named queue", { name: "" }],
    [{}, "ACCESS_REFUSED - queue name 'amq.q' contains reserved prefix 'amq.*'", { name: "amq.q" }],
  ];
  for (const [args, text, flags] of refusals) await expect(queue("q", args, flags)).rejects.toThrow(text);
  expect(broker.topics.count).toBe(0);
});

test("a redeclare must be equivalent, whatever the width of its integers, and gets the counts", async () => {
  const { queue, publish, broker, session } = await openClient();
  await queue("q", { "x-max-length": 5, own: 1 });
  await publish("", "q", ["a", "b"]);
  await consume(broker, session.queue("q"), { prefetch: 1 }).then((receiver) => receiver.whenReceived(1));
  const narrow = new Map([["x-max-length", { type: "byte", value: 5 }]]);
  expect(await queue("q", narrow)).toEqual({ name: "q", messageCount: 1, consumerCount: 1 });
  await queue("q", { "x-max-length": 5, "x-queue-type": "classic" });
  await expect(queue("q", { "x-max-length": 6 })).rejects.toThrow("received '6' but current is '5'");
  await expect(queue("q", { "x-max-length": "5" })).rejects.toThrow("inequivalent");
  await expect(queue("q")).rejects.toThrow("received none but current is the value '5' of type 'long'");
  await expect(queue("q", QUORUM)).rejects.toThrow("inequivalent arg");
  await expect(queue("q", narrow, { durable: false })).rejects.toThrow(
    "inequivalent arg 'durable' for queue 'q' in vhost '/': received 'false' but current is 'true'",
  );
});

test("purge and delete count what goes, and delete minds its conditions", async () => {
  const { queue, publish, broker, session, deleteQueue } = await openClient();
  await queue("q");
  await publish("", "q", ["a", "b"]);
  await expect(deleteQueue("q", { ifEmpty: true })).rejects.toThrow("queue 'q' in vhost '/' not empty");
  expect(await session.purgeQueue("q")).toBe(2);
  const { consumer } = await consume(broker, session.queue("q"));
  await expect(deleteQueue("q", { ifUnused: true })).rejects.toThrow("queue 'q' in vhost '/' in use");
  await consumer.close();
  await publish("", "q", "c");
  expect([await deleteQueue("q"), await deleteQueue("q")]).toEqual([1, 0]);
  await expect(session.purgeQueue("q")).rejects.toThrow("NOT_FOUND - no queue 'q' in vhost '/'");
});

test("an exclusive queue is its connection's alone, is no topic to others, and goes with it", async () => {
  const owner = await openClient();
  const other = await connect(owner.broker, owner.model);
  const { name } = await owner.queue("", {}, { exclusive: true });
  expect(name).toMatch(/^amq\.gen-[\w-]{22}$/);
  await owner.queue("mine", {}, { exclusive: true });
  await other.queue("shared");
  const attempts = [
    () => other.queue("mine", { "x-max-length": 1 }, { exclusive: true }),
    () => other.queue("mine"),
    () => other.count("mine"),
    () => other.bind("amq.direct", "mine"),
    () => other.unbind("amq.direct", "mine"),
    () => other.session.purgeQueue("mine"),
    () => other.deleteQueue("mine"),
    () => owner.queue("mine"),
    () => owner.queue("shared", {}, { exclusive: true }),
  ];
  for (const attempt of attempts) await expect(attempt()).rejects.toThrow("RESOURCE_LOCKED - cannot obtain");
  await other.publish("", name, "a reply");
  expect([await owner.count(name), owner.broker.topics.count]).toEqual([1, 1]);

  void owner.queue("late", {}, { exclusive: true });
  await owner.session.close();
  expect([...owner.broker.queues.all("amqp")].map(({ data }) => data.name)).toEqual(["shared"]);
});

test("an exclusive queue that appears only after its connection has gone is deleted", async () => {
  const { queue, session, broker } = await openClient();
  const declare = vi
    .spyOn(broker.queues, "declare")
    .mockRejectedValueOnce(new BrokerError("OUTCOME_UNKNOWN", "late"));
  await expect(queue("mine", {}, { exclusive: true })).rejects.toThrow("late");
  await session.close();
  const onQueueAdded = vi.fn();
  broker.queues.watch({ onQueueAdded, onQueueRemoved() {} });
  // It may lose the race with the deletion, as the lost declare would.
  await Promise.allSettled([broker.queues.declare(declare.mock.calls[0][0])]);
  expect(onQueueAdded).toHaveBeenCalled();
  await eventually(() => expect([...broker.queues.all("amqp")]).toEqual([]));
});

test("names that no topic can have are queues all the same", async () => {
  const { queue, publish, take, broker } = await openClient();
  const names = [" ", ".", "..", "a\tb", "\0".repeat(255), "Lg"];
  await Promise.all(names.map((name) => queue(name)));
  for (const name of names) await publish("", name, name);
  for (const name of names) expect((await take(name)).text).toBe(name);
  expect([...broker.topics.all()].map(({ name }) => name)).toEqual(["Lg"]);
});

test("a queue on a topic begins where x-stream-offset says, and leaves the topic as it is", async () => {
  const { queue, broker, deleteQueue } = await openClient();
  const topic = await broker.topics.create({ name: "t" });
  const record = (timestamp) => ({ key: null, value: Buffer.from("v"), headers: [], timestamp });
  for (const timestamp of [1_000, 2_000, Date.now()])
    await broker.topics.publish(broker.topics.partition(topic, 0), [record(timestamp)], "http");
  const countFrom = async (args) => {
    const { messageCount } = await queue("t", args);
    await deleteQueue("t");
    return messageCount;
  };
  for (const [offset, count] of [
    ["first", 3],
    ["next", 0],
    ["last", 1],
    [1, 2],
    ["1h", 1],
  ])
    expect([offset, await countFrom({ "x-stream-offset": offset })]).toEqual([offset, count]);
  expect(await countFrom(new Map([["x-stream-offset", { type: "timestamp", value: 2n }]]))).toBe(2);
  await expect(queue("t", { "x-storage": "kv" })).rejects.toThrow("its topic exists, on segment");
  expect(topic.deleted).toBe(false);
});
