import { describe, expect, test } from "vitest";
import { usersOf } from "../../../access/testing/users";
import { buildBatch } from "../../../records/build-batch";
import { openTestCluster } from "../../../testing/cluster";
import { lasting, startTestMqtt } from "../testing/fixture";

const ALL = "read,write topic #";
const willOn = (topic, more = {}) => ({
  will: { topic, payload: Buffer.from("gone"), qos: 1 as const, ...more },
});

async function start() {
  const node = await startTestMqtt();
  const users = usersOf(node.broker);
  const boss = await node.connect(await users.add("boss", ALL));
  async function codeOf(options, version: 3 | 4 | 5 = 5) {
    const { reasonCode, returnCode } = await node.open(version).connect(options);
    return reasonCode ?? returnCode;
  }
  return { ...node, ...users, boss, codeOf, editor: node.broker.access.editor };
}

async function answerTo(client, topic, options = {}) {
  client.send(client.publishPacket(topic, "x", { qos: 1, ...options }));
  return client.take();
}

describe("a login", () => {
  test("gets the code of its version", async () => {
    const { add, codeOf } = await start();
    const ann = await add("ann");
    for (const [version, wrong, missing] of [
      [3, 4, 5],
      [4, 4, 5],
      [5, 0x86, 0x87],
    ] as const) {
      const logins = [ann, { ...ann, password: "wrong" }, { ...ann, username: "nobody" }, {}];
      const codes = await Promise.all(logins.map((login) => codeOf(login, version)));
      expect(codes).toEqual([0, wrong, wrong, missing]);
    }
  });

  test("ends before anything behind its CONNECT is read", async () => {
    const { add, open, broker } = await start();
    const ann = await add("ann", ALL);
    const [stranger, known] = [open(), open()];
    stranger.send(
      stranger.connectPacket({ ...ann, password: "wrong" }),
      stranger.publishPacket("early", "x"),
    );
    known.send(known.connectPacket(ann), known.publishPacket("eager", "x", { qos: 1 }));
    expect(await stranger.rest()).toMatchObject([{ cmd: "connack", reasonCode: 0x86 }]);
    expect([await known.take(), await known.take()]).toMatchObject([{ cmd: "connack" }, { cmd: "puback" }]);
    expect(broker.topics.find("early")).toBeUndefined();
  });

  test("is not checked until the first user, who ends such connections", async () => {
    const node = await startTestMqtt();
    const client = await node.connect({ username: "any", password: Buffer.from("thing") });
    await usersOf(node.broker).add("ann");
    expect(await client.rest()).toMatchObject([{ cmd: "disconnect", reasonCode: 0x87 }]);
  });

  test("is optional on an anonymous listener, but must be right, and binds", async () => {
    const { add, broker, codeOf, connect } = await start();
    broker.access.options = { anonymous: ["mqtt"], exposed: [] };
    const ann = await add("ann");
    expect(await codeOf({ ...ann, password: "wrong" })).toBe(0x86);
    expect(await (await connect()).subscribe("t")).toEqual([0]);
    expect(await (await connect({ ...ann, clientId: "ann" })).subscribe("t")).toEqual([0x87]);
    expect(await codeOf({ clientId: "ann" })).toBe(0x87);
  });
});

test("each action needs its rule, and no other will do", async () => {
  const { add, connect, codeOf } = await start();
  const publishes = (options) => async (login) =>
    (await answerTo(await connect(login), "t/1", options)).reasonCode;
  const subscribes = (filter) => async (login) => (await (await connect(login)).subscribe(filter))[0];
  const actions = {
    write: [
      publishes({}),
      publishes({ qos: 2 }),
      publishes({ retain: true }),
      (login) => codeOf({ ...login, ...willOn("t/1") }),
    ],
    read: [subscribes("t/1"), subscribes("t/+"), subscribes("$share/g/t/#")],
  };
  for (const [action, attempts] of Object.entries(actions)) {
    const others = ["read", "write", "manage"].filter((other) => other !== action);
    const just = await add(`just-${action}`, `${action} topic t/1`);
    const allBut = await add(
      `all-but-${action}`,
      `${others} topic #`,
      `${action} topic u/#`,
      `${action} exchange *`,
    );
    for (const attempt of attempts) expect([await attempt(just), await attempt(allBut)]).toEqual([0, 0x87]);
  }
});

describe("a refused publish", () => {
  test("is answered in its turn, names the permission, and makes nothing", async () => {
    const { add, connect, broker } = await start();
    const ann = await connect({ ...(await add("ann", "write topic own/{clientId}/#")), clientId: "a" });
    const topics = ["own/a/1", "own/b/1", "own/a/2"];
    ann.send(...topics.map((topic) => ann.publishPacket(topic, "x", { qos: 1 })));
    const reasonString = 'The user "ann" lacks the permission write on the topic "own/b/1"';
    expect([await ann.take(), await ann.take(), await ann.take()]).toMatchObject([
      { messageId: 1, reasonCode: 0 },
      { messageId: 2, reasonCode: 0x87, properties: { reasonString } },
      { messageId: 3, reasonCode: 0 },
    ]);
    expect(broker.topics.find("own/b/1")).toBeUndefined();
    expect(await answerTo(ann, "own/b/1", { qos: 0 })).toMatchObject({ cmd: "disconnect", reasonCode: 0x87 });
  });

  test("may be to a topic that was allowed a moment ago", async () => {
    const { add, grant, connect } = await start();
    const ann = await connect(await add("ann", "write topic t/#"));
    for (const name of "abcabc") await ann.publish(`t/${name}`, "x", { qos: 1 });
    await grant("ann", "deny write topic t/b");
    expect(await answerTo(ann, "t/b")).toMatchObject({ reasonCode: 0x87 });
  });

  test("frees the packet id of a repeat at QoS 2", async () => {
    const { add, grant, connect, records } = await start();
    const ann = { ...(await add("ann", "write topic t/#")), ...lasting("a") };
    const exchange = { qos: 2, messageId: 7 } as const;
    await answerTo(await connect(ann), "t/old", exchange);
    await grant("ann", "deny write topic t/old");
    const back = await connect(ann);
    expect(await answerTo(back, "t/old", { ...exchange, dup: true })).toMatchObject({ reasonCode: 0x87 });
    await back.publish("t/new", "x", exchange);
    expect(await records("t/new")).toHaveLength(1);
  });

  test("is never acknowledged in MQTT 3", async () => {
    const { add, connect } = await start();
    const ann = await add("ann");
    for (const qos of [0, 1, 2])
      expect(await answerTo(await connect({ ...ann, protocolVersion: 4 }), "t", { qos })).toBeUndefined();
  });

  test("gets in by no alias, capture or retained message", async () => {
    const { add, grant, connect, broker, boss, records } = await start();
    await broker.topics.create({ name: "all", partitions: 1, settings: { mqttFilters: ["t/#"] } });
    const ann = await connect(await add("ann", "write topic all", "write topic t/ann"));
    const properties = { topicAlias: 1 };
    await boss.publish("t/boss", "kept", { qos: 1, retain: true });
    await ann.publish("t/ann", "x", { qos: 1, properties });
    expect(await answerTo(ann, "t/boss", { retain: true })).toMatchObject({ reasonCode: 0x87 });
    await grant("ann", "deny write topic t/ann");
    expect(await answerTo(ann, "", { properties })).toMatchObject({ reasonCode: 0x87 });
    expect(await records("all")).toHaveLength(2);
    await boss.subscribe("t/boss");
    expect(await boss.payloads(1)).toEqual(["kept"]);
  });
});

test("a will is checked again as its user, whose new password does not cancel it", async () => {
  const { add, grant, connect, boss, editor } = await start();
  const ann = await add("ann", "write topic wills/#");
  await boss.subscribe("wills/#", { qos: 1 });
  await connect({ ...ann, clientId: "a", ...willOn("wills/denied") });
  await grant("ann", "deny write topic wills/denied");
  await connect({ ...ann, clientId: "a", ...willOn("wills/allowed") });
  await editor.putUsers([{ name: "ann", password: "another" }]);
  expect(await boss.message()).toMatchObject({ topic: "wills/allowed" });
});

describe("a delivery needs read on its own topic", () => {
  test.each([0, 1] as const)("at QoS %i: retained, published, relayed, and after a change", async (qos) => {
    const { add, grant, connect, boss, broker, editor } = await start();
    const ann = await connect(await add("ann", "read topic t/#", "deny read topic t/secret"));
    for (const name of ["secret", "state"]) await boss.publish(`t/${name}`, name, { qos: 1, retain: true });
    await ann.subscribe("t/#", { qos });
    expect(await ann.payloads(1)).toEqual(["state"]);

    const send = async (...names) => {
      for (const name of names) await boss.publish(`t/${name}`, name, { qos: 1 });
    };
    await send("secret", "open");
    expect(await ann.payloads(1)).toEqual(["open"]);

    const capture = await broker.topics.create({ name: "all", settings: { mqttFilters: ["t/relayed/#"] } });
    await grant("ann", "deny read topic t/relayed/secret");
    const batch = buildBatch(
      ["secret", "open"].map((name) => ({
        key: Buffer.from(`t/relayed/${name}`),
        value: Buffer.from(name),
        headers: [],
        timestamp: Date.now(),
      })),
    );
    broker.topics.partition(capture, 0).append(batch, "kafka", { onAppended() {}, onAppendFailed() {} }, 0);
    expect(await ann.payloads(1)).toEqual(["open"]);

    const [denial] = await grant("ann", "deny read topic t/open");
    await send("open", "marker");
    await editor.deleteRule(denial.id);
    await send("open");
    expect(await ann.payloads(2)).toEqual(["marker", "open"]);
  });

  test("an offline session holds only what it may read, also after a restart, and is checked again", async () => {
    const first = await start();
    const ann = { ...(await first.add("ann", "read topic t/old", "read topic t/open")), ...lasting("a") };
    const client = await first.connect(ann);
    await client.subscribe("#", { qos: 1 });
    await client.disconnect();
    const node = await first.restart();
    const admin = await node.connect(first.admin);
    for (const name of ["secret", "old", "open"]) await admin.publish(`t/${name}`, name, { qos: 1 });
    const [{ queue }] = node.listener.subscriptions.subscribers.values();
    expect(await node.broker.queues.status(queue)).toMatchObject({ ready: 2 });
    await usersOf(node.broker).grant("ann", "deny read topic t/old");
    expect(await (await node.connect(ann)).payloads(1)).toEqual(["open"]);
  });

  test("one that was sent at QoS 2 is released, and not sent again", async () => {
    const { add, grant, connect, boss } = await start();
    const ann = { ...(await add("ann", "read topic t")), ...lasting("a") };
    const client = await connect(ann);
    await client.subscribe("t", { qos: 2 });
    await boss.publish("t", "x", { qos: 2 });
    const { messageId } = await client.message();
    await client.vanish();
    await grant("ann", "deny read topic t");
    expect(await (await connect(ann)).take()).toMatchObject({ cmd: "pubrel", messageId });
  });

  test("a shared subscription picks only members who may read, on any node", async () => {
    const cluster = await openTestCluster();
    const nodes = [];
    for (const broker of cluster.brokers) nodes.push(await startTestMqtt(broker));
    const { add, admin } = usersOf(cluster.brokers[0]);
    const members = [];
    for (const name of ["a", "b"]) {
      const member = await nodes[members.length].connect({
        ...(await add(name, "read topic t/{user}")),
        clientId: name,
      });
      await member.subscribe("$share/g/t/#", { qos: 1 });
      members.push(member);
    }
    const publisher = await nodes[2].connect(admin);
    for (const name of "aabbab") await publisher.publish(`t/${name}`, name, { qos: 1 });
    expect(await Promise.all(members.map((member) => member.payloads(3)))).toEqual([[..."aaa"], [..."bbb"]]);
    for (const node of nodes)
      expect(await node.open().connect({ ...admin, clientId: "a" })).toMatchObject({ reasonCode: 0x87 });
  });
});

describe("a session", () => {
  test("cannot be resumed, taken over or wiped by another user, until its own is deleted", async () => {
    const { add, connect, codeOf, boss, editor } = await start();
    const [ann, bob] = [await add("ann", ALL), await add("bob", ALL)];
    const client = await connect({ ...ann, ...lasting("a") });
    await client.subscribe("t", { qos: 1 });
    const attempts = async () => [
      await codeOf({ ...bob, ...lasting("a") }),
      await codeOf({ ...bob, clientId: "a" }, 4),
    ];
    expect(await attempts()).toEqual([0x87, 5]);
    await client.ping();
    await client.disconnect();
    await boss.publish("t", "for ann", { qos: 1 });
    expect(await attempts()).toEqual([0x87, 5]);

    const resumed = await connect({ ...ann, ...lasting("a") });
    expect(await resumed.message()).toMatchObject({ payload: "for ann" });
    await editor.deleteUser("ann");
    expect(await resumed.rest()).toMatchObject([{ cmd: "disconnect", reasonCode: 0x87 }]);
    const namesake = await connect({ ...(await add("ann", ALL)), ...lasting("a") });
    expect(namesake.connack.sessionPresent).toBe(false);
  });

  test("from before there were users goes to the first who claims it", async () => {
    const node = await startTestMqtt();
    const old = await node.connect(lasting("a"));
    await old.subscribe("t/#", { qos: 1 });
    await old.disconnect();
    const { add, admin } = usersOf(node.broker);
    const ann = await add("ann", "read topic t/open");
    const publisher = await node.connect(admin);
    for (const name of ["secret", "open"]) await publisher.publish(`t/${name}`, name, { qos: 1 });
    const client = await node.connect({ ...ann, ...lasting("a") });
    for (const name of ["secret", "open"]) await publisher.publish(`t/${name}`, name, { qos: 1 });
    expect(await client.payloads(2)).toEqual(["open", "open"]);
    expect(await node.open().connect({ ...admin, ...lasting("a") })).toMatchObject({ reasonCode: 0x87 });
  });
});
