import { once } from "node:events";
import { request } from "node:http";
import { expect, test } from "vitest";
import { jsonLines, sharedNode } from "./client";

const { api, createTopic, messages, upload, url } = sharedNode();

test("a spreadsheet's file is imported, and what was assumed is said", async () => {
  const name = await createTopic();
  const file = Buffer.from(
    "\u{feff}Orders\r\n\r\nKey\tValue\tTimestamp\tNote\r\na\tné\t01/02/2024 10:00\trush\r\n",
    "utf16le",
  );
  expect((await upload(name, "format=csv", file)).body.message).toMatch(/line 4: .*dateOrder/);
  const { body } = await upload(name, "format=csv&dateOrder=dmy", file);
  expect(body.warnings).toEqual(
    ["above the header", '"Note"', "UTC"].map((part) => expect.stringContaining(part)),
  );
  expect(await messages(name)).toMatchObject([
    { key: "a", value: "né", timestamp: Date.UTC(2024, 1, 1, 10), headers: [{ key: "Note", value: "rush" }] },
  ]);
});

test("a later date settles the order of day and month for an earlier one", async () => {
  const name = await createTopic();
  await upload(name, "format=csv", "timestamp,value\n01/02/2024,a\n25/02/2024,b\n");
  expect((await messages(name)).map((each) => each.timestamp)).toEqual([
    Date.UTC(2024, 1, 1),
    Date.UTC(2024, 1, 25),
  ]);
});

test.each([
  [{ key: "k" }, 400, "INVALID_ARGUMENT"],
  [{ key: "", value: "QR==", encoding: "base64" }, 400, "INVALID_ARGUMENT"],
  [{ key: "k", value: "\ud800" }, 400, "INVALID_ARGUMENT"],
  [{ key: "k", value: "", timestamp: 9e15 }, 400, "INVALID_ARGUMENT"],
  [{ value: "no key" }, 400, "INVALID_RECORD"],
  [{ key: "k", value: "x".repeat(5000) }, 413, "MESSAGE_TOO_LARGE"],
])("a bad last row stops the whole file (%#)", async (bad, status, code) => {
  const name = await createTopic({ cleanupPolicy: "compact", maxMessageBytes: 4096 });
  const rows = [...Array(3000).fill({ key: "k", value: "x".repeat(1000) }), bad];
  expect(await upload(name, "", jsonLines(rows))).toEqual({
    status,
    body: { code, message: expect.stringContaining("Nothing was imported: line 3001: ") },
  });
  expect(await messages(name)).toEqual([]);
});

test("an import takes exactly the sizes that a publish takes", async () => {
  const name = await createTopic({ maxMessageBytes: 1024 });
  const outcomes = new Set();
  for (let size = 940; size < 955; size++) {
    const message = {
      key: "é",
      value: "x".repeat(size),
      headers: [{ key: "h", value: "/w==", encoding: "base64" }],
    };
    const published = await api("POST", name, "/messages", { messages: [message] }).then(
      () => true,
      () => false,
    );
    const { body } = await upload(name, "", jsonLines([message, message]));
    expect(body).toMatchObject(published ? { count: 2 } : { message: expect.stringContaining("line 1") });
    outcomes.add(published);
  }
  expect(outcomes.size).toBe(2);
});

test("rows keep their order across batches and partitions", async () => {
  const name = await createTopic({ partitions: 3, maxMessageBytes: 20_000 });
  const rows = Array.from({ length: 12_000 }, (_, n) => ({
    partition: n % 3,
    value: `${n}`.padEnd(200),
    timestamp: n,
  }));
  expect((await upload(name, "", jsonLines(rows))).body).toEqual({ count: 12_000, duplicates: 0 });
  expect(await messages(name)).toMatchObject(rows.map((row, n) => ({ ...row, offset: Math.floor(n / 3) })));
});

test("a repeated id is found whichever partition its row names", async () => {
  const name = await createTopic({ partitions: 5, dedupWindowMs: 60_000 });
  const sent = [..."abcdefgh"].flatMap((text) => [
    { key: text, id: `${text}1`, value: "v" },
    { id: text, value: "v" },
  ]);
  for (const message of sent) await api("POST", name, "/messages", { messages: [message] });
  const rows = [
    ...sent,
    ...sent.map((message) => ({ ...message, partition: 9 })),
    { value: "new", partition: 9 },
  ];
  expect((await upload(name, "", jsonLines(rows))).body).toEqual({ count: 1, duplicates: 32 });
});

test("an empty file holds no messages; a form and a missing topic are refused", async () => {
  const name = await createTopic();
  expect((await upload(name, "format=csv", "")).body).toMatchObject({
    count: 0,
    warnings: ["The file holds no messages."],
  });
  const form = new FormData();
  form.set("file", new Blob(["value\nx\n"]));
  expect((await upload(name, "format=csv", form)).body.message).toContain("not a form");
  expect((await upload("missing", "", Buffer.alloc(8 << 20))).status).toBe(404);
});

test("a file that is said to be over the limit is refused before it is sent", async () => {
  const sending = request(url(await createTopic(), "import"), {
    method: "POST",
    headers: { "content-length": 5 * 2 ** 30 },
  });
  sending.write("{");
  const [response] = await once(sending, "response");
  sending.destroy();
  expect(response.statusCode).toBe(413);
});

test("an upload that breaks off writes nothing", async () => {
  const name = await createTopic();
  const sending = request(url(name, "import"), { method: "POST" }).on("error", () => {});
  await new Promise((sent) =>
    sending.write(jsonLines(Array(20_000).fill({ value: "x".repeat(1000) })), sent),
  );
  sending.destroy();
  await upload(name, "", jsonLines([{ value: "marker" }]));
  expect(await messages(name)).toMatchObject([{ value: "marker" }]);
});
