import { once } from "node:events";
import amqp from "amqplib";
import { describe, expect, test, vi } from "vitest";
import { auditedBefore } from "../../../access/testing/audit";
import { usersOf } from "../../../access/testing/users";
import { buildBatch } from "../../../records/build-batch";
import { recordsOf } from "../../../records/read-records";
import { drain, errorOf, fill, readyIn, startNode, subscribe } from "../testing/node";
import { method, publish as publishFrames, RawClient } from "../testing/raw-client";

const BODY = Buffer.from("x");
const ENTRY = "read vhost /";

async function start() {
  const node = await startNode();
  const users = usersOf(node.broker);
  const open = async (login) => node.channel(await node.connect(login));
  const as = async (name, ...rules) => open(await users.add(name, ENTRY, ...rules));
  const boss = await as("boss", "read,write,manage topic *", "read,write,manage exchange *");
  return { ...node, ...users, open, as, boss, editor: node.broker.access.editor };
}

/** Resolves with "ok", or with the error that closed the channel. */
async function outcomeOf(channel, action) {
  const failure = errorOf(channel).then(({ message }) => message);
  return Promise.resolve(action(channel)).then(
    () => "ok",
    () => failure,
  );
}

function publish(channel, exchange, routingKey, options = {}) {
  channel.publish(exchange, routingKey, BODY, options);
  return channel.waitForConfirms();
}

describe("a login", () => {
  test("is checked with both mechanisms, and guest goes with the first user", async () => {
    const node = await startNode();
    const closed = once(await node.connect(), "close");
    const ann = await usersOf(node.broker).add("ann", ENTRY);
    expect((await closed)[0].code).toBe(320);
    await expect(node.connect()).rejects.toThrow(/403/);
    for (const mechanism of ["plain", "amqplain"]) {
      const withPassword = (password) =>
        amqp.connect(
          { hostname: "127.0.0.1", port: node.port },
          { credentials: amqp.credentials[mechanism]("ann", password) },
        );
      await (await withPassword(ann.password)).close();
      await expect(withPassword("wrong")).rejects.toThrow(/403/);
    }
  });

  test("is optional on an anonymous listener, but must be right, and binds", async () => {
    const node = await startNode({}, { takesAnyLogin: true });
    node.broker.access.options = { anonymous: ["amqp"], exposed: [] };
    const closed = once(await node.connect({ username: "ann", password: "unchecked" }), "close");
    const ann = await usersOf(node.broker).add("ann", ENTRY);
    await closed;
    await (await node.channel()).assertQueue("q");
    await expect(node.connect({ ...ann, password: "wrong" })).rejects.toThrow(/403/);
    await expect((await node.channel(await node.connect(ann))).get("q")).rejects.toThrow(/403/);
  });

  test("vouches for user-id", async () => {
    const ann = await (await start()).as("ann", "write topic q");
    await publish(ann, "", "q", { userId: "ann" });
    expect(await outcomeOf(ann, () => publish(ann, "", "q", { userId: "boss" }))).toMatch(/406/);
  });

  test("leaves out the user-id of another protocol's record, also once that is a dead letter", async () => {
    const node = await startNode();
    const channel = await node.channel();
    await channel.assertQueue("dead");
    await channel.assertQueue("q", { deadLetterExchange: "", deadLetterRoutingKey: "dead" });
    await publish(channel, "", "q", { userId: "guest" });
    const { topics } = node.broker;
    const partition = topics.partition(topics.find("q"), 0);
    const [copy] = await recordsOf(await partition.read(0, 1024));
    await new Promise((onAppended) => partition.append(buildBatch([copy]), "kafka", { onAppended }, 0));
    for (const queue of ["q", "dead"]) {
      for (const userId of ["guest", undefined]) {
        const message = await vi.waitUntil(() => channel.get(queue), { timeout: 60_000 });
        expect(message.properties.userId).toBe(userId);
        channel.nack(message, false, false);
      }
    }
  });

  test("opens only the virtual hosts of its rules, and each has its own", async () => {
    const { add, grant, model, open, connect } = await start();
    await model.hosts.declare({ id: "shop", name: "shop", defaultQueueType: "classic" });
    const ann = await add("ann", "read vhost shop", "manage topic q");
    await expect(connect(ann)).rejects.toThrow();
    await expect((await open({ ...ann, vhost: "shop" })).assertQueue("q")).rejects.toThrow(/403/);
    await grant("ann", "manage topic q in shop");
    await (await open({ ...ann, vhost: "shop" })).assertQueue("q");
  });
});

const ACTIONS: [string, string[], (channel: amqp.ConfirmChannel) => unknown][] = [
  ["declare a queue", ["manage topic new"], (c) => c.assertQueue("new")],
  [
    "declare a named exclusive queue",
    ["manage topic mine"],
    (c) => c.assertQueue("mine", { exclusive: true }),
  ],
  ["attach a queue", ["manage topic log", "read topic log"], (c) => c.assertQueue("log")],
  [
    "dead-letter",
    ["manage topic d", "read topic d", "write exchange x"],
    (c) => c.assertQueue("d", { deadLetterExchange: "x" }),
  ],
  [
    "dead-letter to a queue",
    ["manage topic e", "read topic e", "write topic q"],
    (c) => c.assertQueue("e", { deadLetterExchange: "", deadLetterRoutingKey: "q" }),
  ],
  ["declare an exchange", ["manage exchange new"], (c) => c.assertExchange("new", "direct")],
  [
    "name an alternate",
    ["manage exchange a", "read exchange a", "write exchange x"],
    (c) => c.assertExchange("a", "direct", { alternateExchange: "x" }),
  ],
  ["bind a queue", ["read exchange x", "write topic q"], (c) => c.bindQueue("q", "x", "")],
  ["unbind a queue", ["read exchange x", "write topic q"], (c) => c.unbindQueue("q", "x", "")],
  ["bind an exchange", ["read exchange x", "write exchange new"], (c) => c.bindExchange("new", "x", "")],
  ["unbind an exchange", ["read exchange x", "write exchange new"], (c) => c.unbindExchange("new", "x", "")],
  ["publish", ["write exchange x"], (c) => publish(c, "x", "q")],
  ["publish to a queue", ["write topic q"], (c) => publish(c, "", "q")],
  [
    "publish with copies",
    ["write topic q", "write topic d", "write topic e"],
    (c) => publish(c, "", "q", { CC: "d", BCC: "e" }),
  ],
  ["get", ["read topic q"], (c) => c.get("q", { noAck: true })],
  ["consume", ["read topic q"], (c) => c.consume("q", () => {})],
  ["purge", ["manage topic q"], (c) => c.purgeQueue("q")],
  ["delete a queue", ["manage topic q"], (c) => c.deleteQueue("q")],
  ["delete an exchange", ["manage exchange x"], (c) => c.deleteExchange("x")],
];

test("each action needs each of its rules, and no more", async () => {
  const { add, grant, boss, broker, channel, connect, editor } = await start();
  await boss.assertQueue("q");
  await boss.assertExchange("x", "fanout");
  await broker.topics.create({ name: "log" });
  const allBut = await connect(
    await add("all-but", ENTRY, "read,write,manage topic *", "read,write,manage exchange *"),
  );
  for (const [at, [name, needs, action]] of ACTIONS.entries()) {
    for (const need of needs) {
      const [denial] = await grant("all-but", `deny ${need}`);
      const [verb, resource, target] = need.split(" ");
      expect(await outcomeOf(await channel(allBut), action), name).toMatch(
        new RegExp(`403.* ${verb} on the ${resource} "${target}"`),
      );
      await editor.deleteRule(denial.id);
    }
    const just = await connect(await add(`just-${at}`, ENTRY, ...needs));
    expect(await outcomeOf(await channel(just), action), name).toBe("ok");
  }
});

test("a declare that finds it needs only describe, and a refusal does not tell what exists", async () => {
  const { add, open, boss } = await start();
  const ann = await add("ann", ENTRY, "read topic seen*", "write exchange seen*");
  const declares = [(name) => (c) => c.assertQueue(name), (name) => (c) => c.assertExchange(name, "direct")];
  const checks = [(name) => (c) => c.checkQueue(name), (name) => (c) => c.checkExchange(name)];
  const attempt = async (action) => outcomeOf(await open(ann), action);
  for (const declare of declares) {
    for (const name of ["seen", "hidden"]) await declare(name)(boss);
    expect(await attempt(declare("seen-not"))).toMatch(/403.*manage/);
  }
  for (const action of [...declares, ...checks]) {
    expect(await attempt(action("seen"))).toBe("ok");
    const refusal = await attempt(action("hidden"));
    expect(refusal).toMatch(/403/);
    expect(await attempt(action("absent"))).toBe(refusal.replace("hidden", "absent"));
  }
});

test.each(["its own queue", "direct reply-to"])(
  "a call through %s needs rules only for the service",
  async (way) => {
    const { as, boss } = await start();
    await boss.assertQueue("service");
    const [caller, server] = [
      await as("caller", "write topic service"),
      await as("server", "read topic service"),
    ];
    const isDirect = way === "direct reply-to";
    const replyTo = isDirect
      ? "amq.rabbitmq.reply-to"
      : (await caller.assertQueue("", { exclusive: true })).queue;
    const replies = await subscribe(caller, replyTo, { noAck: true });
    await publish(caller, "", "service", { replyTo });
    const [{ properties }] = await (await subscribe(server, "service")).until(1);
    await fill(server, properties.replyTo, "answer");
    await replies.until(1);
    await fill(server, "amq.gen-whose-caller-has-left", "late");
    await expect(server.get(properties.replyTo)).rejects.toThrow(/403/);
  },
);

test("other server-named queues, bindings and the default exchange open no doors", async () => {
  const { add, open, boss } = await start();
  const ann = await add("ann", ENTRY, "read,manage topic ann", "read,manage exchange ann");
  const { queue: shared } = await boss.assertQueue("");
  const own = async (c) => (await c.assertQueue("", { exclusive: true })).queue;
  expect(await outcomeOf(await open(ann), async (c) => c.bindQueue(await own(c), "amq.topic", "#"))).toMatch(
    /read on the exchange/,
  );
  for (const action of [
    (c) => c.assertQueue(""),
    (c) => publish(c, "", shared),
    (c) => c.assertQueue("", { exclusive: true, deadLetterExchange: "amq.topic" }),
    (c) => c.assertQueue("ann", { deadLetterExchange: "" }),
    (c) => c.assertExchange("ann", "direct", { alternateExchange: "" }),
    (c) =>
      c.assertExchange("ann", "x-delayed-message", {
        alternateExchange: "",
        arguments: { "x-delayed-type": "direct" },
      }),
  ])
    expect(await outcomeOf(await open(ann), action)).toMatch(/403/);
});

describe("a dead letter that may not pass waits, and its queue says why", () => {
  const problemOf =
    ({ broker, model }, name) =>
    async () =>
      (await broker.queues.status(model.directory.find(model.topology.hostsByName.get("/"), name))).problem;

  test("where its own routing key leads to a forbidden queue", async () => {
    const node = await start();
    const { as, boss, grant, editor } = node;
    await boss.assertQueue("secret");
    const ann = await as("ann", "read,manage topic ann", "write topic *", "read,write exchange amq.fanout");
    const [denial] = await grant("ann", "deny write topic secret");
    await ann.assertQueue("ann", { deadLetterExchange: "", messageTtl: 0 });
    await ann.bindQueue("ann", "amq.fanout", "");
    await publish(ann, "amq.fanout", "secret");
    await expect.poll(problemOf(node, "ann")).toMatch(/write on the topic "secret"/);
    expect(await readyIn(boss, "secret")).toBe(0);
    await editor.deleteRule(denial.id);
    await expect.poll(() => readyIn(boss, "secret")).toBe(1);
  });

  test("where its declarer is gone, unless that was an admin", async () => {
    const node = await start();
    const { as, boss, editor, open, admin } = node;
    const options = { deadLetterExchange: "", deadLetterRoutingKey: "dead", messageTtl: 0 };
    await boss.assertQueue("dead");
    await (await as("ann", "read,write,manage topic *")).assertQueue("anns", options);
    await (await open(admin)).assertQueue("admins", options);
    await editor.putUsers([{ name: "boss", role: "admin" }]);
    for (const name of ["ann", "admin"]) await editor.deleteUser(name);
    for (const queue of ["anns", "admins"]) await fill(boss, queue, queue);
    await expect.poll(problemOf(node, "anns")).toMatch(/"ann", who declared the queue, is deleted/);
    await expect.poll(() => drain(boss, "dead")).toEqual(["admins"]);
  });
});

describe("a change reaches an open connection", () => {
  test("its consumer, its cached route and its virtual host", async () => {
    const { add, grant, boss, connect, channel } = await start();
    await boss.assertQueue("q");
    const connection = await connect(await add("ann", ENTRY, "read,write topic q"));
    const ann = await channel(connection);
    const inbox = await subscribe(ann, "q");
    await publish(ann, "", "q");
    await inbox.until(1);
    await grant("ann", "deny read,write topic q");
    await expect.poll(() => inbox.wasCancelled).toBe(true);
    expect(await outcomeOf(ann, () => publish(ann, "", "q"))).toMatch(/403/);
    await expect.poll(() => readyIn(boss, "q")).toBe(1);
    const failure = errorOf(connection);
    await grant("ann", "deny read vhost /");
    expect((await failure).message).toMatch(/403.*virtual host/);
  });

  test("its open transaction", async () => {
    const { add, grant, boss, port } = await start();
    await boss.assertQueue("q");
    const { password } = await add("ann", ENTRY, "write topic q");
    const client = await RawClient.greet(port);
    const login = method(0, "connection.start-ok", {
      mechanism: "PLAIN",
      response: Buffer.from(`\0ann\0${password}`),
    });
    client.send(login, ...RawClient.handshake().slice(1));
    for (const name of ["start", "tune", "open-ok"]) await client.expect(`connection.${name}`);
    await client.call("channel.open");
    await client.call("tx.select");
    client.send(publishFrames(1, { routingKey: "q" }, "x"));
    await client.call("basic.qos");
    await grant("ann", "deny write topic q");
    client.send(method(1, "tx.commit"));
    await client.expect("channel.close", { replyCode: 403 });
    expect(await readyIn(boss, "q")).toBe(0);
  });
});

test("a change is in the audit log before it is made", async () => {
  const { boss, broker } = await start();
  await boss.assertQueue("q");
  const audited = auditedBefore(broker, broker.queues, "purge");
  await boss.purgeQueue("q");
  expect(await audited).toMatchObject([
    { user: "boss", action: "purgeQueue", target: "q", outcome: "unknown" },
  ]);
});

test("lasting changes and refusals are audited, and repeats are not", async () => {
  const { as, boss, broker } = await start();
  for (const _ of [1, 2]) {
    await boss.assertQueue("q");
    await boss.bindQueue("q", "amq.direct", "k");
    await boss.bindQueue((await boss.assertQueue("", { exclusive: true })).queue, "amq.direct", "k");
  }
  await expect((await as("ann")).deleteQueue("q")).rejects.toThrow();
  const { items } = await broker.access.audit.search({ limit: 10, interface: "amqp" });
  expect(items).toMatchObject([
    { user: "ann", action: "deleteQueue", target: "q", outcome: "refused" },
    { user: "boss", action: "createBinding", target: "amq.direct", outcome: "done" },
    { user: "boss", action: "createQueue", target: "q", outcome: "done" },
  ]);
});
