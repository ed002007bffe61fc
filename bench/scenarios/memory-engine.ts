/** The `memory` engine with no socket: `Partition.append` and `read` in the benchmark's own process. */
import { setImmediate as nextTurn } from "node:timers/promises";
import { openBroker } from "../../engine/broker";
import { silentLogger } from "../../engine/common/logger";
import { Metrics } from "../../engine/metrics/metrics";
import { batchSize, endOffsetOf, recordCountOf } from "../../engine/records/batch-header";
import type { AppendListener, Partition } from "../../engine/topics/types";
import { dataFolder } from "../harness/folders";
import { type Context, cell, type Scenario } from "../harness/types";
import { batchOf } from "../load/kafka/produce";
import { randomValues, refreshed } from "../load/payload";
import { Meter } from "../measure/meter";
import { measureLoad } from "../measure/runs";
import { startOwnProfile } from "../peers/profile";
import { SMALL } from "./shared";

/** Small enough that the warm-up fills it, so the runs pay for eviction too. */
const MEMORY_BUDGET_BYTES = 256 * 2 ** 20;
const BATCHES_PER_TURN = 256;
const READ_BYTES = 2 ** 20;

async function openMemoryPartition({ scope }: Context): Promise<Partition> {
  const broker = await openBroker({
    dataDir: dataFolder(scope, "memory"),
    nodeId: 1,
    memoryBudgetBytes: MEMORY_BUDGET_BYTES,
    defaultPartitions: 1,
    minFreeDiskBytes: 0,
    logger: silentLogger,
    traffic: new Metrics(),
  });
  scope.defer(() => broker.close());
  const partition = broker.topics.partition(
    await broker.topics.create({ name: "bench", storage: "memory" }),
    0,
  );
  if (!partition) throw new Error("The new topic has no partition");
  return partition;
}

/** A record counts once it has been appended and read back. The latency is that of one turn. */
async function appendAndRead(partition: Partition, { scope }: Context, meter: Meter): Promise<void> {
  const values = randomValues(SMALL);
  const currentBatch = refreshed((timestamp) => batchOf(values, timestamp));
  const listener: AppendListener = { onAppended() {}, onAppendFailed: (_, error) => scope.fail(error) };
  let offset = partition.endOffset;
  while (!scope.signal.aborted) {
    const startedAt = performance.now();
    const batch = currentBatch();
    for (let token = 0; token < BATCHES_PER_TURN; token++) partition.append(batch, "kafka", listener, token);
    while (offset < partition.highWatermark) {
      const run = await partition.read(offset, READ_BYTES);
      for (let at = 0; at < run.length; at += batchSize(run, at)) {
        meter.count(recordCountOf(run, at), SMALL.valueBytes);
        offset = endOffsetOf(run, at);
      }
    }
    meter.recordLatency(performance.now() - startedAt);
    await nextTurn();
  }
}

export const memoryEngine: Scenario = {
  name: "memory",
  summary: "the memory engine in process, appending and reading back",
  targets: [{ workload: /./, anyOf: [{ metric: "messagesPerSecond", relation: "≥", value: 20e6 }] }],
  cells: [
    cell({
      workload: `${SMALL.name} in and out`,
      subject: "braidmq",
      fixture: openMemoryPartition,
      async run(partition, context) {
        const meter = new Meter();
        appendAndRead(partition, context, meter).catch((error: unknown) => context.scope.fail(error));
        const self = { pid: process.pid, startProfile: startOwnProfile };
        // The benchmark's process is both sides here, and its memory holds what earlier cells left.
        const { generatorCpuPercent, memoryMb, ...figures } = await measureLoad(context, self, meter);
        return figures;
      },
    }),
  ],
};
