import type { Context, Figures, Scenario } from "../harness/types";
import { cell } from "../harness/types";
import { KafkaAdmin } from "../load/kafka/admin";
import { type Load, limited, sendAll, sendAtFullSpeed } from "../load/senders";
import { residentMb } from "../measure/process-usage";
import { medianOfRuns, timed } from "../measure/runs";
import { type BraidMq, startBraidMq } from "../peers/braidmq";
import { fill, MEDIUM, topicLoad } from "./shared";

const STORED_BYTES = 10e9;
const SMOKE_STORED_BYTES = 50e6;
const LOAD_BEFORE_KILL_MS = 300;
const PARTITIONS = 4;

/** Kills the node in mid-write, and returns how many records it had acknowledged. */
export async function killUnderLoad(
  { scope }: Context,
  node: BraidMq,
  loads: readonly Load[],
): Promise<number> {
  let killed: Promise<void> | undefined;
  const meters = await scope.within(10_000, async (writing) => {
    const started = loads.map((load) => sendAtFullSpeed(writing, load));
    await writing.until(() => started.every((meter) => meter.messages > 0));
    await writing.sleep(LOAD_BEFORE_KILL_MS);
    // Not awaited here: the connections must close before they see the node go.
    killed = node.stop("SIGKILL");
    return started;
  });
  await killed;
  return meters.reduce((sum, meter) => sum + meter.messages, 0);
}

/** From the launch until one request of each load is acknowledged and the API answers. */
export async function timeRestart(
  { scope }: Context,
  node: BraidMq,
  loads: readonly Load[],
): Promise<Figures> {
  const time = await timed(async () => {
    await node.launch();
    await Promise.all(loads.map((load) => sendAll(scope, limited({ ...load, connections: 1 }, 1))));
    await node.untilReady();
  });
  return { ...time, memoryMb: residentMb(node.pid) };
}

export const restart: Scenario = {
  name: "restart",
  summary: "serving again after kill -9, with 10 GB stored",
  targets: [{ workload: /./, anyOf: [{ metric: "durationMs", relation: "<", value: 3000 }] }],
  cells: [
    cell({
      workload: "kill -9 with 10GB, half segment and half kv",
      subject: "braidmq",
      fixture: startBraidMq,
      extraTimeMs: 180_000,
      async run(node, context) {
        const { scope, settings } = context;
        const admin = new KafkaAdmin(scope, node.port);
        const engines = ["segment", "kv"];
        const loads = engines.map((name) => topicLoad(node, { name, partitions: PARTITIONS }, MEDIUM));
        for (const engine of engines) {
          await admin.createTopics([engine], {
            partitions: PARTITIONS,
            configs: { "storage.engine": engine },
          });
        }
        const bytesEach = (settings.smoke ? SMOKE_STORED_BYTES : STORED_BYTES) / loads.length;
        let acknowledged = 0;
        for (const load of loads) acknowledged += await fill(scope, load, MEDIUM, bytesEach);

        return medianOfRuns(settings, async () => {
          acknowledged += await killUnderLoad(context, node, loads);
          const figures = await timeRestart(context, node, loads);
          acknowledged += loads.length * MEDIUM.records;
          const stored = (await admin.endOffsets(engines, PARTITIONS)).reduce((sum, offset) => sum + offset);
          if (stored < acknowledged)
            throw new Error(`${acknowledged} records were acknowledged, and ${stored} are left`);
          return figures;
        });
      },
    }),
  ],
};
