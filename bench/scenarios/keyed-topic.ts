import type { KeyIndexView, Page, SegmentView } from "../../engine/admin/types";
import type { Scope } from "../harness/scope";
import { type Configs, KafkaAdmin } from "../load/kafka/admin";
import { keyedSender, type Series } from "../load/kafka/produce";
import { limited, sendAll } from "../load/senders";
import type { BraidMq } from "../peers/braidmq";

const KEYED_TOPIC = "orders";
export const KEYED_TOPIC_PATH = `/topics/${KEYED_TOPIC}`;
const BATCH = { records: 200, valueBytes: 50 };

export interface KeyedContent {
  /** Both are multiples of a batch's 200 records. */
  readonly records: number;
  readonly distinctKeys: number;
  readonly configs?: Configs;
}

/** Makes the topic with one partition, and writes it at full speed. Each key comes once before any repeats. */
export async function writeKeyedTopic(
  scope: Scope,
  { port }: BraidMq,
  { records, distinctKeys, configs = {} }: KeyedContent,
): Promise<Series> {
  const keys = { prefix: "order-", count: distinctKeys };
  await new KafkaAdmin(scope, port).createTopics([KEYED_TOPIC], { partitions: 1, configs });
  const sender = keyedSender(KEYED_TOPIC, keys, BATCH);
  await sendAll(
    scope,
    limited({ port, connections: 8, inFlight: 8, sender: () => sender }, records / BATCH.records),
  );
  return keys;
}

export async function unindexedBytes(node: BraidMq): Promise<number> {
  const path = `${KEYED_TOPIC_PATH}/partitions/0/segments`;
  let total = 0;
  for (const { id } of (await node.get<Page<SegmentView>>(path)).items) {
    const index = await node.get<KeyIndexView>(`${path}/${encodeURIComponent(id)}/key-index`, { limit: "1" });
    total += index.unindexedBytes;
  }
  return total;
}
