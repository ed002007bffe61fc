import { execFileSync } from "node:child_process";
import { expect, onTestFinished, test } from "vitest";
import { connectRawClient } from "../../engine/protocols/kafka/testing/raw-client";
import { batchOf } from "../../engine/testing/messages";
import { startNode } from "../support/node";

const PARTITIONS = 700;

test("a node writes to more partitions than it may have open files", async () => {
  // A child inherits the limit, and this file has its process to itself.
  execFileSync("prlimit", [`--pid=${process.pid}`, "--nofile=400:400"]);
  const node = await startNode();
  onTestFinished(() => node.stop());
  await node.api("POST", "/topics", { name: "wide", partitions: PARTITIONS });
  const partitions = Array.from({ length: PARTITIONS }, (_, index) => ({ index, records: batchOf(["v"]) }));
  for (let round = 0; round < 2; round++) {
    const { topics } = await connectRawClient(node.kafkaPort).call("Produce", {
      acks: -1,
      topics: [{ name: "wide", partitions }],
    });
    expect(topics[0].partitions.filter(({ errorCode }) => errorCode !== 0)).toEqual([]);
    await node.restart();
  }
  expect((await node.api("GET", "/topics/wide/messages?limit=1000")).items).toHaveLength(1000);
  expect(await node.api("GET", "/topics/wide")).toMatchObject({
    messages: 2 * PARTITIONS,
    health: "healthy",
  });
});
