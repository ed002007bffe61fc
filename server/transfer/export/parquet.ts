import { ByteWriter, type ColumnSource, ParquetWriter, type SchemaElement } from "hyparquet-writer";
import type { MessageView } from "../../../engine/admin/types";

/** A row group is held in memory and encoded in one go, so these bound both the memory and the pause. */
const GROUP_ROWS = 20_000;
const GROUP_BYTES = 4 * 1024 * 1024;
/** A producer can give any timestamp, and one past this would make readers refuse the whole file. */
const MAX_TIME_MS = 8.64e15;

/** A value may also be the bytes of its text, which spares turning them into a string and back. */
export type Row = Omit<MessageView, "value"> & { value: string | Uint8Array | null };

const timeOf = ({ timestamp }: Row): bigint =>
  BigInt(Math.max(-MAX_TIME_MS, Math.min(MAX_TIME_MS, timestamp)));

function textColumn(name: string, repetition: "REQUIRED" | "OPTIONAL"): SchemaElement {
  return { name, type: "BYTE_ARRAY", converted_type: "UTF8", repetition_type: repetition };
}

const SCHEMA: SchemaElement[] = [
  { name: "message", num_children: 7 },
  { name: "partition", type: "INT32", repetition_type: "REQUIRED" },
  { name: "offset", type: "INT64", repetition_type: "REQUIRED" },
  {
    name: "timestamp",
    type: "INT64",
    converted_type: "TIMESTAMP_MILLIS",
    logical_type: { type: "TIMESTAMP", isAdjustedToUTC: true, unit: "MILLIS" },
    repetition_type: "REQUIRED",
  },
  textColumn("key", "OPTIONAL"),
  textColumn("value", "OPTIONAL"),
  textColumn("encoding", "REQUIRED"),
  { name: "headers", converted_type: "LIST", repetition_type: "REQUIRED", num_children: 1 },
  { name: "list", repetition_type: "REPEATED", num_children: 1 },
  { name: "element", repetition_type: "REQUIRED", num_children: 3 },
  textColumn("key", "REQUIRED"),
  textColumn("value", "OPTIONAL"),
  textColumn("encoding", "REQUIRED"),
];

/** Users' text gets no statistics: the writer would keep each group's least and greatest until the footer. */
function columnsOf(rows: Row[]): ColumnSource[] {
  const headers = rows.map((row) =>
    row.headers.map(({ key, value, encoding = "utf8", keyEncoding }) => ({
      key,
      value,
      encoding: keyEncoding ? "base64+key" : encoding,
    })),
  );
  return [
    { name: "partition", data: rows.map((row) => row.partition) },
    { name: "offset", data: rows.map((row) => BigInt(row.offset)), encoding: "PLAIN" },
    { name: "timestamp", data: rows.map(timeOf), encoding: "PLAIN" },
    { name: "key", data: rows.map((row) => row.key), statistics: false },
    { name: "value", data: rows.map((row) => row.value), statistics: false, encoding: "PLAIN" },
    { name: "encoding", data: rows.map((row) => row.encoding), statistics: false },
    { name: "headers", data: headers, statistics: false },
  ];
}

function textLength({ key, value, headers }: Row): number {
  let length = (key?.length ?? 0) + (value?.length ?? 0);
  for (const header of headers) length += 8 + header.key.length + (header.value?.length ?? 0);
  return length;
}

export async function* encodeParquet(
  pages: AsyncIterable<Row[]>,
  compressors: ConstructorParameters<typeof ParquetWriter>[0]["compressors"] = {},
): AsyncGenerator<Uint8Array> {
  const output = new ByteWriter();
  const file = new ParquetWriter({ writer: output, schema: SCHEMA, compressors });
  let group: Row[] = [];
  let groupBytes = 0;

  function writeGroup(): void {
    file.write({ columnData: columnsOf(group), rowGroupSize: group.length });
    group = [];
    groupBytes = 0;
  }

  /** `index` is the place in the writer's buffer; `offset`, the place in the file, runs on. */
  function takeOutput(): Uint8Array {
    const bytes = output.getBytes().slice();
    output.index = 0;
    return bytes;
  }

  for await (const page of pages) {
    for (const message of page) {
      group.push(message);
      groupBytes += textLength(message);
      if (group.length < GROUP_ROWS && groupBytes < GROUP_BYTES) continue;
      writeGroup();
      yield takeOutput();
    }
  }
  if (group.length > 0) writeGroup();
  file.finish();
  yield takeOutput();
}
