/** The real process, killed again and again under pipelined load, with its storage switched meanwhile. */
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { connectRawClient } from "../../engine/protocols/kafka/testing/raw-client";
import { batchOf, messagesIn } from "../../engine/testing/messages";
import { seeded } from "../../engine/testing/random";
import { startNode } from "../support/node";
import { launch } from "../support/process";

const KILLS = Number(process.env.KILLS ?? 8);
const IN_FLIGHT = 5;
const BATCH_RECORDS = 4;
const TOPICS = [
  { name: "kv", storage: "kv" },
  { name: "segment", storage: "segment", segmentBytes: 65_536 },
  { name: "interval", storage: "segment", flush: "interval" },
  { name: "switching", storage: "kv" },
];

const valueAt = (offset) => `${offset}`.padEnd(offset % 300, ".");

/** Sends what is not yet acknowledged again, as a real idempotent producer does, until the connection breaks. */
async function produceUntilKilled(port, topic, producerId) {
  const client = connectRawClient(port);
  client.socket.on("error", () => {});
  const inFlight = [];
  for (let baseSequence = topic.acknowledged; !client.socket.destroyed; baseSequence += BATCH_RECORDS) {
    const values = Array.from({ length: BATCH_RECORDS }, (_, step) => valueAt(baseSequence + step));
    const batch = batchOf(values, { producerId, producerEpoch: 0, baseSequence });
    inFlight.push(client.produce(topic.name, batch).catch(() => undefined));
    if (inFlight.length < IN_FLIGHT) continue;
    const answer = await inFlight.shift();
    if (!answer) return;
    expect(answer).toMatchObject({ errorCode: 0, baseOffset: topic.acknowledged });
    topic.acknowledged += BATCH_RECORDS;
  }
}

async function checkFrom(port, topic, firstOffset) {
  const client = connectRawClient(port);
  let offset = firstOffset;
  for (;;) {
    const { errorCode, records } = await client.fetch(topic.name, offset, { maxWaitMs: 0 });
    expect(errorCode).toBe(0);
    if (records.length === 0) break;
    const messages = await messagesIn(records);
    const wrong = messages.find(
      (message, at) => message.offset !== offset + at || message.value !== valueAt(offset + at),
    );
    expect(wrong).toBeUndefined();
    offset += messages.length;
  }
  client.socket.end();
  expect(offset % BATCH_RECORDS).toBe(0);
  expect(offset).toBeGreaterThanOrEqual(topic.acknowledged);
}

test(`${KILLS} kills under load lose and repeat nothing`, { timeout: KILLS * 20_000 }, async () => {
  const random = seeded(1);
  const node = await startNode();
  onTestFinished(() => node.stop());
  for (const topic of TOPICS) await node.api("POST", "/topics", topic);
  const topics = TOPICS.map(({ name }) => ({ name, acknowledged: 0 }));
  const { producerId } = await connectRawClient(node.kafkaPort).call("InitProducerId");

  for (let kill = 0; kill < KILLS; kill++) {
    const before = topics.map(({ acknowledged }) => acknowledged);
    const producers = Promise.all(
      topics.map((topic) => produceUntilKilled(node.kafkaPort, topic, producerId)),
    );
    await node.api("PUT", "/topics/switching/storage", { engine: kill % 2 ? "kv" : "segment" });
    await expect.poll(() => topics.every(({ acknowledged }, at) => acknowledged > before[at])).toBe(true);
    await sleep(random.below(400));
    const cutShort = node.request("PUT", "/topics/switching/storage", {
      engine: kill % 2 ? "segment" : "kv",
    });
    await Promise.allSettled([cutShort, sleep(random.below(12)).then(() => node.kill())]);
    await producers;
    await node.restart();
    for (const [at, topic] of topics.entries()) await checkFrom(node.kafkaPort, topic, before[at]);
  }

  for (const topic of topics) await checkFrom(node.kafkaPort, topic, 0);
  expect(await node.api("GET", "/alerts")).toMatchObject({ items: [] });
  await node.kill();
  expect(await launch(["verify", "--data-dir", node.dataDir]).exited).toMatchObject({ code: 0 });
});
