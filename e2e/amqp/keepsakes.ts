/** State of every kind, left on a broker before a crash and looked for after it. */
import { expect } from "vitest";
import { bodiesOf, channelTo, deadLettersTo, PERSISTENT, put, range, readyIn, take } from "./fixtures";

const DELAY_MS = 4000;
const HOUR_MS = 3_600_000;
const KEPT_ARGUMENTS = { maxPriority: 5, maxLength: 100, ...deadLettersTo("kept.dead") };

export const KEPT_QUEUE = "kept.acks";

/** Returns the check, which takes a node that runs after the crash. */
export async function leaveKeepsakes(channel) {
  for (const queue of [KEPT_QUEUE, "kept.dead", "kept.delayed", "kept.purged", "kept.deleted"]) {
    await channel.assertQueue(queue);
  }
  await channel.assertQueue("kept.routed", KEPT_ARGUMENTS);
  await channel.assertQueue("kept.exclusive", { exclusive: true });
  await channel.assertExchange("kept.front", "topic");
  await channel.assertExchange("kept.back", "headers");
  await channel.assertExchange("kept.later", "x-delayed-message", {
    arguments: { "x-delayed-type": "fanout" },
  });
  await channel.bindExchange("kept.back", "kept.front", "orders.#");
  await channel.bindQueue("kept.routed", "kept.back", "", { region: "eu" });
  await channel.bindQueue("kept.delayed", "kept.later", "");
  await channel.bindQueue("kept.purged", "kept.front", "#");
  await channel.unbindQueue("kept.purged", "kept.front", "#");

  await put(channel, "kept.purged", ["purged"]);
  await channel.purgeQueue("kept.purged");
  await channel.deleteQueue("kept.deleted");

  await put(channel, "kept.routed", ["rejected"]);
  channel.reject(await channel.get("kept.routed"), false);
  await expect.poll(() => readyIn(channel, "kept.dead")).toBe(1);
  await put(channel, "kept.routed", ["low"], { priority: 1 });
  await put(channel, "kept.routed", ["high"], { priority: 5 });

  await put(channel, KEPT_QUEUE, range(300));
  const messages = await take(channel, KEPT_QUEUE, 300);
  const isAcked = (index) => index % 3 === 1 || (index > 100 && index < 200);
  for (const index of range(300).filter(isAcked).reverse()) channel.ack(messages[index]);
  // An ack has no answer. A count has one, which comes after the acks before it are stored.
  await readyIn(channel, KEPT_QUEUE);
  await readyIn(channel, "kept.routed");

  const delayedAt = Date.now();
  for (const delayMs of [HOUR_MS, DELAY_MS]) {
    channel.publish("kept.later", "", Buffer.from(`${delayMs}`), {
      ...PERSISTENT,
      headers: { "x-delay": delayMs },
    });
  }
  await channel.waitForConfirms();

  return async (node) => {
    const after = await channelTo(node);
    expect(bodiesOf(await take(after, "kept.delayed", 1))).toEqual([`${DELAY_MS}`]);
    expect(Date.now() - delayedAt).toBeGreaterThanOrEqual(DELAY_MS);

    const unacked = range(300).filter((index) => !isAcked(index));
    await expect.poll(() => readyIn(after, KEPT_QUEUE)).toBe(unacked.length);
    const again = await take(after, KEPT_QUEUE, unacked.length);
    expect(bodiesOf(again)).toEqual(unacked.map(String));
    expect(again.filter(({ fields }) => !fields.redelivered)).toEqual([]);

    await after.assertQueue("kept.routed", KEPT_ARGUMENTS);
    after.publish("kept.front", "orders.new", Buffer.from("routed"), {
      priority: 3,
      headers: { region: "eu" },
    });
    await after.waitForConfirms();
    expect(bodiesOf(await take(after, "kept.routed", 3))).toEqual(["high", "routed", "low"]);

    const [dead] = await take(after, "kept.dead", 1);
    expect(dead.properties.headers["x-death"]).toMatchObject([
      { queue: "kept.routed", reason: "rejected", count: 1 },
    ]);
    for (const queue of ["kept.dead", "kept.delayed", "kept.purged"])
      expect(await readyIn(after, queue)).toBe(0);

    const refusalOf = async (queue) => {
      const probe = await channelTo(node);
      return probe.checkQueue(queue).catch(({ code }) => code);
    };
    expect(await refusalOf("kept.deleted")).toBe(404);
    await expect.poll(() => refusalOf("kept.exclusive")).toBe(404);
  };
}
