import { execSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { button, createTopic, expect, numbered, publish, tableRows, test } from "../fixtures";

const MIB = 2 ** 20;
const halfMib = () => numbered(4, () => ({ value: randomBytes(MIB / 16).toString("hex") }));

test("the disk page names what fills it and the time left, and shortens a retention after a preview", async ({
  page,
  ownNode: node,
}) => {
  await createTopic(node, "readings", numbered(10), { storage: "kv" });
  await createTopic(node, "logs", [], { storage: "segment", segmentBytes: MIB, retentionMs: -1 });
  // Over a few seconds, so that there is a pace to measure.
  await expect
    .poll(
      async () => {
        await publish(node, "logs", halfMib());
        const { nodes, topics } = await node.api("GET", "/disk");
        return nodes[0].secondsUntilFull !== null && topics[0]?.segmentBytes > 4 * MIB;
      },
      { intervals: [300] },
    )
    .toBe(true);

  execSync(`kcat -b ${node.kafkaAddress} -G archiver -X auto.offset.reset=earliest -c 1 -q logs`);

  await page.goto(node.httpUrl);
  await page.getByRole("link", { name: "On disk" }).click();
  await expect(page.getByRole("figure", { name: "Full in" })).toContainText(
    /\d+ (second|minute|hour|day)|Over a year/,
  );
  await expect(page.getByRole("figure", { name: "segment" })).toContainText("MiB");
  const rows = tableRows(page, "Largest topics");
  await expect(rows).toHaveText([/^logs segment[\d.]+ MiB.*For ever/, /^readings kv.*7 days/]);

  await button(page, "Shorten the retention of logs").click();
  const dialog = page.getByRole("dialog");
  await button(dialog, "Keep 1 hour").click();
  await expect(dialog).toContainText("No stored message is removed now");
  await dialog.getByLabel("Retention size unit").selectOption("MiB");
  const preview = await dialog.getByRole("alert").filter({ hasText: "This removes" }).textContent();
  await expect(dialog).toContainText("have not been read by 1 group: archiver");
  const { messages } = await node.api("GET", "/topics/logs");
  const removed = Number(/removes (\d+) messages/.exec(preview)[1]);
  await button(dialog, "Save retention").click();
  await expect(rows.first()).toHaveText(/^logs segment(1[\d.]* MiB|[\d,]+ KiB).*1 hour, 1 MiB a partition/);
  expect((await node.api("GET", "/topics/logs")).messages).toBe(messages - removed);

  // The graphs outlast a restart.
  const [first] = await node.api("GET", "/disk/history");
  await node.restart();
  await expect.poll(async () => (await node.api("GET", "/disk/history"))[0]).toEqual(first);
  await expect
    .poll(async () =>
      (await node.api("GET", "/topics/logs/history?range=30d")).some(({ bytesIn }) => bytesIn > 0),
    )
    .toBe(true);
});
