import amqp from "amqplib";
import { button, createTopic, expect, messageRows, numbered, storedMessages, test } from "../fixtures";

const POISON = '{"invoice":9007199254740993,"amount":12,}';
const MENDED = POISON.replace(",}", "}");

test("a poison dead letter is mended and resent, and the others are redriven", async ({ page, node }) => {
  const connection = await amqp.connect(`amqp://127.0.0.1:${node.amqpPort}`);
  const channel = await connection.createChannel();
  await channel.assertQueue("invoices.dead");
  await channel.assertQueue("invoices", { deadLetterExchange: "", deadLetterRoutingKey: "invoices.dead" });
  let isBroken = true;
  const handled: amqp.Message[] = [];
  await channel.consume("invoices", (job) => {
    if (!job) return;
    if (isBroken) return channel.reject(job, false);
    handled.push(job);
    channel.ack(job);
  });
  const headers = { tries: 3, signature: Buffer.from([0, 255]), trace: { span: "a1" } };
  const properties = { contentType: "application/json", correlationId: "c-1", priority: 2, headers };
  for (let n = 0; n < 300; n++)
    channel.sendToQueue("invoices", Buffer.from(n === 100 ? POISON : `{"invoice":${n}}`), properties);
  await expect.poll(async () => (await channel.checkQueue("invoices.dead")).messageCount).toBe(300);
  isBroken = false;

  await page.goto("/queues/invoices.dead");
  await expect(messageRows(page)).toHaveCount(50);
  await page.getByRole("link", { name: "Search its topic" }).click();
  await page.getByLabel("Search messages").fill("9007199254740993");
  await page.keyboard.press("Enter");
  await messageRows(page).filter({ hasText: "does not decode" }).click();
  await page.getByRole("region", { name: "Consumers" }).getByRole("link", { name: "invoices.dead" }).click();
  await expect(page.getByRole("heading", { name: "Message at offset 100" })).toBeVisible();
  await expect(page.getByText("This cannot be read as JSON")).toBeVisible();
  await page.getByRole("link", { name: "Edit and resend" }).click();
  const dialog = page.getByRole("dialog");
  await dialog.getByLabel("Value", { exact: true }).fill(MENDED);
  await expect(dialog).toContainText("Valid JSON.");
  await button(dialog, "Resend").click();
  await expect(dialog).toContainText("Sent to invoices. The original has left invoices.dead.");
  await button(dialog, "Done").click();
  await expect.poll(() => handled.map(({ content }) => String(content))).toEqual([MENDED]);
  expect(handled[0]?.properties).toEqual(expect.objectContaining(properties));

  await button(page, "Redrive").click();
  await expect(dialog).toContainText("299 messages would go to invoices.");
  await button(dialog, "Redrive").click();
  await expect(dialog).toContainText("Moved 299 messages.");
  await expect.poll(() => handled.length).toBe(300);
  await connection.close();
});

test("a poison message in a dead-letter topic is mended, and a search result is replayed", async ({
  page,
  node,
}) => {
  const headers = [{ key: "trace", value: "AP8=", encoding: "base64" }];
  const timeouts = numbered(60, (n) => ({ value: `{"invoice":${n}}`, tag: n % 2 ? "timeout" : "refused" }));
  await createTopic(node, "bills");
  await createTopic(node, "bills.dlq", [...timeouts, { key: "bill-7", value: POISON, headers }]);

  await page.goto("/topics/bills.dlq");
  await messageRows(page).filter({ hasText: "does not decode" }).click();
  await page.getByRole("link", { name: "Edit and resend" }).click();
  const dialog = page.getByRole("dialog");
  await dialog.getByLabel("Value", { exact: true }).fill(MENDED);
  await dialog.getByLabel("To the topic").fill("bills");
  await button(dialog, "Publish").click();
  await expect(dialog).toContainText("Stored at offset 0");
  await expect(button(dialog, "Publish")).toBeDisabled();
  expect(await storedMessages(node, "bills")).toMatchObject([{ key: "bill-7", value: MENDED, headers }]);

  await page.goto("/topics/bills.dlq?tag=timeout&toOffset=49");
  await button(page, "Replay").click();
  await dialog.getByLabel("To the topic").fill("bills");
  await expect(dialog).toContainText("25 messages would be copied to bills.");
  await button(dialog, "Replay").click();
  await expect(dialog).toContainText("Copied 25 messages.");
  await dialog.getByRole("link", { name: "Open bills" }).click();
  await expect(messageRows(page)).toHaveCount(26);
});
