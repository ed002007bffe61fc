import { readFile } from "node:fs/promises";
import mqtt from "mqtt";
import { button, createTopic, expect, messageRows, publish, test } from "./fixtures";

const binary = (hex: string) => ({
  value: Buffer.from(hex.replaceAll(" ", ""), "hex").toString("base64"),
  encoding: "base64",
});
const SHOWN = '{\n  "id": 9007199254740993\n}';
const PROTO = 'syntax = "proto3";\nmessage Order { int64 id = 1; }';
const AS_PROTOBUF = "08 8180808080808010";

test("every format shows a 64-bit number exactly, under the page's policy against eval", async ({
  page,
  node,
}) => {
  await createTopic(node, "formats", [
    binary("81 a26964 cf0020000000000001"),
    binary("a1 626964 1b0020000000000001"),
    binary("00 00000007 8280808080808020"),
    binary(`00 00000008 00 ${AS_PROTOBUF}`),
  ]);
  const value = page.locator("pre");
  await page.goto("/topics/formats?message=0");
  await expect(value).toContainText("81 a2 69 64");
  await page.getByLabel("View as").selectOption("CBOR");
  await expect(page.getByText("This cannot be read as CBOR")).toBeVisible();
  await page.getByLabel("View as").selectOption("MessagePack");
  await expect(page).toHaveURL(/as=msgpack/);
  await expect(value).toHaveText(SHOWN);
  await page.goto("/topics/formats?message=1&as=cbor");
  await expect(value).toHaveText(SHOWN);

  const dialog = page.getByRole("dialog");
  const definition = dialog.getByLabel("Definition");
  const avro = (type: string) =>
    JSON.stringify({ type: "record", name: "Order", fields: [{ name: "id", type }] });
  await page.goto("/topics/formats");
  await button(page, "Schema").click();
  await definition.fill(avro("lng"));
  await expect(dialog.getByRole("alert")).toContainText('Order.id: the type "lng" is not defined');
  await definition.fill(avro("long"));
  await button(dialog, "Save schema").click();
  await expect(messageRows(page).nth(1)).toContainText('{"id":9007199254740993}');

  await button(page, "Avro schema").click();
  await dialog
    .getByLabel("Schema file")
    .setInputFiles({ name: "a.proto", mimeType: "text/plain", buffer: Buffer.from(PROTO) });
  await expect(dialog).toContainText("A valid Protobuf schema.");
  await button(dialog, "Save schema").click();
  await messageRows(page).first().click();
  await expect(value).toHaveText(SHOWN);
  await expect(page.getByText("Order · Confluent framing, schema id 8")).toBeVisible();

  await button(page, "Protobuf schema").click();
  await button(dialog, "Remove…").click();
  await button(dialog, "Remove schema").click();
  await expect(value).toContainText("00 00 00 00 08");
});

test("a queue's message and a retained one are shown by their topic's schema", async ({ page, node }) => {
  await createTopic(node, "gauges", [], { mqttFilters: ["gauges/#"], partitions: 1 });
  await node.api("POST", "/queues", { name: "gauges" });
  await node.api("PUT", "/topics/gauges/schema", { format: "protobuf", text: PROTO });
  const bytes = Buffer.from(binary(AS_PROTOBUF).value, "base64");
  const client = await mqtt.connectAsync(`mqtt://127.0.0.1:${node.mqttPort}`);
  await client.publishAsync("gauges/7", bytes, { qos: 1, retain: true });
  await client.endAsync();

  for (const path of ["/queues/gauges?message=0:0", "/mqtt?tab=retained&topic=gauges/7"]) {
    await page.goto(path);
    await expect(page.locator("pre").last()).toHaveText(SHOWN);
    const href = await page.getByRole("link", { name: "Download value" }).getAttribute("href");
    expect(await (await page.request.get(`${href}`)).body()).toEqual(bytes);
  }
  for (const path of ["/mqtt/retained?filter=gauges/7", "/queues/gauges", "/topics/gauges"])
    await node.api("DELETE", path);
});

test("a 10 MB value reaches the page only in part, and is downloaded and resent whole", async ({
  page,
  node,
}) => {
  const value = JSON.stringify(Array.from({ length: 800_000 }, (_, n) => ({ n })));
  await createTopic(node, "reports");
  await publish(node, "reports", [{ value }]);
  let largestAnswerBytes = 0;
  page.on("response", async (response) => {
    if (!response.url().includes("/messages.")) return;
    const body = await response.body().catch(() => "");
    largestAnswerBytes = Math.max(largestAnswerBytes, body.length);
  });
  await page.goto("/topics/reports");
  await messageRows(page).click();
  await expect(page.getByText("Values above 1 MiB are not decoded.")).toBeVisible();
  const [download] = await Promise.all([
    page.waitForEvent("download"),
    page.getByRole("link", { name: "Download value" }).click(),
  ]);
  expect((await readFile(await download.path(), "utf8")) === value).toBe(true);
  expect(largestAnswerBytes).toBeLessThan(200_000);

  await page.getByRole("link", { name: "Edit and resend" }).click();
  const dialog = page.getByRole("dialog");
  await expect(dialog).toContainText("too long to edit here");
  await button(dialog, "Publish").click();
  await expect(dialog).toContainText("Stored at offset 1");
  expect((await node.api("GET", "/topics/reports/partitions/0/messages/1")).value === value).toBe(true);
});

test("a message with thousands of headers shows a hundred, and an edit keeps them all and its line endings", async ({
  page,
  node,
}) => {
  const headers = Array.from({ length: 5_000 }, (_, n) => ({ key: `h${n}`, value: `${n}` }));
  await createTopic(node, "wide", [], { partitions: 1 });
  await node.api("POST", "/queues", { name: "wide" });
  await publish(node, "wide", [{ value: "MSH|1\rPID|", headers }]);
  await page.goto("/queues/wide?message=0:0");
  await expect(page.getByText("And 4,900 more headers.")).toBeVisible();
  await page.getByRole("link", { name: "Edit and resend" }).click();
  const dialog = page.getByRole("dialog");
  await expect(dialog.getByPlaceholder("name", { exact: true })).toHaveCount(100);
  await dialog.getByLabel("Value", { exact: true }).press("Control+End");
  await page.keyboard.type("7\nOBX");
  await button(dialog, "Resend").click();
  await expect(dialog).toContainText("Sent to wide.");
  const resent = await node.api("GET", "/topics/wide/partitions/0/messages/1");
  expect(resent.value).toBe("MSH|1\rPID|7\rOBX");
  expect(resent.headers.filter(({ key }: { key: string }) => /^h\d/.test(key))).toHaveLength(5_000);
  for (const path of ["/queues/wide", "/topics/wide"]) await node.api("DELETE", path);
});
