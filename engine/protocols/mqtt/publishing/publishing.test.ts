import { describe, expect, test, vi } from "vitest";
import { BrokerError } from "../../../common/errors";
import { batchesIn } from "../../../records/batch-header";
import { partitionForKey } from "../../../records/partitioner";
import type { Partition, Topic } from "../../../topics/types";
import { lasting, numbers, startTestMqtt } from "../testing/fixture";
import { field, packet, sized } from "../testing/packets";

const headersOf = ({ headers }) => headers.map(({ key, value }) => `${key}=${value}`);

describe("storage", () => {
  test("a topic is made in memory at QoS 0, and is on disk before a PUBACK", async () => {
    const { connect, broker, records } = await startTestMqtt();
    const client = await connect();
    await client.publish("a/é", "0");
    await client.ping();
    expect(broker.topics.find("a/é")).toMatchObject({ origin: "mqtt", storage: { engine: "memory" } });
    await client.publish("a/é", "1", { qos: 1 });
    expect(broker.topics.find("a/é")?.storage.engine).toBe("kv");
    const stored = (await records("a/é")).map(({ key, value, headers }) => [`${key}`, `${value}`, headers]);
    expect(stored).toEqual([
      ["a/é", "0", []],
      ["a/é", "1", []],
    ]);
  });

  test("a read's publishes share one batch for each target, within the topic's limit", async () => {
    const { connect, broker } = await startTestMqtt();
    await broker.topics.create({ name: "small", settings: { maxMessageBytes: 1000 } });
    const client = await connect();
    const names = ["a", "b", "small"];
    client.send(
      ...numbers(300).map((text, at) => client.publishPacket(names[at % 3], text.padEnd(20), { qos: 1 })),
    );
    for (let id = 1; id <= 300; id++)
      expect(await client.next("puback")).toMatchObject({ messageId: id, reasonCode: 0 });
    const sizesOf = async (name: string) => {
      const partition = broker.topics.partition(broker.topics.find(name) as Topic, 0) as Partition;
      return [...batchesIn(await partition.read(0, 2 ** 20))].map(({ length }) => length);
    };
    expect(await sizesOf("a")).toHaveLength(1);
    expect(Math.max(...(await sizesOf("small")))).toBeLessThanOrEqual(1000);
  });

  test("a session's queue gets one batch of a read that scatters over topics", async () => {
    const { connect, broker, records } = await startTestMqtt();
    const [client, subscriber] = [await connect(), await connect()];
    await subscriber.subscribe("t/+", { qos: 1 });
    const append = vi.spyOn(broker.topics, "appendToMany");
    const sent = numbers(60);
    client.send(...sent.map((text, at) => client.publishPacket(`t/${at % 20}`, text, { qos: 1 })));
    expect(await subscriber.payloads(sent.length)).toEqual(sent);
    for (const _ of sent) await client.next("puback");
    expect(
      append.mock.calls.filter(([all]) => all.some(({ topic }) => topic.namespace !== "default")),
    ).toHaveLength(2);
    expect((await records("t/0")).map(({ value }) => `${value}`)).toEqual(["0", "20", "40"]);
  });

  test("a capture takes publishes by their key, also when it is added or grown later", async () => {
    const { connect, broker, records } = await startTestMqtt();
    const [client, subscriber] = [await connect(), await connect()];
    await subscriber.subscribe("sensors/#", { qos: 1 });
    await client.publish("sensors/7", "own", { qos: 1 });
    const capture = await broker.topics.create({
      name: "all",
      partitions: 2,
      settings: { mqttFilters: ["sensors/#"] },
    });
    await client.publish("sensors/7", "of 2", { qos: 1 });
    await broker.topics.change(capture, { partitions: 7 });
    await client.publish("sensors/7", "of 7", { qos: 1 });
    expect(await subscriber.payloads(3)).toEqual(["own", "of 2", "of 7"]);
    expect(await records("sensors/7")).toHaveLength(1);
    for (const count of [2, 7]) {
      const stored = await records("all", partitionForKey(Buffer.from("sensors/7"), count));
      expect(stored.map(({ key, value }) => `${key} ${value}`)).toContain(`sensors/7 of ${count}`);
    }
  });

  test("[MQTT-3.3.2-18] properties are headers, and user properties keep their order both ways", async () => {
    const { connect, records } = await startTestMqtt();
    const client = await connect();
    await client.subscribe("t");
    const user = (name: string, value: string) => [0x26, field(name), field(value)];
    const sent = packet(
      0x30,
      field("t"),
      sized(user("b", "1"), user("a", "2"), user("b", "3"), user("mqtt.retain", "1"), 3, field("text/csv")),
      7,
    );
    const received: Buffer[] = [];
    client.socket.on("data", (chunk: Buffer) => received.push(chunk));
    client.send(sent);
    await client.message();
    expect(Buffer.concat(received)).toEqual(sent);
    expect(headersOf((await records("t"))[0])).toEqual([
      "b=1",
      "a=2",
      "b=3",
      "mqtt.user.mqtt.retain=1",
      "mqtt.content-type=text/csv",
    ]);
  });

  test("what another protocol writes is sent without the headers that MQTT cannot carry", async () => {
    const { connect, broker } = await startTestMqtt();
    const topic = await broker.topics.create({ name: "t" });
    const [live, queued] = [await connect(), await connect()];
    await live.subscribe("t");
    await queued.subscribe("t", { qos: 1 });
    const headers = [
      ["binary", Buffer.of(0xff)],
      ["null\0", "x"],
      ["long", "x".repeat(70_000)],
      ["kept", "yes"],
      ["empty", null],
      ["mqtt.content-type", "first"],
      ["mqtt.content-type", "second"],
      ["mqtt.response-topic", "a/#"],
      ["mqtt.payload-format", "7"],
      ["mqtt.message-expiry", "soon"],
      ["mqtt.retained-for", "t"],
      ["mqtt.unknown", "x"],
    ].map(([key, value]) => ({ key, value: value && Buffer.from(value) }));
    const record = { key: null, value: null, headers, timestamp: Date.now() };
    await broker.topics.publish(broker.topics.partition(topic, 0) as Partition, [record], "http");
    for (const client of [live, queued]) {
      const { properties, payload, retain } = await client.message();
      expect([properties, payload, retain]).toEqual([
        { contentType: "first", userProperties: { kept: "yes", empty: "" } },
        "",
        false,
      ]);
    }
  });

  test("a topic that vanishes under a publish is made again", async () => {
    const { connect, broker, records } = await startTestMqtt();
    const client = await connect();
    await client.publish("t", "before", { qos: 1 });
    const { appendToMany } = broker.topics;
    vi.spyOn(broker.topics, "appendToMany").mockImplementationOnce((...args) => {
      void broker.topics
        .delete(broker.topics.find("t") as Topic)
        .then(() => appendToMany.apply(broker.topics, args));
    });
    await client.publish("t", "after", { qos: 1 });
    expect((await records("t")).map(({ value }) => `${value}`)).toEqual(["after"]);
  });

  test("a session's queue that failed beside it gets the message too, before the PUBACK", async () => {
    const { connect, broker } = await startTestMqtt();
    const [client, subscriber] = [await connect(), await connect()];
    await client.publish("t", "before", { qos: 1 });
    await subscriber.subscribe("t", { qos: 1 });
    vi.spyOn(broker.topics, "appendToMany").mockImplementationOnce((_targets, _batch, _protocol, landing) => {
      landing.onAppendFailed(0, new BrokerError("TOPIC_NOT_FOUND", "It has vanished"));
      landing.onAppendFailed(1, new BrokerError("DISK_FULL", "The disk is full"));
    });
    for (const text of ["1", "2"]) await client.publish("t", text, { qos: 1 });
    expect(await subscriber.payloads(1)).toEqual(["1"]);
  });

  test("at QoS 0 it is made again in memory", async () => {
    const { connect, broker } = await startTestMqtt();
    const client = await connect();
    await client.subscribe("t");
    const { appendToMany } = broker.topics;
    await client.publish("t", "before");
    await client.message();
    vi.spyOn(broker.topics, "appendToMany").mockImplementationOnce((...args) => {
      void broker.topics
        .delete(broker.topics.find("t") as Topic)
        .then(() => appendToMany.apply(broker.topics, args));
    });
    await client.publish("t", "after");
    await client.message();
    expect(broker.topics.find("t")?.storage.engine).toBe("memory");
  });
});

describe("order", () => {
  test("[MQTT-4.6.0-2] PUBACKs keep the order of arrival, also when a later batch commits first", async () => {
    const { connect, broker } = await startTestMqtt();
    const client = await connect();
    const { appendToMany } = broker.topics;
    const append = vi.spyOn(broker.topics, "appendToMany").mockImplementationOnce(() => {});
    client.send(client.publishPacket("slow", "1", { qos: 1 }));
    await client.ping();
    client.send(client.publishPacket("fast", "2", { qos: 1 }));
    const committed = () => broker.topics.partition(broker.topics.find("fast") as Topic, 0)?.highWatermark;
    await client.ping();
    await expect.poll(committed).toBe(1);
    await client.ping();
    appendToMany.apply(broker.topics, append.mock.calls[0]);
    expect([(await client.next("puback")).messageId, (await client.next("puback")).messageId]).toEqual([
      1, 2,
    ]);
  });

  test.each([0, 1] as const)(
    "[MQTT-4.6.0-5] at QoS %i it holds across topics, while they are being made",
    async (qos) => {
      const { connect, broker } = await startTestMqtt();
      const [client, subscriber] = [await connect(), await connect()];
      await subscriber.subscribe("t/#", { qos });
      const { create } = broker.topics;
      vi.spyOn(broker.topics, "create").mockImplementation(async (request) => {
        await new Promise((resolve) => setTimeout(resolve, (request.name.length * 7) % 5));
        return create.call(broker.topics, request);
      });
      const sent = numbers(6000);
      client.send(...sent.map((text, at) => client.publishPacket(`t/${(at * at) % 199}`, text, { qos })));
      expect(await subscriber.payloads(sent.length)).toEqual(sent);
    },
  );
});

describe("QoS", () => {
  test("[MQTT-4.3.2-5] a packet id that comes again at QoS 1 is a new message, and [MQTT-3.3.1-3] DUP is not passed on", async () => {
    const { connect } = await startTestMqtt();
    const [client, subscriber] = [await connect(), await connect()];
    await subscriber.subscribe("t", { qos: 1 });
    for (const dup of [false, true]) {
      await client.publish("t", "same", { qos: 1, messageId: 9, dup });
      expect(await subscriber.message()).toMatchObject({ payload: "same", dup: false });
    }
  });

  test("[MQTT-4.3.3-10 to -12] until PUBREL a packet id is a repeat, through a restart too, and then it is new", async () => {
    const before = await startTestMqtt();
    const first = await before.connect(lasting("a"));
    const message = first.publishPacket("t", "once", { qos: 2, messageId: 9 });
    first.send(message, { ...message, dup: true });
    await first.next("pubrec");
    await first.next("pubrec");
    const { connect, records } = await before.restart();
    const client = await connect(lasting("a"));
    await client.publish("t", "once", { qos: 2, messageId: 9, dup: true });
    await client.publish("t", "new", { qos: 2, messageId: 9 });
    expect((await records("t")).map(({ value }) => `${value}`)).toEqual(["once", "new"]);
    client.send({ cmd: "pubrel", messageId: 9 });
    expect(await client.next("pubcomp")).toMatchObject({ messageId: 9, reasonCode: 0 });
    const fresh = await connect();
    fresh.send({ cmd: "pubrel", messageId: 9 });
    expect(await fresh.next("pubcomp")).toMatchObject({ messageId: 9, reasonCode: 0x92 });
  });
});

describe("refusals", () => {
  test("MQTT 5 is told why a message cannot be stored, and it reaches nobody", async () => {
    const { connect, broker } = await startTestMqtt();
    await broker.topics.create({ name: "small", settings: { maxMessageBytes: 200 } });
    const [client, subscriber] = [await connect(), await connect()];
    await subscriber.subscribe("#", { qos: 1 });
    for (const qos of [1, 2] as const) {
      const cases = [
        ["..", 0x90, /cannot be/],
        ["x".repeat(1025), 0x90, /1024 bytes/],
        ["small", 0x83, /maxMessageBytes is 200/],
      ] as const;
      for (const [topic, reasonCode, reason] of cases) {
        client.send(client.publishPacket(topic, "x".repeat(200), { qos, retain: true }));
        expect(await client.take()).toMatchObject({
          reasonCode,
          properties: { reasonString: expect.stringMatching(reason) },
        });
      }
    }
    await client.publish("small", "fits", { qos: 1 });
    expect(await subscriber.payloads(1)).toEqual(["fits"]);
    await subscriber.subscribe("#");
    await client.publish("small", "nothing was retained");
    expect(await subscriber.payloads(1)).toEqual(["nothing was retained"]);
  });

  test("[MQTT-3.1.2-29] the reason is left out for a client that wants none", async () => {
    const client = await (await startTestMqtt()).connect({
      properties: { requestProblemInformation: false },
    });
    client.send(client.publishPacket("..", "x", { qos: 1 }));
    const { reasonCode, properties } = await client.next("puback");
    expect([reasonCode, properties]).toEqual([0x90, undefined]);
  });

  test("where no packet can refuse it, the connection ends", async () => {
    const { connect, listener } = await startTestMqtt();
    const [old, modern] = [await connect({ protocolVersion: 4 }), await connect()];
    old.send(...["a", "..", "b"].map((topic) => old.publishPacket(topic, "x", { qos: 1 })));
    expect(await old.rest()).toMatchObject([{ cmd: "puback", messageId: 1 }]);
    await modern.publish("..", "x");
    expect(await modern.rest()).toMatchObject([{ cmd: "disconnect", reasonCode: 0x90 }]);
    expect(listener.drops.notStored).toBe(1);
  });

  test("nothing passes a message whose topic could not be made", async () => {
    const { connect, broker, records } = await startTestMqtt();
    const client = await connect();
    await client.publish("known", "before", { qos: 1 });
    vi.spyOn(broker.topics, "create").mockRejectedValue(
      new BrokerError("COORDINATOR_UNAVAILABLE", "No etcd"),
    );
    client.send(...["new", "known"].map((topic) => client.publishPacket(topic, "x", { qos: 1 })));
    expect(await client.rest()).toMatchObject([{ cmd: "disconnect", reasonCode: 0x89 }]);
    expect(await records("known")).toHaveLength(1);
  });

  test("a failure that may pass gets no answer, so that the client sends the message again", async () => {
    const { connect, broker, listener } = await startTestMqtt();
    const client = await connect();
    vi.spyOn(broker.topics, "appendToMany").mockImplementation((_partitions, _batch, _protocol, appended) =>
      appended.onAppendFailed(0, new BrokerError("DISK_FULL", "The disk is full")),
    );
    await client.publish("t", "dropped");
    await expect.poll(() => listener.drops.notStored).toBe(1);
    client.send(client.publishPacket("t", "x", { qos: 1 }));
    expect(await client.rest()).toMatchObject([{ cmd: "disconnect", reasonCode: 0x97 }]);
  });
});

test("[MQTT-3.3.2-7] a topic alias stands for its last topic, on one connection", async () => {
  const { connect } = await startTestMqtt();
  const [client, subscriber] = [await connect(lasting("a")), await connect()];
  await subscriber.subscribe("#");
  const properties = { topicAlias: 1024 };
  for (const [topic, expected] of [
    ["a", "a"],
    ["", "a"],
    ["b", "b"],
    ["", "b"],
  ]) {
    await client.publish(topic, "x", { properties });
    const message = await subscriber.message();
    expect([message.topic, message.properties]).toEqual([expected, undefined]);
  }
  const next = await connect(lasting("a"));
  await next.publish("", "x", { properties });
  expect(await next.rest()).toMatchObject([{ cmd: "disconnect", reasonCode: 0x82 }]);
});
