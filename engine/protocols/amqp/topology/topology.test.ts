import { expect, test, vi } from "vitest";
import { consume } from "../../../queues/testing/queues";
import { openTestBroker } from "../../../testing/broker";
import { DELAY_KIND, declareDelayQueue } from "../queues/directory";
import { planHost } from "./hosts";
import { connect, eventually, modelOn, openClient, restarted } from "./testing/client";

const storedBindings = ({ model }) => [...model.topology.bindingsFrom.keys()];

test("a node that nobody uses for AMQP stores nothing for it", async () => {
  const client = await openClient();
  await client.session.checkExchange("amq.topic");
  await client.exchange("amq.direct", "direct");
  expect(client.routed("amq.fanout", "")).toEqual([]);
  expect(client.broker.topics.find("amqp-topology", "internal")).toBeUndefined();
});

test("exchanges are refused in RabbitMQ's words", async () => {
  const client = await openClient();
  const { session, exchange } = client;
  await exchange("x", "direct", { "alternate-exchange": "ae", ignored: 1 });
  await exchange("x\n", "direct", { "alternate-exchange": "ae" });
  await exchange("inner", "fanout", {}, { internal: true });
  await client.link("x", "inner");
  const x = "exchange 'x' in vhost '/'";
  const refusals = [
    [
      () => exchange("x", "topic"),
      `inequivalent arg 'type' for ${x}: received 'topic' but current is 'direct'`,
    ],
    [() => exchange("x", "direct", {}, { durable: false }), "'durable' for"],
    [() => exchange("x", "direct", {}, { autoDelete: true }), "'auto_delete' for"],
    [() => exchange("x", "direct"), "received none but current is the value 'ae' of type 'longstr'"],
    [() => exchange("y", "nope"), "PRECONDITION_FAILED - unknown exchange type 'nope'"],
    [() => exchange("y", "direct", { "alternate-exchange": 1 }), "invalid type 'long' for arg"],
    [() => exchange("y", "x-delayed-message"), "'x-delayed-type' must be an existing exchange type"],
    [() => exchange("amq.y", "direct"), "ACCESS_REFUSED - exchange name 'amq.y' contains reserved prefix"],
    [() => exchange("", "direct"), "ACCESS_REFUSED - operation not permitted on the default exchange"],
    [() => session.checkExchange("y"), "NOT_FOUND - no exchange 'y' in vhost '/'"],
    [() => session.deleteExchange("amq.topic", {}), "deletion of system exchange 'amq.topic'"],
    [() => session.deleteExchange("x", { ifUnused: true }), `PRECONDITION_FAILED - ${x} in use`],
    [() => client.bind("", "q"), "operation not permitted on the default exchange"],
    [() => client.link("x", ""), "operation not permitted on the default exchange"],
    [() => client.bind("y", "q"), "no exchange 'y'"],
    [() => client.bind("x", "q"), "no queue 'q'"],
    [async () => client.routed("y", ""), "NOT_FOUND - no exchange 'y'"],
    [async () => client.routed("inner", ""), "ACCESS_REFUSED - cannot publish to internal exchange 'inner'"],
    [async () => client.routed("x", "", { CC: "a" }), '{unacceptable_type_in_header,"CC",longstr}'],
  ];
  for (const [act, text] of refusals) await expect(act()).rejects.toThrow(text);
  await session.deleteExchange("missing", {});
  await client.unbind("missing", "missing");
});

test("of concurrent declares that differ, one wins and the others are refused", async () => {
  const client = await openClient();
  const types = ["direct", "topic", "x-delayed-message", "x-delayed-message"];
  const outcomes = await Promise.allSettled(
    types.map((type, at) => client.exchange("x", type, { "x-delayed-type": types[at % 2] })),
  );
  expect(outcomes.filter(({ status }) => status === "fulfilled")).toHaveLength(1);
  await eventually(() => expect([...client.broker.queues.all(DELAY_KIND)]).toEqual([]));
});

test("a binding goes with either end, and what is made again under its name does not inherit it", async () => {
  const client = await openClient();
  await client.exchange("x", "fanout");
  await client.queue("q");
  await client.bind("x", "q", "", { a: 1, b: 2 });
  await client.bind("x", "q", "", { b: 2, a: 1 });
  await client.unbind("x", "q", "", { b: 2, a: 1 });
  expect(client.routed("x", "")).toEqual([]);

  await client.bind("x", "q");
  await client.deleteQueue("q");
  expect(storedBindings(client)).toEqual([]);
  await client.queue("q");
  expect(client.routed("x", "")).toEqual([]);

  await client.bind("x", "q");
  await client.link("amq.fanout", "x");
  await client.session.deleteExchange("x", {});
  await client.exchange("x", "fanout");
  expect([client.routed("x", ""), storedBindings(client), [...client.model.topology.stamped]]).toEqual([
    [],
    [],
    [],
  ]);

  await client.bind("x", "q");
  await client.broker.topics.delete(client.broker.topics.find("q"));
  await eventually(() => expect(storedBindings(client)).toEqual([]));
});

test("auto-delete exchanges go with their last binding, one after another, and not before their first", async () => {
  const client = await openClient();
  for (const name of ["outer", "inner", "unused"])
    await client.exchange(name, "fanout", {}, { autoDelete: true });
  await client.queue("q", {}, { autoDelete: true });
  await client.link("outer", "inner");
  await Promise.all([
    client.bind("inner", "q", "a"),
    client.bind("inner", "q", "b"),
    client.bind("inner", "q"),
  ]);
  await Promise.all([client.unbind("inner", "q", "a"), client.unbind("inner", "q", "b")]);
  expect(client.routed("outer", "")).toEqual(["q"]);

  await (await consume(client.broker, client.session.queue("q"))).consumer.cancel();
  await expect(client.session.checkExchange("outer")).rejects.toThrow("NOT_FOUND");
  await expect(client.session.checkExchange("inner")).rejects.toThrow("NOT_FOUND");
  await client.session.checkExchange("unused");
});

test("a bind that races the auto-delete of its exchange is either refused or kept", async () => {
  const client = await openClient();
  await client.queue("q");
  for (let turns = 0; turns < 12; turns++) {
    await client.exchange(`x${turns}`, "direct", {}, { autoDelete: true });
    await client.bind(`x${turns}`, "q", "old");
    const unbound = client.unbind(`x${turns}`, "q", "old");
    for (let turn = 0; turn < turns * 3; turn++) await new Promise(setImmediate);
    const [bound] = await Promise.allSettled([client.bind(`x${turns}`, "q", "new"), unbound]);
    if (bound.status === "fulfilled") expect(client.routed(`x${turns}`, "new")).toEqual(["q"]);
    else expect(bound.reason.replyCode).toBe(404);
  }
});

test("a restart keeps what is durable, and leaves nothing of what is transient", async () => {
  let client = await openClient();
  await client.exchange("kept", "topic");
  await client.exchange("lost", "x-delayed-message", { "x-delayed-type": "topic" }, { durable: false });
  await client.exchange("emptied", "topic", {}, { autoDelete: true });
  await client.queue("durable");
  await client.queue("transient", {}, { durable: false });
  await client.queue("exclusive", {}, { exclusive: true });
  for (const queue of ["durable", "transient", "exclusive"])
    for (const exchange of ["kept", "lost"]) await client.bind(exchange, queue, "a.#");
  await client.bind("emptied", "transient");

  client = await restarted(client);
  expect(client.routed("kept", "a.b")).toEqual(["durable"]);
  for (const name of ["lost", "emptied"])
    await expect(client.session.checkExchange(name)).rejects.toThrow("NOT_FOUND");
  await expect(client.count("transient")).rejects.toThrow("NOT_FOUND");
  await client.exchange("lost", "fanout");
  expect(client.routed("lost", "")).toEqual([]);
  await eventually(() => {
    expect(
      storedBindings(client).flatMap((id) => [...client.model.topology.bindingsFrom.get(id)]),
    ).toHaveLength(1);
    expect([...client.broker.queues.all(DELAY_KIND)]).toEqual([]);
  });
});

test("sweeps finish what a crash interrupted", async () => {
  const first = await openClient();
  const host = await first.model.hosts.declare(planHost("other", "classic"));
  const other = await connect(first.broker, first.model, "other");
  for (const client of [first, other]) {
    await client.exchange("x", "fanout");
    await client.queue("q");
    await client.bind("x", "q");
  }
  await first.model.janitor.close();
  await first.broker.queues.delete(first.session.queue("q"));
  await first.model.hosts.delete(host);
  await declareDelayQueue(first.broker.queues, { id: "never-made", name: "x" });
  await first.model.close();
  await first.broker.close();

  const broker = await openTestBroker({ dataDir: first.broker.dataDir });
  const model = modelOn(broker, { sweepPauseMs: 20 });
  await model.whenCurrent();
  await eventually(() => {
    expect([
      ...broker.queues.all("amqp"),
      ...broker.queues.all(DELAY_KIND),
      ...storedBindings({ model }),
    ]).toEqual([]);
    expect([...model.topology.exchangesById.values()].filter(({ name }) => name === "x")).toHaveLength(1);
  });
});

test("virtual hosts share nothing, and one that is deleted takes all it has", async () => {
  const root = await openClient();
  const { broker, model } = root;
  expect(await model.open("tenant", () => {})).toBeUndefined();
  const host = await model.hosts.declare(planHost("tenant", "quorum"));
  const onDeleted = vi.fn();
  const tenant = await connect(broker, model, "tenant", onDeleted);
  for (const client of [root, tenant]) await client.queue("q");
  await tenant.bind("amq.fanout", "q");
  await tenant.publish("", "q", "hello");
  expect([await root.count("q"), await tenant.count("q"), root.routed("amq.fanout", "")]).toEqual([0, 1, []]);
  expect([root, tenant].map(({ session }) => session.queue("q").data.type)).toEqual(["classic", "quorum"]);
  expect(broker.topics.count).toBe(1);

  await model.hosts.delete(host);
  expect(onDeleted).toHaveBeenCalledOnce();
  expect([[...broker.queues.all("amqp")].length, storedBindings(root)]).toEqual([1, []]);
  await expect(model.hosts.delete(await model.hosts.find("/"))).rejects.toThrow("always exists");
});

test("nothing is collected beside an entry of a later release", async () => {
  const client = await openClient();
  await client.exchange("x", "fanout");
  await client.queue("q");
  await client.bind("x", "q");
  await client.model.topology.table.write([["x/root/later", Buffer.from('{"version":2}')]]);
  await client.deleteQueue("q");
  expect(storedBindings(client)).toHaveLength(1);
});
