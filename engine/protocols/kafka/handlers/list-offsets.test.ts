import { expect, test } from "vitest";
import { ERROR } from "../errors";
import { batchOf, startKafka, versionsOf } from "../testing/kafka-fixture";

async function lookUp(client, timestamps, version) {
  const partitions = timestamps.map((timestamp) => ({ timestamp }));
  const { topics } = await client.call("ListOffsets", { topics: [{ name: "t", partitions }] }, version);
  return topics[0].partitions.map(({ errorCode, offset, timestamp }) => errorCode || [offset, timestamp]);
}

test("an empty partition has bounds, and no record at any time", async () => {
  const { client } = await startKafka();
  expect((await lookUp(client, [-2, -1, -3, 0])).map(([offset]) => offset)).toEqual([0, 0, -1, -1]);
});

test("a time finds the first record at or after it, inside a compressed batch too", async () => {
  const { client } = await startKafka();
  await client.produce("t", batchOf(["a", "b", "c"], { timestamps: [10, 30, 20], compression: "snappy" }));
  for (const version of versionsOf("ListOffsets")) {
    expect((await lookUp(client, [-2, -1, 10, 11, 31], version)).join(" ")).toBe("0,-1 3,-1 0,10 1,30 -1,-1");
  }
  expect(await lookUp(client, [-3, -4])).toEqual([[1, 30], ERROR.UNSUPPORTED_VERSION]);
});
