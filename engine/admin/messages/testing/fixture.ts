import { buildBatch } from "../../../records/build-batch";
import { checkBatch } from "../../../records/check-batch";
import { openTestBroker } from "../../../testing/broker";
import { createMessageAdmin } from "../index";

/** A broker with the topic `t`, and the message calls over it. */
export async function openTopic(request = {}, overrides = {}) {
  const broker = await openTestBroker(overrides);
  const topic = broker.topics.find("t") ?? (await broker.topics.create({ name: "t", ...request }));
  const reads = [];
  const served = createMessageAdmin({ broker, onRead: (_, ...read) => reads.push(read) });
  const admin = { ...served, publish: (request) => served.publish(request, broker.access.anonymous("http")) };
  const partition = (index = 0) => broker.topics.partition(topic, index);

  const appendBatch = (index, batch) =>
    new Promise((resolve, reject) => {
      checkBatch(batch);
      const listener = { onAppended: (_, offset) => resolve(offset), onAppendFailed: (_, e) => reject(e) };
      partition(index).append(batch, "kafka", listener, 0);
    });
  const append = (index, messages, compression = "none") =>
    appendBatch(index, buildBatch(messages.map(recordOf), { compression }));
  return { broker, topic, admin, reads, partition, append, appendBatch };
}

export function recordOf({ key, value = "", tag, id, timestamp = 1000 }) {
  const headers = Object.entries({ tag, id })
    .filter(([, text]) => text !== undefined)
    .map(([name, text]) => ({ key: name, value: Buffer.from(text) }));
  return { key: key === undefined ? null : Buffer.from(key), value: Buffer.from(value), headers, timestamp };
}

export async function allPages(readPage, request) {
  const pages = [await readPage(request)];
  while (pages.at(-1).nextCursor !== null) {
    pages.push(await readPage({ ...request, cursor: pages.at(-1).nextCursor }));
  }
  return pages;
}

export const itemsOf = (pages) => pages.flatMap((page) => page.items);
export const offsetsOf = (items) => items.map((item) => item.offset);
export const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));
