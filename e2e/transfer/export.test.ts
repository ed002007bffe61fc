import contentDisposition from "content-disposition";
import fc from "fast-check";
import { expect, test } from "vitest";
import { queryFile } from "../../server/transfer/testing/duckdb";
import { anyMessage } from "../../server/transfer/testing/messages";
import { jsonLines, parseJsonLines, sharedNode } from "./client";

const { api, createTopic, download, messages, node, upload } = sharedNode();

/** Larger than all the buffers between the engine and a client that does not read. */
async function createLargeTopic() {
  const name = await createTopic();
  const rows = Array.from({ length: 160 }, () => ({
    value: crypto.getRandomValues(Buffer.alloc(60_000)).toString("hex").repeat(4),
  }));
  expect((await upload(name, "", jsonLines(rows))).body.count).toBe(160);
  return name;
}

test.each(["jsonl", "csv"])("a %s export comes back exactly", async (format) => {
  const [source, copy] = [
    await createTopic({ partitions: 3 }),
    await createTopic({ partitions: 3, storage: "kv" }),
  ];
  const sample = fc.sample(anyMessage, { seed: 7, numRuns: 2500 });
  for (const partition of [0, 1, 2]) {
    const batch = sample.filter((each) => each.partition === partition).map(({ partition, ...rest }) => rest);
    await api("POST", source, "/messages", { partition, messages: batch });
  }
  const file = await (await download(source, `format=${format}`)).arrayBuffer();
  expect(await upload(copy, `format=${format}`, file)).toEqual({
    status: 200,
    body: { count: 2500, duplicates: 0 },
  });
  expect(await messages(copy)).toEqual(await messages(source));
});

test("DuckDB queries a Parquet export", async () => {
  const name = await createTopic();
  await api("POST", name, "/messages", {
    messages: [
      { key: "a", value: '{"total":5}', tag: "paid", timestamp: Date.UTC(2024, 2, 25) },
      { key: "b", value: '{"total":7}' },
    ],
  });
  const file = Buffer.from(await (await download(name, "format=parquet")).arrayBuffer());
  const sql = `select sum((value->>'total')::int)::int total, epoch_ms(min(timestamp))::double earliest,
    any_value(headers[1].value) tag from read_parquet($file)`;
  expect(await queryFile(file, sql)).toEqual([{ total: 12, earliest: Date.UTC(2024, 2, 25), tag: "paid" }]);
});

test("the message filters apply", async () => {
  const name = await createTopic({ partitions: 2 });
  const rows = [0, 1, 2, 3].map((n) => ({
    partition: n % 2,
    key: `k${n}`,
    value: `v${n}`,
    tag: `t${n >> 1}`,
    id: `i${n}`,
    timestamp: n,
  }));
  await upload(name, "", jsonLines(rows));
  const expected = {
    "partition=1": "v1,v3",
    "offset=1": "v2,v3",
    "from=1&to=2": "v1,v2",
    "key=k2": "v2",
    "tag=t0": "v0,v1",
    "id=i3": "v3",
    "contains=v1": "v1",
    "key=none": "",
  };
  for (const [query, values] of Object.entries(expected)) {
    const found = parseJsonLines(await (await download(name, query)).text());
    expect(found.map((row) => row.value).join(), query).toBe(values);
  }
});

test.each([
  ["a/b%2Fc %zz", "a_b_2Fc__zz.csv"],
  ['../"x"; filename=y.exe', "_.__x___filename_y.exe.csv"],
  ["заказы", "заказы.csv"],
  ["x".repeat(70), `${"x".repeat(60)}.csv`],
])("the topic %s downloads under a safe name", async (name, filename) => {
  const response = await download(await createTopic({ name }), "format=csv");
  expect(contentDisposition.parse(response.headers.get("content-disposition")).parameters).toEqual({
    filename,
  });
  expect(await response.text()).toMatch(/^partition,.*\r\n$/);
});

test("a bad request gets an error, not a file", async () => {
  const name = await createTopic();
  for (const [topic, query, status, code] of [
    ["missing", "", 404, "TOPIC_NOT_FOUND"],
    [name, "partition=1", 404, "PARTITION_NOT_FOUND"],
    [name, "format=xml", 400, "INVALID_ARGUMENT"],
    [name, "limit=5", 400, "INVALID_ARGUMENT"],
  ]) {
    const response = await download(topic, query);
    expect([response.status, (await response.json()).code]).toEqual([status, code]);
  }
});

test("a download ends where the topic did when it began, and breaks if the topic goes", async () => {
  const name = await createLargeTopic();
  const earlier = await download(name);
  await api("POST", name, "/messages", { messages: [{ value: "late" }] });
  expect(parseJsonLines(await earlier.text())).toHaveLength(160);

  const unread = await Promise.all(
    ["jsonl", "csv", "parquet"].map((format) => download(name, `format=${format}`)),
  );
  await api("DELETE", name, "");
  for (const response of unread) await expect(response.arrayBuffer()).rejects.toThrow("terminated");
  expect(node().output).toContain("An export was cut short");
});

test("both calls are in the OpenAPI document", async () => {
  const { paths } = await node().api("GET", "/openapi.json");
  expect(paths["/topics/{name}/export"].get.parameters.map((each) => each.name)).toContain("contains");
  expect(paths["/topics/{name}/import"].post.requestBody.required).toBe(true);
});
