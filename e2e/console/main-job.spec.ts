import { setTimeout as sleep } from "node:timers/promises";
import { Kafka, logLevel, Partitioners } from "kafkajs";
import { button, expect, messageRows, openTab, tableRows, test } from "./fixtures";

/** A stock client that sends numbered orders until it is stopped, and then says how many were acknowledged. */
async function startOrders(address: string) {
  const kafka = new Kafka({ brokers: [address], logLevel: logLevel.NOTHING, retry: { retries: 0 } });
  const producer = kafka.producer({ createPartitioner: Partitioners.DefaultPartitioner });
  await producer.connect();
  let sending = true;
  let sent = 0;
  const done = (async () => {
    for (; sending; sent++) {
      await producer.send({
        topic: "orders",
        messages: [{ key: `order-${sent}`, value: `{"order":${sent}}` }],
      });
      await sleep(50);
    }
  })();
  return async () => {
    sending = false;
    await done;
    await producer.disconnect();
    return sent;
  };
}

test("create a topic, send to it, switch its storage under traffic, and find it all after kill -9", async ({
  page,
  ownNode: node,
}) => {
  const spans = page.getByRole("list", { name: "Spans of partition 0" }).getByRole("listitem");

  await test.step("the form says which engine the policy picks, and why", async () => {
    const { storage } = await node.api("POST", "/topics", { name: "orders", dryRun: true });
    await page.goto(`${node.httpUrl}/topics`);
    await expect(page.locator("code")).toContainText(`-b ${node.kafkaAddress}`);
    await button(page, "Create topic").click();
    await page.getByLabel("Name", { exact: true }).fill("orders");
    await expect(page.getByRole("dialog")).toContainText("1 partition on segment, picked by the policy");
    await expect(page.getByRole("dialog")).toContainText(storage.reason);
    await button(page, "Create").click();
    await expect(page.getByRole("heading", { name: "No messages yet" })).toBeVisible();
  });

  await openTab(page, "Graphs");
  const chart = page.getByRole("region", { name: "Messages", exact: true });
  await expect(chart.getByRole("listitem").first()).toHaveText("In0/s");
  const stopOrders = await startOrders(node.kafkaAddress);

  await test.step("the graph moves", async () => {
    await expect(chart.getByRole("listitem").first()).toHaveText(/^In[1-9]/);
    const line = chart.locator(".recharts-area-curve").last();
    await expect.poll(async () => (await line.boundingBox())?.height).toBeGreaterThan(20);
    await expect(line).not.toHaveAttribute("d", (await line.getAttribute("d")) ?? "");
  });

  await test.step("the override warns before it acts, and traffic follows it", async () => {
    await openTab(page, "Storage");
    await page.getByRole("radio", { name: /^memory/ }).click();
    await expect(page.getByText("A restart loses them")).toBeVisible();
    expect((await node.api("GET", "/topics/orders")).storage.engine).toBe("segment");
    await page.getByRole("radio", { name: /^kv/ }).click();
    await button(page, "Switch to kv").click();
    await expect(spans).toHaveText([/^segment 0 – \d/, /^kv \d+ – \d/]);
  });

  const sent = await stopOrders();
  await node.kill();
  await node.restart();
  await page.reload();

  await test.step("segments lead to index entries, and those to their batches", async () => {
    await expect(spans).toHaveText([/^segment 0 – \d/, new RegExp(`^kv \\d+ – ${sent - 1} `)]);
    await expect(tableRows(page, "Segments")).toHaveText([/segment/, /kv/]);
    const { spans: stored } = (await node.api("GET", "/topics/orders")).partitions[0];
    for (const [position, { startOffset }] of stored.entries()) {
      await tableRows(page, "Segments").nth(position).click();
      await tableRows(page, "Index entries")
        .getByRole("link", { name: `${startOffset}`, exact: true })
        .click();
      await expect(messageRows(page.getByRole("dialog"))).toContainText([`{"order":${startOffset}}`]);
      await button(page, "Close").click();
    }
  });

  await test.step("every acknowledged message is there, in order", async () => {
    await openTab(page, "Messages");
    await page.getByRole("radio", { name: "Oldest" }).click();
    for (let shown = 50; shown < sent; shown += 50) await button(page, "Load newer").click();
    await expect(messageRows(page)).toHaveText(
      Array.from({ length: sent }, (_, n) => new RegExp(`\\{"order":${n}\\}`)),
    );
  });
});
