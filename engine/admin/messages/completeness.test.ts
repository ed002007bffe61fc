/** Every query, however it is paged, must answer as a brute-force pass over what was written. */
import fc from "fast-check";
import { expect, test } from "vitest";
import { COMPRESSIONS } from "../../records/compression";
import { ENGINE_NAMES } from "../../storage/types";
import { MessageReader } from "./message-reader";
import { allPages, itemsOf, openTopic } from "./testing/fixture";

const PARTITIONS = 3;
const maybe = (arbitrary, freq = 3) => fc.option(arbitrary, { nil: undefined, freq });
const seldom = (arbitrary) => fc.oneof({ weight: 3, arbitrary: fc.constant(undefined) }, arbitrary);
const word = fc.constantFrom("", "a", "b", "ab", "ü", "rare", ...Array.from("0123456789"));
const time = fc.integer({ min: 0, max: 40 });
const engine = fc.constantFrom(...ENGINE_NAMES);

const message = fc.record({
  key: maybe(word),
  tag: seldom(word),
  id: seldom(word),
  value: fc.tuple(word, fc.constantFrom(0, 0, 300, 9000)).map(([text, size]) => text + "·".repeat(size)),
  timestamp: time,
});
const step = fc.oneof(
  {
    weight: 10,
    arbitrary: fc.record({
      partition: fc.nat(PARTITIONS - 1),
      messages: fc.array(message, { minLength: 1, maxLength: 12 }),
      compression: fc.constantFrom("none", ...COMPRESSIONS),
    }),
  },
  fc.record({ switchTo: engine }),
  fc.constant("index"),
  fc.constant("restart"),
);
const query = fc.record({
  order: fc.constantFrom("oldest", "newest"),
  limit: fc.constantFrom(1, 7, 1000),
  partition: seldom(fc.nat(PARTITIONS - 1)),
  offset: seldom(fc.nat(40)),
  from: seldom(time),
  to: seldom(time),
  key: maybe(word, 2),
  tag: seldom(word),
  id: seldom(word),
  contains: seldom(word),
});
const limits = fc.record({
  scanBytes: fc.constantFrom(1, 1e5, 1e9),
  pageBytes: fc.constantFrom(1, 1e9),
  lookaheadBytes: fc.constantFrom(1, 3000, 1e7),
});

function wants(query, message) {
  const { key, value, tag, id, timestamp } = message;
  return (
    ["partition", "key", "tag", "id"].every((field) => [undefined, message[field]].includes(query[field])) &&
    message.offset >= (query.offset ?? 0) &&
    timestamp >= (query.from ?? 0) &&
    timestamp <= (query.to ?? Infinity) &&
    [key, value, tag, id].some((text) => text?.includes(query.contains ?? ""))
  );
}

function bruteForce(written, query) {
  const sign = query.order === "newest" ? -1 : 1;
  const queues = Array.from({ length: PARTITIONS }, (_, partition) =>
    written
      .filter((message) => message.partition === partition && wants(query, message))
      .sort((a, b) => sign * (a.offset - b.offset)),
  );
  const merged = [];
  for (;;) {
    const [next] = queues
      .filter((queue) => queue.length > 0)
      .sort(([a], [b]) => sign * (a.timestamp - b.timestamp || a.partition - b.partition));
    if (!next) return merged;
    merged.push(next.shift());
  }
}

const essence = ({ partition, offset, key, value }) =>
  `${partition}/${offset} ${key ?? null} ${value.length}`;

test("on every engine and codec, across switches and restarts", async () => {
  const property = fc.asyncProperty(
    engine,
    fc.array(step, { minLength: 20, maxLength: 60, size: "max" }),
    fc.array(fc.tuple(query, limits, fc.boolean()), { minLength: 20, maxLength: 20 }),
    async (storage, steps, queries) => {
      let node = await openTopic({ partitions: PARTITIONS, storage });
      let written = [];
      for (const step of steps) {
        if (step === "index") await node.broker.keyIndex.catchUp();
        else if (step.switchTo) await node.broker.topics.change(node.topic, { storage: step.switchTo });
        else if (step === "restart") {
          await node.broker.close();
          node = await openTopic({}, { dataDir: node.broker.dataDir });
          written = written.filter((message) => message.engine !== "memory");
        } else {
          const { partition, messages, compression } = step;
          const base = await node.append(partition, messages, compression);
          const { engine } = node.topic.storage;
          written.push(
            ...messages.map((message, at) => ({ ...message, partition, offset: base + at, engine })),
          );
        }
      }
      for (const [query, limits, keepsScans] of queries) {
        const newReader = () => new MessageReader(node.broker, () => {}, limits);
        const reader = newReader();
        const read = (request) => (keepsScans ? reader : newReader()).read(request);
        const pages = await allPages(read, { name: "t", ...query });
        expect(itemsOf(pages).map(essence)).toEqual(bruteForce(written, query).map(essence));
      }
      await node.broker.close();
    },
  );
  await fc.assert(property, { seed: 3, numRuns: 25, endOnFailure: true });
});
