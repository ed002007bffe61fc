import { onTestFinished, vi } from "vitest";
import { silentLogger } from "../../../common/logger";
import { batchesIn } from "../../../records/batch-header";
import { buildBatch } from "../../../records/build-batch";
import { recordsOf } from "../../../records/read-records";
import { openTestBroker } from "../../../testing/broker";
import { startKafkaListener } from "../listener";
import { connectRawClient } from "./raw-client";

/** A broker with a Kafka listener, a connected client and the topic "t". */
export async function startKafka(topicRequest = {}, brokerOptions = {}) {
  const broker = await openTestBroker(brokerOptions);
  const logger = { ...silentLogger, warn: vi.fn(), error: vi.fn() };
  const onFetched = vi.fn();
  const host = "127.0.0.1";
  const listener = await startKafkaListener({
    broker,
    host,
    port: 0,
    advertisedHost: host,
    logger,
    onFetched,
  });
  onTestFinished(() => listener.close());
  const topic = await broker.topics.create({ name: "t", ...topicRequest });
  const dial = () => connectRawClient(listener.port);
  return { broker, topic, listener, logger, onFetched, dial, client: dial() };
}

export function batchOf(values, { key = null, timestamps = [], ...options } = {}) {
  const records = values.map((value, index) => ({
    key,
    value: Buffer.from(value),
    headers: [],
    timestamp: timestamps[index] ?? 1000,
  }));
  return buildBatch(records, options);
}

export async function valuesIn({ records }) {
  const batches = await Promise.all([...batchesIn(records)].map(recordsOf));
  return batches.flat().map((record) => `${record.value}`);
}

export { versionsOf } from "./samples";
