import { describe, expect, test } from "vitest";
import { partitionForKey } from "../../records/partitioner";
import { openTopic, times } from "./testing/fixture";

describe("placement", () => {
  test("a key goes where Kafka's Java client would put it, and a named partition wins", async () => {
    const { admin } = await openTopic({ partitions: 8 });
    for (const key of ["", "a", "order-17", "ключ"]) {
      const { partition } = await admin.publish({
        name: "t",
        messages: [{ value: "v" }, { key, value: "v" }],
      });
      expect(partition).toBe(partitionForKey(Buffer.from(key), 8));
    }
    const messages = times(20, (n) => ({ key: `k${n}`, value: "v" }));
    expect(await admin.publish({ name: "t", partition: 3, messages })).toMatchObject({
      partition: 3,
      count: 20,
    });
  });

  test("keys of several partitions are refused, and nothing is stored", async () => {
    const { admin } = await openTopic({ partitions: 8 });
    const messages = times(20, (n) => ({ key: `k${n}`, value: "v" }));
    await expect(admin.publish({ name: "t", messages })).rejects.toThrow(/several partitions/);
    expect((await admin.readMessages({ name: "t", limit: 10 })).items).toEqual([]);
  });

  test("keyless batches take the partitions in turn", async () => {
    const { admin } = await openTopic({ partitions: 3 });
    const publish = () => admin.publish({ name: "t", messages: [{ value: "v", id: "same" }] });
    const results = await Promise.all(times(4, publish));
    expect(results.map((result) => result.partition).sort()).toEqual([0, 0, 1, 2]);
  });

  test("with a dedup window, a keyless repeat meets its original, as a field or as a header", async () => {
    const { admin } = await openTopic({ partitions: 5, settings: { dedupWindowMs: 60_000 } });
    await admin.publish({ name: "t", messages: [..."xyz"].map((id) => ({ value: "v", id })) });
    for (const repeat of [{ id: "x" }, { headers: [{ key: "id", value: "x" }] }]) {
      const result = await admin.publish({ name: "t", messages: [{ value: "v", ...repeat }] });
      expect(result).toMatchObject({ count: 0, duplicates: 1 });
    }
  });
});

test("binary, empty and null fields come back as they went in", async () => {
  const { admin } = await openTopic();
  const binaryHeader = { key: "h", value: "/w==", encoding: "base64" };
  const nullHeader = { key: "h", value: null };
  const messages = [
    { key: "a2V5", value: "AP8=", encoding: "base64", headers: [binaryHeader, nullHeader], timestamp: 5 },
    { key: "", value: "\uFEFF\0🙂", tag: "t", id: "i", headers: [{ key: "id", value: "i" }] },
    { value: null },
  ];
  await admin.publish({ name: "t", messages });
  const tagAndId = [
    { key: "id", value: "i" },
    { key: "tag", value: "t" },
  ];
  expect((await admin.readMessages({ name: "t", limit: 10 })).items).toMatchObject([
    messages[0],
    { key: "", value: "\uFEFF\0🙂", encoding: "utf8", headers: tagAndId },
    { key: null, value: null, headers: [] },
  ]);
});

test("a bad message is named, and its whole batch is refused", async () => {
  const { admin, partition } = await openTopic();
  const refused = [
    ...["a", "YQ", "YQ==\n", "Y Q==", "-_-_", "YR==", "YQ==YQ=="].map((value) => [
      { value, encoding: "base64" },
      "value",
    ]),
    [{ value: "\ud800" }, "value"],
    [{ key: "a\udc00", value: "" }, "key"],
    [{ value: "", tag: "\ud800" }, "tag"],
    [{ value: "", headers: [{ key: "\ud800", value: "" }] }, "headers[0].key"],
    [{ value: "", id: "a", headers: [{ key: "id", value: "b" }] }, "id"],
  ];
  for (const [message, field] of refused) {
    await expect(admin.publish({ name: "t", messages: [{ value: "fine" }, message] })).rejects.toMatchObject({
      code: "INVALID_ARGUMENT",
      message: expect.stringContaining(`messages[1].${field} `),
    });
  }
  expect(partition().endOffset).toBe(0);
});

test.each([
  [{ name: "other" }, "TOPIC_NOT_FOUND"],
  [{ partition: 1 }, "PARTITION_NOT_FOUND"],
  [{ messages: [] }, "INVALID_ARGUMENT"],
  [{ messages: [{ value: "x".repeat(20_000) }] }, "MESSAGE_TOO_LARGE"],
])("refusal %#", async (request, code) => {
  const { admin } = await openTopic({ settings: { maxMessageBytes: 10_000 } });
  await expect(admin.publish({ name: "t", messages: [{ value: "v" }], ...request })).rejects.toMatchObject({
    code,
  });
});

test("a header's name that is not UTF-8 is read and published with all its bytes", async () => {
  const { admin } = await openTopic();
  const headers = [
    { key: "Yf8=", keyEncoding: "base64", value: "dg==", encoding: "base64" },
    { key: "a\uFFFD", value: "v" },
  ];
  await admin.publish({ name: "t", messages: [{ value: "v", headers }] });
  expect((await admin.readMessages({ name: "t", limit: 1 })).items[0].headers).toEqual(headers);
});
