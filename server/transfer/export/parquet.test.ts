import { Readable } from "node:stream";
import fc from "fast-check";
import { expect, test } from "vitest";
import { queryFile } from "../testing/duckdb";
import { collect, encodeFile } from "../testing/files";
import { anyMessage, withOffsets } from "../testing/messages";
import { encodeParquet } from "./parquet";

const message = { partition: 0, timestamp: 1_700_000_000_000, key: null, encoding: "utf8", headers: [] };

test("DuckDB reads back any messages", async () => {
  const messages = withOffsets(fc.sample(anyMessage, { seed: 4, numRuns: 2000 }));
  const rows = await queryFile(
    await encodeFile(encodeParquet, messages),
    // As JSON, because DuckDB's Node binding drops a leading U+FEFF from a string.
    "select to_json(m) json from (select * replace (epoch_ms(timestamp) as timestamp) from read_parquet($file)) m",
  );
  const spelledOut = ({ key, value, encoding = "utf8", keyEncoding }) => ({
    key,
    value,
    encoding: keyEncoding ? "base64+key" : encoding,
  });
  expect(rows.map((row) => JSON.parse(row.json))).toEqual(
    messages.map((each) => ({ ...each, headers: each.headers.map(spelledOut) })),
  );
});

test("a timestamp past the calendar spoils no file", async () => {
  const messages = [2 ** 63, -1, -(2 ** 63)].map((timestamp) => ({ ...message, value: "", timestamp }));
  const file = await encodeFile(encodeParquet, withOffsets(messages));
  const rows = await queryFile(file, "select epoch_ms(timestamp)::double ms from read_parquet($file)");
  expect(rows.map(({ ms }) => ms)).toEqual([8.64e15, -1, -8.64e15]);
});

test("an export of nothing is a file with the columns and no rows", async () => {
  const file = await encodeFile(encodeParquet, []);
  expect(await queryFile(file, "from read_parquet($file)")).toEqual([]);
  const columns = await queryFile(file, "describe from read_parquet($file)");
  expect(columns.map((column) => column.column_name).join()).toBe(
    "partition,offset,timestamp,key,value,encoding,headers",
  );
});

test.each([
  ["many rows", 45_000, 1],
  ["large values", 20, 1_000_000],
])("%s leave in several row groups", async (_name, count, valueLength) => {
  const messages = withOffsets(Array(count).fill({ ...message, value: "x".repeat(valueLength) }));
  const chunks = await collect(encodeParquet(Readable.from([messages])));
  expect(chunks.length).toBeGreaterThan(2);
  const totals =
    'select count(distinct "offset")::int n, sum(length(value))::int size from read_parquet($file)';
  expect(await queryFile(Buffer.concat(chunks), totals)).toEqual([{ n: count, size: count * valueLength }]);
});
