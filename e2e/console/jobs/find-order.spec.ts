import amqp from "amqplib";
import kafkajs from "kafkajs";
import { button, createTopic, expect, messageRows, numbered, publish, tableRows, test } from "../fixtures";

const order = (n: number) => ({
  key: `order-${n}`,
  id: `checkout-${n}`,
  value: `{"order":${n},"account":9007199254740993,"note":"parcel ${n}."}`,
});

test("Where is order 4711?", async ({ page, node, context }) => {
  await context.grantPermissions(["clipboard-read", "clipboard-write"]);
  await createTopic(node, "sales", [], { partitions: 2, storage: "segment", segmentBytes: 32 * 1024 });
  await node.api("POST", "/queues", { name: "sales" });
  for (let first = 0; first < 5000; first += 250)
    await publish(
      node,
      "sales",
      numbered(250, (n) => order(first + n)),
      1,
    );
  const kafka = new kafkajs.Kafka({ brokers: [node.kafkaAddress], logLevel: kafkajs.logLevel.NOTHING });
  const admin = kafka.admin();
  for (const [groupId, offset] of [
    ["invoicing", "5000"],
    ["shipping", "4700"],
  ] as const)
    await admin.setOffsets({ groupId, topic: "sales", partitions: [{ partition: 1, offset }] });
  await admin.disconnect();

  for (const [field, text] of [
    ["Key", "order-4711"],
    ["Id", "checkout-4711"],
    ["Text", "parcel 4711."],
  ] as const) {
    await page.goto("/topics/sales");
    await page.getByLabel("Search in").selectOption(field);
    await page.getByLabel("Search messages").fill(text);
    await page.keyboard.press("Enter");
    await expect(page.getByText("covered all 5,000 offsets")).toBeVisible();
    await expect(messageRows(page)).toHaveText([/1:4711.*order-4711/]);
  }

  await messageRows(page).click();
  const consumers = page.getByRole("region", { name: "Consumers" }).getByRole("listitem");
  await expect(consumers).toHaveText([/queue sales.*Waiting/, /shipping.*11 to go/, /invoicing.*Passed it/]);
  const connection = await amqp.connect(`amqp://127.0.0.1:${node.amqpPort}`);
  await (await connection.createChannel()).consume("sales", () => {}, { noAck: true });
  await expect(consumers.first()).toContainText("Acked or dropped");
  await connection.close();

  await page.getByLabel("View as").selectOption("Text");
  await button(page, "Copy link").click();
  await page.goto(await page.evaluate(() => navigator.clipboard.readText()));
  await expect(page.locator("pre")).toHaveText(order(4711).value);

  const stored = page.getByRole("region", { name: "Stored" });
  await expect(stored).toContainText("Batch 4,500 – 4,749");
  const file = stored.getByRole("link").first();
  const fileName = await file.innerText();
  await file.click();
  await expect(tableRows(page, "Segments").first()).toContainText(fileName);
  await expect(tableRows(page, "Index entries").and(page.locator("[aria-current]"))).toContainText(
    "4,500 – 4,749",
  );
  for (const path of ["/groups/invoicing", "/groups/shipping", "/queues/sales"])
    await node.api("DELETE", path);
});
