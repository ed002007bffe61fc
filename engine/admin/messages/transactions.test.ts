import { expect, test } from "vitest";
import { Metrics } from "../../metrics/metrics";
import { ENGINE_NAMES } from "../../storage/types";
import { directProducer } from "../../topics/transactions/testing/batches";
import { adminOf } from "../testing/admins";
import { allPages, itemsOf, openTopic } from "./testing/fixture";

const valuesOf = (items) => items.map(({ value }) => value);

test.each(ENGINE_NAMES)("reads, searches and tails on %s show committed messages only", async (storage) => {
  const { admin, broker, partition, append } = await openTopic({ storage });
  const [a, b] = [1, 2].map((producerId) => directProducer(partition, producerId));
  const isEstimated = async () =>
    (await adminOf(broker, new Metrics(0)).getTopic({ name: "t" })).messagesEstimated;
  const read = async (query) =>
    valuesOf(itemsOf(await allPages(admin.readMessages, { name: "t", limit: 1, ...query })));
  expect(await isEstimated()).toBe(false);
  const start = await admin.tailMessages({ name: "t", limit: 10 });

  await a.send({ key: "k", value: "v committed" });
  await b.send({ key: "k", value: "v aborted" });
  await a.end(true);
  await b.end(false);
  await a.send({ key: "k", value: "v open" });
  await append(0, [{ key: "k", value: "v behind" }]);
  for (const query of [{}, { order: "newest" }, { key: "k" }, { contains: "v " }, { from: 1 }])
    expect(await read(query)).toEqual(["v committed"]);
  const tail = await admin.tailMessages({ name: "t", limit: 10, cursor: start.cursor });
  expect([valuesOf(tail.items), tail.skipped]).toEqual([["v committed"], 0]);
  const batches = await Promise.all(
    [0, 1, 2, 3, 4, 5].map((offset) => admin.getBatch({ name: "t", partition: 0, offset })),
  );
  expect(batches.map(({ transaction, messages }) => [transaction, messages.length])).toEqual([
    ["committed", 1],
    ["aborted", 1],
    ["commit marker", 0],
    ["abort marker", 0],
    ["pending", 1],
    [null, 1],
  ]);
  expect(await isEstimated()).toBe(true);

  await a.end(true);
  expect(await read({ order: "newest" })).toEqual(["v behind", "v open", "v committed"]);
  const next = await admin.tailMessages({ name: "t", limit: 10, cursor: tail.cursor });
  expect(valuesOf(next.items)).toEqual(["v open", "v behind"]);
});
