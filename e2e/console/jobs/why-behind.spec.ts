import amqp from "amqplib";
import { Kafka, logLevel } from "kafkajs";
import { startNode } from "../../support/node";
import { createTopic, expect, numbered, openTab, publish, tableRows, test } from "../fixtures";

/** Each of two members gets one partition, commits its first message, and goes on unless it is the stuck one. */
async function startMembers(kafkaAddress: string, released: Promise<void>) {
  return Promise.all(
    ["quick", "stuck"].map(async (clientId) => {
      const kafka = new Kafka({ clientId, brokers: [kafkaAddress], logLevel: logLevel.NOTHING });
      const consumer = kafka.consumer({
        groupId: "billing",
        heartbeatInterval: 100,
        maxWaitTimeInMs: 100,
        sessionTimeout: 300_000,
      });
      await consumer.subscribe({ topic: "orders", fromBeginning: true });
      await consumer.run({
        autoCommitThreshold: 1,
        eachMessage: async ({ message }) =>
          clientId === "stuck" && message.offset !== "0" ? released : undefined,
      });
      return consumer;
    }),
  );
}

test("a warning on the overview leads to the slow member of a group, and the slow consumer of a queue", async ({
  page,
}) => {
  const node = await startNode({ args: ["--lag-warning", "10s"] });
  let release = () => {};
  const released = new Promise<void>((resolve) => {
    release = resolve;
  });
  await createTopic(node, "orders", [], { partitions: 2 });
  const members = await startMembers(node.kafkaAddress, released);
  const connection = await amqp.connect(`amqp://127.0.0.1:${node.amqpPort}`);
  try {
    await expect
      .poll(async () =>
        (await node.api("GET", "/groups/billing")).members.filter(
          ({ assignment }) => assignment[0]?.partitions.length === 1,
        ),
      )
      .toHaveLength(2);
    for (const partition of [0, 1]) await publish(node, "orders", numbered(41), partition);
    const channel = await connection.createChannel();
    await channel.assertQueue("emails");
    await channel.prefetch(5);
    await channel.consume("emails", (job) => channel.ack(job), { consumerTag: "quick-mailer" });
    await channel.consume("emails", (job) => released.then(() => channel.ack(job)), {
      consumerTag: "stuck-mailer",
    });
    for (let count = 0; count < 30; count++) channel.sendToQueue("emails", Buffer.from("hello"));

    const warning = (text: string) =>
      page.getByRole("region", { name: "Needs attention" }).getByRole("status").filter({ hasText: text });
    await page.goto(node.httpUrl);
    await expect(warning('group "billing"')).toContainText(/behind, with 40 messages to go/);
    await warning('group "billing"').getByRole("link").click();
    await expect(page.getByText(/The slow member is stuck on .* with 100% of the lag/)).toBeVisible();
    await expect(tableRows(page, "Members")).toHaveText([
      /^slowstuck.*40\d+ (second|minute)/,
      /^quick.*none/,
    ]);
    await expect(page.getByRole("figure", { name: "Behind" })).toContainText(/\d+ (second|minute)/);
    const trend = page.getByRole("region", { name: "Lag", exact: true });
    await expect(trend.locator(".recharts-area-curve")).toBeAttached();
    await page.getByRole("radio", { name: "30d" }).click();
    await page.reload();
    await expect(page.getByRole("radio", { name: "30d" })).toBeChecked();
    await expect(trend.getByRole("list", { name: "Now" })).toContainText("40");

    await page.goto(node.httpUrl);
    await warning('queue "emails"').getByRole("link").click();
    await expect(
      page.getByText(/The slow consumer is stuck-mailer.* 5 unacknowledged messages/),
    ).toBeVisible();
    await expect(trend.locator(".recharts-area-curve")).toBeAttached();
    await openTab(page, "Consumers");
    await expect(tableRows(page, "Consumers")).toHaveText([/^slowstuck-mailer/, /^quick-mailer/]);

    release();
    await openTab(page, "Lag");
    await expect(page.getByText("Caught up")).toBeVisible();
  } finally {
    release();
    await Promise.all([...members.map((member) => member.disconnect()), connection.close()]);
    await node.stop();
  }
});
