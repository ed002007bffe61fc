/** Random appends, switches, retention, compaction, collection and restarts, against a list of messages. */
import { expect, test } from "vitest";
import { deleteIndexes } from "../storage/testing/storage-fixture";
import { ENGINE_NAMES } from "../storage/types";
import { openTestBroker } from "../testing/broker";
import { consume, partitionOf, send } from "../testing/messages";
import { seeded, seeds } from "../testing/random";

const TICK_MS = 10_000;
const RETENTION_MS = 85_000;
const POLICIES = ["delete", "compact", "compact,delete"];

test.each(seeds(12))("topics agree with the model, seed %i", async (seed) => {
  const random = seeded(seed);
  let time = 1_000_000;
  const options = { now: () => time, kv: { fileBytes: 2_048 } };
  let broker = await openTestBroker(options);
  const models = POLICIES.map((policy) => ({
    policy,
    engine: random.pick(ENGINE_NAMES),
    end: 0,
    messages: [],
  }));
  for (const { policy, engine } of models) {
    const settings = { cleanupPolicy: policy, retentionMs: RETENTION_MS, segmentBytes: 1_024 };
    await broker.topics.create({ name: policy, storage: engine, settings });
  }

  const compact = (model) => {
    model.messages = model.messages.filter(
      (message) => message === model.messages.findLast(({ key }) => key === message.key),
    );
  };
  const operations = {
    async append(model) {
      const batch = Array.from({ length: 1 + random.below(4) }, () => ({
        key: `k${random.below(12)}`,
        value:
          model.engine !== "memory" && random.chance(0.2)
            ? null
            : `${model.end}`.padEnd(random.below(150), "."),
      }));
      const offset = await send(partitionOf(broker, model.policy), ...batch);
      expect(offset).toBeGreaterThanOrEqual(model.end);
      model.messages.push(
        ...batch.map((message, at) => ({ ...message, offset: offset + at, time, engine: model.engine })),
      );
      model.end = offset + batch.length;
    },
    async switch(model) {
      model.engine = random.pick(ENGINE_NAMES);
      await broker.topics.change(broker.topics.find(model.policy), { storage: model.engine });
    },
    async tick() {
      await broker.runUpkeep();
      time += TICK_MS;
      await broker.runUpkeep();
      for (const model of models) {
        if (model.policy !== "compact")
          model.messages = model.messages.filter((message) => message.time > time - RETENTION_MS);
        if (model.policy !== "delete") compact(model);
      }
    },
    async restart() {
      await broker.close();
      if (random.chance(0.5)) deleteIndexes(broker.dataDir);
      broker = await openTestBroker({ ...options, dataDir: broker.dataDir });
      for (const model of models) model.messages = model.messages.filter(({ engine }) => engine !== "memory");
    },
  };

  for (let step = 0; step < 150; step++) {
    const name = random.pick([...Array(12).fill("append"), "switch", "switch", "tick", "tick", "restart"]);
    await operations[name](random.pick(models));
    for (const { policy, messages } of models) {
      const expected = messages.map(({ offset, key, value }) => ({ offset, key, value }));
      expect(await consume(partitionOf(broker, policy)), `${policy} after step ${step}, ${name}`).toEqual(
        expected,
      );
    }
  }
  expect(broker.storageStatus()).toMatchObject({ damage: [], failures: [] });
});
