/** How long a stock producer waits when a node that leads some of its partitions goes. */
import { LOOPBACK } from "../harness/ports";
import {
  type Cell,
  type Context,
  cell,
  type Fixture,
  type Measurement,
  type Scenario,
} from "../harness/types";
import { KafkaAdmin } from "../load/kafka/admin";
import { namesIn, onceToEach } from "../load/kafka/produce";
import { sendAll } from "../load/senders";
import { measureIdle } from "../measure/idle-cluster";
import { medianOfRuns, profiled, timed } from "../measure/runs";
import { type BraidMq, KV_TOPIC, startBraidMqCluster } from "../peers/braidmq";
import { javaSource, startJava } from "../peers/jvm";
import { installKafka } from "../peers/kafka";
import type { KafkaCluster } from "../peers/types";
import { REPLICAS } from "./replicated";
import { DEVICE_RECORD } from "./shared";

const PROBED_TOPICS = 100;
const CALM_MS = 100;
const CALM_ROUNDS = 25;
const TOPICS_PER_LOOKUP = 5_000;

interface Fleet {
  readonly cluster: KafkaCluster<BraidMq>;
  readonly probed: readonly string[];
  readonly setUpMs: number;
}

/** `count` topics on `kv` with a record each, and one of twelve partitions on `segment`. */
function fleetOf(count: number): Fixture<Fleet> {
  return async (context) => {
    const { scope, settings } = context;
    const cluster = await startBraidMqCluster(context);
    const admin = new KafkaAdmin(scope, cluster.nodes[0].port);
    const names = namesIn({ prefix: "device-", count: Math.min(count, settings.smoke ? 1_000 : count) });
    const setUp = async (): Promise<void> => {
      await admin.createTopics(["stream"], { partitions: 12, replicas: REPLICAS, configs: {} });
      await admin.createTopics(names, { ...KV_TOPIC, replicas: REPLICAS });
      for (let at = 0; at < names.length; at += TOPICS_PER_LOOKUP) {
        const some = names.slice(at, at + TOPICS_PER_LOOKUP);
        const places = await admin.placesOf(some);
        for (const { port } of cluster.nodes) {
          const sender = onceToEach(
            some.filter((_, index) => places[index]?.port === port),
            DEVICE_RECORD,
          );
          await sendAll(scope, { port, connections: 1, inFlight: 5, sender: () => sender });
        }
      }
    };
    const { durationMs } = await profiled(context, cluster, () => timed(setUp));
    return { cluster, probed: ["stream", ...names.slice(0, PROBED_TOPICS)], setUpMs: durationMs };
  };
}

/** Each run stops the node that leads the most of the probed partitions, and starts it again. */
function loseNode(signal: "SIGKILL" | "SIGTERM"): (fleet: Fleet, context: Context) => Promise<Measurement> {
  return async ({ cluster: { nodes }, probed }, { scope, settings }) => {
    const addresses = nodes.map(({ port }) => `${LOOPBACK}:${port}`).join();
    const quiet = "-Dorg.slf4j.simpleLogger.defaultLogLevel=error";
    const producer = startJava(scope, await installKafka(), [
      quiet,
      javaSource("SteadyProducer"),
      addresses,
      ...probed,
    ]);
    const rounds = (): number[][] =>
      [...producer.output.matchAll(/waited (\d+) (\d+)\n/g)].map((match) => match.slice(1).map(Number));
    const isCalm = (): boolean =>
      rounds()
        .slice(-CALM_ROUNDS)
        .filter((round) => Math.max(...round) < CALM_MS).length === CALM_ROUNDS;
    const rejoinsMs: number[] = [];

    const figures = await medianOfRuns(settings, async () => {
      await scope.until(isCalm);
      const places = await new KafkaAdmin(scope, nodes[0].port).placesOf(probed);
      const ledBy = ({ port }: BraidMq): number => places.filter((place) => place.port === port).length;
      const victim = nodes.reduce((most, node) => (ledBy(node) > ledBy(most) ? node : most));
      let longestMs = 0;
      const watch = (): boolean => {
        longestMs = Math.max(longestMs, ...rounds().slice(-CALM_ROUNDS).flat());
        return isCalm();
      };
      const timer = setInterval(watch, 100);
      scope.defer(() => clearInterval(timer));
      await victim.stop(signal);
      await scope.sleep(1_000);
      await scope.until(watch);
      const durationMs = longestMs;
      const rejoin = await timed(() => victim.launch().then(() => victim.untilInSync()));
      rejoinsMs.push(Math.round(rejoin.durationMs));
      return { durationMs };
    });
    return { ...figures, note: `the node was back in sync after ${rejoinsMs.join(", ")} ms` };
  };
}

async function idle({ cluster, setUpMs }: Fleet, context: Context): Promise<Measurement> {
  const note = `making and writing the topics took ${(setUpMs / 1000).toFixed(1)} s`;
  return { ...(await measureIdle(cluster, context)), note };
}

function cellsOn(count: number): Cell[] {
  const common = { subject: "braidmq", fixture: fleetOf(count), extraTimeMs: 180_000 };
  const topics = `${count.toLocaleString("en")} topics`;
  return [
    cell({ ...common, workload: `idle, ${topics}`, run: idle }),
    cell({ ...common, workload: `kill -9, ${topics}`, run: loseNode("SIGKILL") }),
    cell({ ...common, workload: `SIGTERM, ${topics}`, run: loseNode("SIGTERM") }),
  ];
}

export const failover: Scenario = {
  name: "failover",
  summary: "the longest wait of a stock producer when a node of three goes, with few and with many topics",
  targets: [
    { workload: /^kill -9, 100 /, anyOf: [{ metric: "durationMs", relation: "<", value: 4_000 }] },
    { workload: /^kill -9, 100,000/, anyOf: [{ metric: "durationMs", relation: "<", value: 5_000 }] },
    { workload: /^SIGTERM/, anyOf: [{ metric: "durationMs", relation: "<", value: 500 }] },
    { workload: /^idle, 100,000/, anyOf: [{ metric: "brokerCpuPercent", relation: "<", value: 2 }] },
  ],
  cells: [...cellsOn(100), ...cellsOn(100_000)],
};
