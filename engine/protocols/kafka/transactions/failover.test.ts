import { expect, test, vi } from "vitest";
import { ENGINE_NAMES } from "../../../storage/types";
import { ERROR } from "../errors";
import { startKafkaCluster } from "../testing/kafka-cluster";
import { committedValues, offsetOf, RawProducer } from "./testing/transactional-client";

const WAIT = { timeout: 30_000, interval: 50 };
const until = (step, expected = 0) => vi.waitFor(async () => expect(await step()).toEqual(expected), WAIT);

test("transactions keep their outcome through the loss of any node, whatever it coordinated or led", {
  timeout: 180_000,
}, async () => {
  const { cluster, dial, stop, listeners } = await startKafkaCluster();
  const names = ["t", ...ENGINE_NAMES];
  for (const name of names)
    await cluster.node(1).topics.create({ name, ...(name !== "t" && { storage: name }) });
  const leaderOf = async (name) => dial((await cluster.leaderOf(name)).broker.nodeId);
  const coordinatorOf = (key, keyType) =>
    vi.waitFor(async () => {
      const { errorCode, nodeId } = await dial(cluster.brokers[0].nodeId).call(
        "FindCoordinator",
        { key, keyType },
        3,
      );
      expect(errorCode).toBe(0);
      return cluster.node(nodeId).nodeId;
    }, WAIT);
  const groupClient = async () => dial(await coordinatorOf("g", 0));
  const ask = (producer, step) =>
    until(async () => {
      producer.client = dial(await coordinatorOf(producer.transactionalId, 1));
      return step();
    });
  async function write(producer, value) {
    await ask(producer, () => producer.add(...names));
    for (const name of names)
      await until(async () => (await producer.produce(name, [value], await leaderOf(name))).errorCode);
  }
  async function producerOn(nodeId, role) {
    let attempt = 0;
    while ((await coordinatorOf(`${role}-${nodeId}-${attempt}`, 1)) !== nodeId) {
      if (++attempt === 50) return producerOn(await coordinatorOf(role, 1), `${role}+`);
    }
    const producer = new RawProducer(undefined, `${role}-${nodeId}-${attempt}`);
    await ask(producer, () => producer.init());
    return producer;
  }

  const expected = [];
  for (const victim of [1, 2, 3]) {
    await coordinatorOf("any", 1);
    await groupClient();
    await cluster.whenWhole();
    const [decided, open, abandoned] = await Promise.all(
      ["decided", "open", "abandoned"].map((role) => producerOn(victim, role)),
    );
    await write(decided, `decided ${victim}`);
    await ask(decided, async () => decided.sendOffset(victim, {}, await groupClient()));
    await write(open, `open ${victim}`);
    await write(abandoned, "abandoned");
    // The coordinator goes before it has sent any marker.
    for (const shard of listeners.get(victim).services.transactions.table.states())
      shard.deliver = () => new Promise(() => {});
    await ask(decided, () => decided.end(true));
    await stop(victim);

    await until(async () => offsetOf(await groupClient()), victim);
    await write(open, `more ${victim}`);
    await ask(open, () => open.end(true));
    const successor = new RawProducer(undefined, abandoned.transactionalId);
    await ask(successor, () => successor.init());
    expect((await abandoned.produce("t", ["late"], await leaderOf("t"))).errorCode).toBe(
      ERROR.INVALID_PRODUCER_EPOCH,
    );
    expected.push(`decided ${victim}`, `open ${victim}`, `more ${victim}`);
    for (const name of names) {
      await until(
        async () =>
          committedValues(await leaderOf(name), name, (await cluster.leaderOf(name)).partition.startOffset),
        expected,
      );
    }
    await cluster.start(victim);
  }
});
