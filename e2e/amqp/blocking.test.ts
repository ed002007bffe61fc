import { randomBytes } from "node:crypto";
import { expect, test } from "vitest";
import { channelTo, nodeForFile, put, range, take } from "./fixtures";

const node = await nodeForFile({ args: ["--memory-budget", "16MiB"] });
const BODIES = range(48).map(() => randomBytes(1e6));

const isEachBody = (messages) => messages.map(({ content }, index) => content.equals(BODIES[index]));

test("a queue that is pinned to memory blocks its publisher until there is room, and loses nothing", async () => {
  const [publisher, consumer] = [await channelTo(node), await channelTo(node)];
  const events = [];
  for (const event of ["blocked", "unblocked"]) publisher.connection.on(event, () => events.push(event));
  await publisher.assertQueue("pinned", { arguments: { "x-storage": "memory" } });
  const publishing = put(publisher, "pinned", BODIES);
  await expect.poll(() => events[0]).toBe("blocked");

  const messages = [];
  await consumer.consume("pinned", (message) => messages.push(message), { noAck: true });
  await publishing;
  await expect.poll(() => isEachBody(messages)).toEqual(BODIES.map(() => true));
  await expect.poll(() => events.at(-1)).toBe("unblocked");
});

test("a transient queue that outgrows the memory budget moves to disk", async () => {
  const channel = await channelTo(node);
  const engine = async () => (await node.api("GET", "/topics/transient")).storage.engine;
  await channel.assertQueue("transient", { durable: false });
  expect(await engine()).toBe("memory");
  await put(channel, "transient", BODIES, { persistent: false });
  expect(await engine()).toBe("kv");
  expect(isEachBody(await take(channel, "transient", BODIES.length))).toEqual(BODIES.map(() => true));
});
