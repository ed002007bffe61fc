import assert from "node:assert/strict";
import { test } from "node:test";
import { startBroker } from "braidmq";
import { createClient } from "braidmq/client";

test("a topic takes the default number of partitions", async () => {
  await using broker = await startBroker({ defaultPartitions: 3, mirrorSync: false });
  const client = createClient({ url: broker.httpUrl });
  const topic = await client.topics.create.mutate({ name: "orders" });
  assert.equal(topic.partitions.length, 3);
  // @ts-expect-error
  assert.equal(topic.noSuchField, undefined);
  // @ts-expect-error
  await assert.rejects(client.topics.create.mutate({ name: 1 }));
  // @ts-expect-error
  await assert.rejects(startBroker({ defaultPartition: 3 }), /Unknown option/);
});
