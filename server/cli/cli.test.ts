import { setImmediate } from "node:timers/promises";
import fc from "fast-check";
import { expect, onTestFinished, test, vi } from "vitest";
import { createClient } from "../client";
import { consume } from "./consume";
import { linesOf } from "./lines";
import { formatPrinter, jsonPrinter } from "./message-format";
import { messageMakerOf } from "./new-messages";
import { tableOf, write } from "./output";
import { produce } from "./produce";
import { fieldsOf } from "./topic-fields";
import { time } from "./values";

async function cut(reads, delimiter, maxBytes = 1000) {
  const all = [];
  for await (const lines of linesOf(
    reads.map((read) => Buffer.from(read)),
    Buffer.from(delimiter),
    maxBytes,
  ))
    all.push(...lines.map(String));
  return all;
}

test("lines do not depend on where reads end", async () => {
  const text = (minLength) => fc.string({ unit: fc.constantFrom("a", "b", "\n"), minLength, maxLength: 4 });
  await fc.assert(
    fc.asyncProperty(fc.array(text(0)), text(1), async (reads, delimiter) => {
      const expected = reads.join("").split(delimiter);
      if (expected.at(-1) === "") expected.pop();
      expect(await cut(reads, delimiter)).toEqual(expected);
    }),
    { seed: 1, numRuns: 1000 },
  );
  await expect(cut(["abc", "def"], "\n", 5)).rejects.toThrow("over 5 bytes");
});

test("a message cannot control a terminal, and reaches a pipe exactly", () => {
  const text = "é\x1b[2J\x9b\u202e\r";
  const headers = [{ key: text, value: "/xs=", encoding: "base64" }];
  const message = {
    partition: 0,
    offset: 7,
    timestamp: 0,
    key: text,
    value: text,
    encoding: "utf8",
    headers,
  };
  const shown = "é\\x1b[2J\\u009b\\u202e\\x0d";
  expect(`${formatPrinter("%o\\t%k %v", "t", true)([message])}`).toBe(`7\t${shown} ${shown}`);
  expect(`${formatPrinter("%h", "t", true)([message])}`).toMatch(/^[ -~]+=\\xff\\x1b$/);
  expect(`${formatPrinter("%v", "t", false)([message])}`).toBe(text);
  const binary = { ...message, key: null, value: "/w==", encoding: "base64" };
  expect(formatPrinter("%k%v\\xfe", "t", false)([binary, { ...message, key: "é", value: "v" }])).toEqual(
    Buffer.from("fffec3a976fe", "hex"),
  );
  expect(jsonPrinter([message])).toMatch(/^[ -~é]+\n$/);
  expect(JSON.parse(jsonPrinter([message]))).toEqual(message);
  expect(tableOf([[`${text}\n`]])).toEqual([`${shown}\\x0a`]);
});

test("the last N are counted across the offsets that a restore skipped", async () => {
  const spans = [
    { startOffset: 0, endOffset: 10 },
    { startOffset: 1e12, endOffset: 1e12 + 2 },
  ];
  const partitions = [{ available: true, startOffset: 0, highWatermark: 1e12 + 2, spans }];
  const query = vi.fn(async () => ({ items: [], nextCursor: null, scanned: [], unreadable: [] }));
  const client = { topics: { get: { query: async () => ({ partitions }) } }, messages: { read: { query } } };
  await consume(client, "t", { offset: "-5" });
  expect(query.mock.calls).toMatchObject([[{ partition: 0, offset: 7 }]]);
});

test("a time is a date, milliseconds or an age, and nothing that could be misread", () => {
  expect(time("2024-03-25T15:30:00+01:00")).toBe(1_711_377_000_000);
  expect(time("1711377000000")).toBe(1_711_377_000_000);
  expect(time("2024-03-25")).toBe(new Date(2024, 2, 25).getTime());
  expect(Math.round((Date.now() - time("2h")) / 3_600_000)).toBe(2);
  for (const text of ["1711377000", "2024-02-30", "01/02/2024", "2024", ""])
    expect(() => time(text)).toThrow("expected");
});

test("topic fields take units, and Kafka's names", () => {
  const config = [
    "cleanup.policy=compact,delete",
    "min.insync.replicas=2",
    "segmentBytes=1GiB",
    "mqttFilters=a/#,b",
  ];
  expect(fieldsOf({ retention: "-1", replicas: "auto", config })).toEqual({
    ...{ retentionMs: -1, replicas: "auto", cleanupPolicy: "compact,delete" },
    ...{ minInSyncReplicas: 2, segmentBytes: 2 ** 30, mqttFilters: ["a/#", "b"] },
  });
  expect(() => fieldsOf({ retention: "1d", config: ["retention.ms=5"] })).toThrow(
    "retentionMs is given twice",
  );
});

test("a write ends only once the reader has taken it, so that an exit with 1 cuts nothing off", async () => {
  const stdout = vi.spyOn(process.stdout, "write").mockReturnValue(true);
  onTestFinished(() => stdout.mockRestore());
  const written = write("last");
  expect(await Promise.race([written, setImmediate("waits")])).toBe("waits");
  stdout.mock.calls[0][1]();
  await written;
});

test("a message whose value was cut is not published as whole", () => {
  expect(() => messageMakerOf({ input: "json" })(Buffer.from('{"value":"ab","truncated":true}'))).toThrow(
    "cut short",
  );
});

test("after a proxy's error, produce does not claim to know what was stored", async () => {
  const topic = { name: "t", partitionCount: 1, maxMessageBytes: 1000 };
  const fetch = async (url) =>
    url.includes("topics.get")
      ? Response.json({ result: { data: topic } })
      : new Response("", { status: 502 });
  await expect(produce(createClient({ fetch }), "t", ["a"], { input: "lines" })).rejects.toThrow(
    "0 messages, and perhaps more",
  );
});
