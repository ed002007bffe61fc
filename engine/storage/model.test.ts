/** Random operations on every engine, checked after each against a list of batches in an array. */
import { describe, expect, test } from "vitest";
import { baseOffsetOf } from "../records/batch-header";
import { rebuildBatch } from "../records/build-batch";
import { recordsOf } from "../records/read-records";
import { batchOf } from "../testing/messages";
import { seeded, seeds } from "../testing/random";
import { deleteIndexes, readLog, SMALL_FILES, STAMP, storageFixture } from "./testing/storage-fixture";
import { ENGINE_NAMES } from "./types";

const STEPS = 120;

async function run(engine, seed) {
  const random = seeded(seed);
  const fixture = await storageFixture({ fileBytes: 2_048 });
  let nextId = 100;
  let nextValue = 0;
  const newModel = () => ({ id: nextId++, start: 0, end: 0, batches: [] });
  const models = [newModel(), newModel(), newModel()];
  const logOf = (model) => fixture.log(engine, model.id);

  function appendTo(targets) {
    const values = Array.from({ length: 1 + random.below(3) }, () =>
      `${nextValue++}`.padEnd(random.below(200), "."),
    );
    const batch = batchOf(values);
    const options = { ...SMALL_FILES, flush: random.pick(["always", "interval"]) };
    const offsets = fixture.storage.engines[engine].appendToMany(
      targets.map(logOf),
      batch,
      targets.map(() => ({ ...STAMP, epoch: nextValue })),
      options,
    );
    expect(offsets).toEqual(targets.map((model) => model.end));
    for (const model of targets) {
      const messages = values.map((value, step) => ({ offset: model.end + step, value }));
      model.batches.push({
        base: model.end,
        end: model.end + values.length,
        bytes: batch.length,
        messages,
        epoch: nextValue,
      });
      model.end += values.length;
    }
  }

  const operations = {
    append(model) {
      for (let left = 1 + random.below(12); left > 0; left--)
        appendTo([random.chance(0.7) ? model : random.pick(models)]);
    },
    appendToAll: () => appendTo(models),
    async truncate(model) {
      const offset = random.pick(model.batches.slice(-8))?.base;
      if (offset === undefined || offset < model.start) return;
      await logOf(model).truncate(offset);
      model.batches = model.batches.filter(({ end }) => end <= offset);
      model.end = offset;
    },
    async dropHead(model) {
      const offset = model.start + random.below((model.end - model.start) / 2 + 2);
      await logOf(model).dropHead(offset);
      model.batches = model.batches.filter(({ end }) => end > offset);
      model.start = offset;
      model.end = Math.max(model.end, offset);
    },
    async rewrite(model) {
      const from = model.start + random.below(model.end - model.start);
      await logOf(model).rewrite(from, from + random.below(60), async (batch) => {
        const modelled = model.batches.find(({ base }) => base === baseOffsetOf(batch));
        if (random.chance(0.3)) return batch;
        if (modelled.messages.length === 1 || random.chance(0.5)) {
          model.batches.splice(model.batches.indexOf(modelled), 1);
          return undefined;
        }
        const smaller = await rebuildBatch(batch, (await recordsOf(batch)).slice(1));
        modelled.messages.shift();
        modelled.bytes = smaller.length;
        return smaller;
      });
    },
    async remove(model) {
      if (!random.chance(0.3)) return;
      await logOf(model).remove();
      models[models.indexOf(model)] = newModel();
    },
    async restart() {
      if (engine !== "memory" && random.chance(0.5))
        await fixture.reopen(random.chance(0.6) ? deleteIndexes : undefined);
    },
  };

  const history = [];
  let knownEpochs = 0;
  for (let step = 0; step < STEPS; step++) {
    const name = random.chance(0.3) ? "append" : random.pick(Object.keys(operations));
    history.push(name);
    // Collection and a reader run beside the operation.
    const [model, other] = random.chance(0.5)
      ? [models[0], models[1]]
      : [models[1 + random.below(2)], models[0]];
    const beside =
      name === "restart"
        ? []
        : [readLog(logOf(other)), random.chance(0.3) && fixture.storage.engines.kv.collect()];
    await Promise.all([operations[name](model), ...beside]);

    for (const each of step % 10 === 9 || name === "restart"
      ? models
      : models.filter((one) => one === model)) {
      const log = logOf(each);
      expect(
        { start: log.startOffset, end: log.endOffset, bytes: log.sizeBytes, messages: await readLog(log) },
        `log ${each.id} after ${history.join(" ")}`,
      ).toEqual({
        start: each.start,
        end: each.end,
        bytes: each.batches.reduce((sum, { bytes }) => sum + bytes, 0),
        messages: each.batches.flatMap(({ messages }) => messages),
      });
      if (log.lastEpoch === undefined) continue;
      knownEpochs++;
      expect({ end: each.end, epoch: log.lastEpoch }).toEqual({
        end: each.batches.at(-1).end,
        epoch: each.batches.at(-1).epoch,
      });
    }
  }
  expect(knownEpochs > 0).toBe(engine === "kv");
  const live = models.map(({ id }) => id);
  expect([...fixture.storage.engines[engine].logIds()].filter((id) => !live.includes(id))).toEqual([]);
  expect(fixture.storage.context.health.damage).toEqual([]);
  expect(fixture.warnings).toEqual([]);
}

describe.each(ENGINE_NAMES)("%s agrees with the model", (engine) => {
  test.each(seeds(engine === "kv" ? 16 : 8))("seed %i", (seed) => run(engine, seed));
});
