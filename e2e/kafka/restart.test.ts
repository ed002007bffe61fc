import { expect, onTestFinished, test } from "vitest";
import { ERROR } from "../../engine/protocols/kafka/errors";
import { connectRawClient } from "../../engine/protocols/kafka/testing/raw-client";
import { buildBatch } from "../../engine/records/build-batch";
import { startNode } from "../support/node";

const record = { key: null, value: Buffer.from("once"), headers: [], timestamp: 1 };

test.each(["kv", "segment"])(
  "on %s, batches sent again after kill -9 get their first offsets",
  async (storage) => {
    const node = await startNode();
    onTestFinished(() => node.stop());
    await node.api("POST", "/topics", { name: "t", storage });
    let client = connectRawClient(node.kafkaPort);
    const { producerId } = await client.call("InitProducerId");
    async function send(sequences) {
      const batches = sequences.map((baseSequence) =>
        buildBatch([record], { producerId, producerEpoch: 0, baseSequence }),
      );
      const answers = await Promise.all(batches.map((batch) => client.produce("t", batch)));
      return answers.map((answer) => answer.baseOffset);
    }
    expect(await send([0, 1, 2, 3, 4, 5])).toEqual([0, 1, 2, 3, 4, 5]);

    await node.kill();
    await node.restart();
    client = connectRawClient(node.kafkaPort);
    expect(await send([1, 2, 3, 4, 5, 6, 9])).toEqual([1, 2, 3, 4, 5, 6, -1]);
    expect((await client.fetch("t", 0)).highWatermark).toBe(7);
    expect((await client.call("InitProducerId")).producerId).not.toBe(producerId);
  },
);

test("a restart keeps a topic's id and fences its old leader epoch", async () => {
  const node = await startNode();
  onTestFinished(() => node.stop());
  const describeWith = async (client) =>
    (await client.call("Metadata", { topics: [{ name: "t" }] })).topics[0];
  const before = await describeWith(connectRawClient(node.kafkaPort));
  await node.restart();
  const client = connectRawClient(node.kafkaPort);
  const after = await describeWith(client);
  const fetchAs = ({ partitions }) =>
    client.fetch("t", 0, { partition: { currentLeaderEpoch: partitions[0].leaderEpoch } });
  expect(after.topicId).toBe(before.topicId);
  expect([(await fetchAs(before)).errorCode, (await fetchAs(after)).errorCode]).toEqual([
    ERROR.FENCED_LEADER_EPOCH,
    0,
  ]);
});
