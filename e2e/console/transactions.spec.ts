import kafkajs from "kafkajs";
import { button, createTopic, expect, messageRows, tableRows, test } from "./fixtures";

test("aborted messages are hidden, and a batch says what became of its transaction", async ({
  page,
  node,
}) => {
  await createTopic(node, "payments", []);
  const kafka = new kafkajs.Kafka({ brokers: [node.kafkaAddress], logLevel: kafkajs.logLevel.NOTHING });
  const producer = kafka.producer({ transactionalId: "payer", idempotent: true, maxInFlightRequests: 1 });
  await producer.connect();
  for (const value of ["cancelled", "paid"]) {
    const transaction = await producer.transaction();
    await transaction.send({ topic: "payments", messages: [{ value }] });
    await (value === "paid" ? transaction.commit() : transaction.abort());
  }
  await producer.disconnect();
  await expect.poll(async () => (await node.api("GET", "/topics/payments")).messages).toBe(4);

  await page.goto("/topics/payments?tab=messages");
  await expect(messageRows(page)).toContainText(["paid"]);
  await expect(messageRows(page)).toHaveCount(1);
  await expect(page.getByText("Messages, estimated")).toBeVisible();

  await page.goto("/topics/payments?tab=storage");
  await tableRows(page, "Segments").first().click();
  for (const [offset, label] of ["Aborted", "Abort marker", "Committed", "Commit marker"].entries()) {
    await tableRows(page, "Index entries")
      .getByRole("link", { name: `${offset}`, exact: true })
      .click();
    await expect(page.getByRole("dialog")).toContainText(label);
    await button(page, "Close").click();
  }
});
