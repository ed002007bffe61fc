import { expect, test } from "vitest";
import { TopicName } from "../wire/topic-name";
import { hashAt, NameTable } from "./name-table";

const itemsOf = (count) =>
  Array.from({ length: count }, (_, at) => ({
    name: TopicName.of(`größe/${at}`),
    bytes: Buffer.from(`größe/${at}`),
  }));

test("each name finds its own item, while the table grows", () => {
  const table = new NameTable();
  const items = itemsOf(300);
  const find = ({ bytes }) => table.find(hashAt(bytes, 0, bytes.length), bytes, 0, bytes.length);
  for (const item of items) {
    expect(find(item)).toBeUndefined();
    table.add(hashAt(item.bytes, 0, item.bytes.length), item);
  }
  expect(items.filter((item) => find(item) !== item)).toEqual([]);
});

test("names with one hash are told apart, and only so many are kept", () => {
  const table = new NameTable();
  const items = itemsOf(100);
  for (const item of items) table.add(-1, item);
  const found = items.map(({ bytes }) => table.find(-1, bytes, 0, bytes.length));
  expect(found).toEqual([...items.slice(0, 32), ...Array(68).fill(undefined)]);
});
