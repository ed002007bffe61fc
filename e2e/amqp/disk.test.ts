import { randomBytes } from "node:crypto";
import { expect, onTestFinished, test } from "vitest";
import { folderUsage } from "../../bench/harness/folders";
import { startNode } from "../support/node";
import { channelTo, PERSISTENT, put, range, readyIn, take } from "./fixtures";

const MB = 1e6;
const RECLAIMED = { timeout: 90_000, interval: 250 };
const PATIENT = { timeout: 240_000 };

async function freshNode() {
  const node = await startNode();
  onTestFinished(() => node.stop());
  const channel = await channelTo(node);
  const usedMb = () => folderUsage(node.dataDir).bytes / MB;
  const emptyMb = usedMb();
  return { node, channel, grownMb: () => usedMb() - emptyMb };
}

test(
  "100 messages of 1 MB to 50 durable queues are logged once, until the last has them",
  PATIENT,
  async () => {
    const { channel, grownMb } = await freshNode();
    const queues = range(50).map((index) => `copy-${index}`);
    await channel.assertExchange("all", "fanout");
    for (const queue of queues) {
      await channel.assertQueue(queue);
      await channel.bindQueue(queue, "all", "");
    }
    const bodies = range(100).map(() => randomBytes(MB));
    for (const body of bodies) channel.publish("all", "", body, PERSISTENT);
    await channel.waitForConfirms();
    expect(grownMb()).toBeGreaterThan(95);
    expect(grownMb()).toBeLessThan(150);

    for (const queue of queues.slice(1))
      expect(await channel.purgeQueue(queue)).toEqual({ messageCount: 100 });
    const messages = await take(channel, queues[0], 100);
    expect(messages.every(({ content }, index) => content.equals(bodies[index]))).toBe(true);
    channel.ackAll();
    await expect.poll(grownMb, RECLAIMED).toBeLessThan(20);
  },
);

test("one stuck message pins little, and outlasts the rest", PATIENT, async () => {
  const { node, channel, grownMb } = await freshNode();
  const count = 15_000;
  await channel.assertQueue("jobs");
  await put(channel, "jobs", ["stuck", ...range(count).map(() => randomBytes(10_000))]);
  expect(grownMb()).toBeGreaterThan(140);

  let acked = 0;
  await channel.prefetch(500);
  await channel.consume("jobs", (message) => {
    if (`${message.content.subarray(0, 5)}` === "stuck") return;
    channel.ack(message);
    acked++;
  });
  await expect.poll(() => acked, RECLAIMED).toBe(count);
  await expect.poll(grownMb, RECLAIMED).toBeLessThan(20);

  await node.kill();
  await node.restart();
  const after = await channelTo(node);
  expect(await readyIn(after, "jobs")).toBe(1);
  expect(`${(await after.get("jobs")).content}`).toBe("stuck");
});
