import type { MessagePage } from "../../engine/admin/types";
import { type Context, cell, type Scenario } from "../harness/types";
import { nameIn, type Series } from "../load/kafka/produce";
import { Meter, percentiles } from "../measure/meter";
import { MEGABYTE, residentMb } from "../measure/process-usage";
import { profiled, timed, untilIdle } from "../measure/runs";
import { type BraidMq, startBraidMq } from "../peers/braidmq";
import { KEYED_TOPIC_PATH, unindexedBytes, writeKeyedTopic } from "./keyed-topic";

const LOOKUPS = 100;
const INDEXING_TIME_MS = 120_000;

interface Orders {
  readonly node: BraidMq;
  readonly keys: Series;
}

async function startOrders(context: Context): Promise<Orders> {
  const node = await startBraidMq(context);
  const records = context.settings.smoke ? 100_000 : 20e6;
  return { node, keys: await writeKeyedTopic(context.scope, node, { records, distinctKeys: records }) };
}

/** Times the complete answer, through every page. */
async function lookUp({ node, keys }: Orders, share: number): Promise<number> {
  const key = nameIn(keys, Math.floor(share * keys.count));
  const found: string[] = [];
  const { durationMs } = await timed(async () => {
    let cursor: string | null = null;
    do {
      const page: MessagePage = await node.get(`${KEYED_TOPIC_PATH}/messages`, {
        key,
        ...(cursor && { cursor }),
      });
      found.push(...page.items.map((message) => Buffer.from(message.key ?? "", message.encoding).toString()));
      cursor = page.nextCursor;
    } while (cursor);
  });
  if (found.length !== 1 || found[0] !== key)
    throw new Error(`Looking up ${key} gave ${JSON.stringify(found)}`);
  return durationMs;
}

const backlogNote = async (node: BraidMq): Promise<string> =>
  `${Math.round((await unindexedBytes(node)) / MEGABYTE)} MB not yet indexed`;

export const keyLookup: Scenario = {
  name: "key",
  summary: "one key among 20 million records, through REST",
  targets: [
    { workload: /after the load/, anyOf: [{ metric: "durationMs", relation: "<", value: 20 }] },
    { workload: /idle/, anyOf: [{ metric: "p50Ms", relation: "<", value: 20 }] },
  ],
  cells: [
    cell({
      workload: "one of 20 million, right after the load",
      subject: "braidmq",
      fixture: startOrders,
      async run(orders, context) {
        const note = await backlogNote(orders.node);
        return { durationMs: await profiled(context, orders.node, () => lookUp(orders, 0.5)), note };
      },
    }),
    cell({
      workload: "one of 20 million, indexing idle",
      subject: "braidmq",
      fixture: startOrders,
      extraTimeMs: INDEXING_TIME_MS,
      async run(orders, context) {
        const { node } = orders;
        await untilIdle(context, node.pid);
        const meter = new Meter();
        await profiled(context, node, async () => {
          for (let index = 0; index < LOOKUPS; index++)
            meter.recordLatency(await lookUp(orders, index / LOOKUPS));
        });
        return {
          ...percentiles(meter.takeLatencies()),
          memoryMb: residentMb(node.pid),
          note: await backlogNote(node),
        };
      },
    }),
  ],
};
