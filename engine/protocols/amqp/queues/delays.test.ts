import { expect, test } from "vitest";
import { numbered } from "../../../queues/testing/queues";
import { eventually, openClient, restarted } from "../topology/testing/client";
import { DELAY_KIND } from "./directory";

const after = (delayMs) => ({ headers: { "x-delay": delayMs } });

async function withDelayedExchange() {
  const client = await openClient();
  await client.exchange("later", "x-delayed-message", { "x-delayed-type": "topic" });
  await client.queue("q");
  await client.bind("later", "q", "a.*");
  return client;
}

test("a message waits for its delay, is passed by those with less, and is routed when it is due", async () => {
  const client = await withDelayedExchange();
  await client.link("amq.fanout", "later");
  const sentAt = Date.now();
  await client.publish("later", "a.b", "never", after(3_600_000));
  await client.publish("amq.fanout", "a.b", "soon", after("150"));
  expect(await client.take("q")).toMatchObject({
    text: "soon",
    exchange: "amq.fanout",
    headers: { "x-delay": -150 },
  });
  expect(Date.now() - sentAt).toBeGreaterThanOrEqual(150);
  for (const headers of [undefined, { "x-delay": 0 }, { "x-delay": -5 }, { "x-delay": "soon" }])
    expect(client.routed("later", "a.b", headers)).toEqual(["q"]);

  await client.publish("later", "a.b", numbered(10_000), after(1));
  await eventually(async () => expect(await client.count("q")).toBe(10_000));
  expect((await client.peek("q")).map(({ text }) => text)).toEqual(numbered(1_000));
});

test("delayed messages survive a restart, and go with their exchange", async () => {
  let client = await withDelayedExchange();
  await client.publish("later", "a.b", "kept", after(500));
  client = await restarted(client);
  expect((await client.take("q")).text).toBe("kept");
  await client.session.deleteExchange("later", {});
  expect([...client.broker.queues.all(DELAY_KIND)]).toEqual([]);
});

test("a message that its queue refuses waits, and holds up no later one", async () => {
  const client = await withDelayedExchange();
  const { topics } = client.broker;
  const limit = (maxMessageBytes) => topics.change(topics.find("q"), { settings: { maxMessageBytes } });
  await limit(1_000);
  await client.publish("later", "a.b", "x".repeat(2_000), after(1));
  await client.publish("later", "a.b", "small", after(300));
  expect((await client.take("q")).text).toBe("small");
  await limit(10_000);
  expect((await client.take("q")).text).toHaveLength(2_000);
});
