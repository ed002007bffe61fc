/** Three nodes, three replicas, and acknowledgements from all of them. */
import { flushDisk } from "../harness/folders";
import type { Scope } from "../harness/scope";
import {
  type Cell,
  type Context,
  cell,
  type Fixture,
  type Measurement,
  type Scenario,
} from "../harness/types";
import { KafkaAdmin } from "../load/kafka/admin";
import { partitionSender } from "../load/kafka/produce";
import { type Load, sendAtFullSpeed } from "../load/senders";
import { Meter } from "../measure/meter";
import { MEGABYTE } from "../measure/process-usage";
import { measureLoad, medianOfRuns, timed } from "../measure/runs";
import { type BraidMq, startBraidMqCluster } from "../peers/braidmq";
import { warmUp } from "../peers/jvm";
import { startKafkaCluster } from "../peers/kafka";
import type { Durability, KafkaCluster } from "../peers/types";
import { DISK_RATE } from "./disk";
import { fill, LARGE, MEDIUM, SINGLE, SMALL, type TestTopic, type Traffic, temporaryTopic } from "./shared";

export const REPLICAS = 3;
const PARTITIONS_PER_NODE = 2;
const JVM_WARM_UP_MS = 40_000;
const CATCH_UP_BYTES = 1e9;

/** One load for each leader, with its share of the connections. */
async function loadsOn(
  scope: Scope,
  { nodes }: KafkaCluster,
  topic: TestTopic,
  traffic: Traffic,
): Promise<Load[]> {
  const places = await new KafkaAdmin(scope, nodes[0].port).placesOf([topic.name]);
  return nodes.flatMap(({ port }) => {
    const led = places.filter((place) => place.port === port).map(({ index }) => index);
    if (led.length === 0) return [];
    const sender = partitionSender(topic.name, led, traffic);
    const connections = Math.ceil((traffic.connections * led.length) / places.length);
    return { port, connections, inFlight: traffic.inFlight, sender: () => sender };
  });
}

export async function produceReplicated(
  scope: Scope,
  cluster: KafkaCluster,
  durability: Durability,
  traffic: Traffic,
): Promise<Meter> {
  const topic = await temporaryTopic(scope, cluster.nodes[0], durability, {
    partitions: PARTITIONS_PER_NODE * cluster.nodes.length,
    replicas: REPLICAS,
  });
  const meter = new Meter();
  for (const load of await loadsOn(scope, cluster, topic, traffic)) sendAtFullSpeed(scope, load, meter);
  return meter;
}

export function warmed<Started extends KafkaCluster>(
  start: Fixture<Started>,
  durationMs: number,
): Fixture<Started> {
  return async (context) => {
    const cluster = await start(context);
    const exercise = async (scope: Scope): Promise<void> => {
      for (const durability of ["synced", "interval"] as const) {
        await produceReplicated(scope, cluster, durability, { ...SMALL, records: 10, connections: 9 });
      }
    };
    await warmUp(context, exercise, durationMs);
    return cluster;
  };
}

const clusters = {
  kafka: warmed(startKafkaCluster, JVM_WARM_UP_MS),
  braidmq: warmed(startBraidMqCluster, 3_000),
};

/** All of one cluster's cells stand together, so that the two never share the cores. */
const produceCells = (subject: keyof typeof clusters): Cell[] =>
  (["synced", "interval"] as const).flatMap((durability) =>
    [SMALL, SINGLE, MEDIUM, LARGE].map((traffic) =>
      cell<KafkaCluster>({
        workload: `${durability} ${traffic.name} p${PARTITIONS_PER_NODE * REPLICAS}`,
        subject,
        fixture: clusters[subject],
        run: async (cluster, context) =>
          measureLoad(context, cluster, await produceReplicated(context.scope, cluster, durability, traffic)),
      }),
    ),
  );

/** From the follower's open port until its leader has it in sync. */
function catchUp(engine: string): (cluster: KafkaCluster<BraidMq>, context: Context) => Promise<Measurement> {
  return (cluster, { scope: outer, settings }) =>
    medianOfRuns(settings, () =>
      outer.within(120_000, async (scope) => {
        const shape = { replicas: REPLICAS, configs: { "storage.engine": engine } };
        const topic = await temporaryTopic(scope, cluster.nodes[0], "synced", shape);
        const [load] = (await loadsOn(scope, cluster, topic, MEDIUM)) as [Load];
        const follower = cluster.nodes.findLast(({ port }) => port !== load.port) as BraidMq;
        await follower.stop("SIGTERM");
        const records = await fill(scope, load, MEDIUM, settings.smoke ? 1e7 : CATCH_UP_BYTES);
        await flushDisk();
        await follower.launch();
        const admin = new KafkaAdmin(scope, load.port);
        const isInSync = async (): Promise<boolean> =>
          (await admin.placesOf([topic.name]))[0]?.inSync === REPLICAS;
        const { durationMs } = await timed(() => scope.until(isInSync));
        await follower.untilInSync();
        return {
          durationMs,
          megabytesPerSecond: (records * MEDIUM.valueBytes) / MEGABYTE / (durationMs / 1000),
        };
      }),
    );
}

const kafka = { subject: "kafka" };

export const replicated: Scenario = {
  name: "replicated",
  summary: "produce to three replicas against three Kafka nodes, and a follower catching up",
  targets: [
    {
      workload: /^(synced|interval)/,
      anyOf: [{ metric: "messagesPerCpuSecond", relation: "≥", value: 2, times: kafka }],
    },
    {
      workload: /^(synced|interval)/,
      anyOf: [{ metric: "messagesPerSecond", relation: "≥", value: 1, times: kafka }],
    },
    {
      workload: /^catch-up/,
      anyOf: [{ metric: "megabytesPerSecond", relation: "≥", value: 0.5, times: DISK_RATE }],
    },
  ],
  ranking: [
    { workload: /^(synced|interval)/, diskCopies: REPLICAS },
    { workload: /^catch-up/, diskCopies: 1 },
  ],
  cells: [
    ...produceCells("kafka"),
    ...produceCells("braidmq"),
    ...["segment", "kv"].map((engine) =>
      cell({
        workload: `catch-up 1GB ${engine}`,
        subject: "braidmq",
        fixture: clusters.braidmq,
        extraTimeMs: 180_000,
        run: catchUp(engine),
      }),
    ),
  ],
};
