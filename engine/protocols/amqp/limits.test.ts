import { expect, test } from "vitest";
import { lowerLimit } from "../../testing/limits";
import { startNode } from "./testing/node";

test.each([
  ["topics", (channel) => channel.assertQueue("new")],
  ["queues", (channel) => channel.assertQueue("new")],
  ["exchanges and bindings", (channel) => channel.assertExchange("new", "direct")],
  ["exchanges and bindings", (channel) => channel.bindQueue("old", "old", "new")],
])("at the limit of %s, what exists can be declared again, and no more", async (what, declareNew) => {
  const channel = await (await startNode()).channel();
  async function declareOld() {
    await channel.assertQueue("old");
    await channel.assertExchange("old", "direct");
    await channel.bindQueue("old", "old", "old");
  }
  await declareOld();
  lowerLimit(what, 1);
  await declareOld();
  await expect(declareNew(channel)).rejects.toThrow(
    `PRECONDITION_FAILED - The limit of 1 ${what} has been reached`,
  );
});
