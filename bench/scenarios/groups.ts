/** Consumer groups, on a broker with one topic of 1,000 partitions. */
import { APIS } from "../../engine/protocols/kafka/wire/apis";
import { clientCodec } from "../../server/demo/kafka-client";
import { LOOPBACK } from "../harness/ports";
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
import { CommittingGroups } from "../load/kafka/offset-commits";
import { namesIn } from "../load/kafka/produce";
import { sendAtFullSpeed, sendUntilStopped } from "../load/senders";
import { Meter } from "../measure/meter";
import { measureAndStop, observe, profiled } from "../measure/runs";
import { startBraidMq } from "../peers/braidmq";
import { javaSource, startJava, warmUp } from "../peers/jvm";
import { installKafka, setCoordinatorDurability, startKafka } from "../peers/kafka";
import type { Durability, KafkaServer } from "../peers/types";
import { BRAIDMQ_WARM_UP_MS, type TestTopic } from "./shared";

const FULL = { groups: 1000, connections: 200, members: 100, partitions: 1000 };
const SMOKE = { groups: 100, connections: 20, members: 5, partitions: 50 };
/** The members run too briefly to gain from the optimising compiler, which would take a core from them. */
const QUICK_JIT = "-XX:TieredStopAtLevel=1";

interface Stage {
  readonly server: KafkaServer;
  readonly topic: TestTopic;
  readonly size: typeof FULL;
}

type Run = (stage: Stage, context: Context) => Promise<Measurement>;

async function groupsOn(
  scope: Scope,
  { server, topic, size }: Stage,
  name: string,
): Promise<CommittingGroups> {
  const groups = new CommittingGroups(
    server.port,
    namesIn({ prefix: name, count: size.groups }),
    topic.name,
    1,
  );
  await groups.untilServed(scope);
  return groups;
}

function staged(start: Fixture<KafkaServer>, warmUpMs?: number): Fixture<Stage> {
  return async (context) => {
    const server = await start(context);
    const size = context.settings.smoke ? SMOKE : FULL;
    const topic = { name: "wide", partitions: size.partitions };
    const shape = { partitions: topic.partitions, configs: server.topicConfigs.interval };
    await new KafkaAdmin(context.scope, server.port).createTopics([topic.name], shape);
    const stage = { server, topic, size };
    const exercise = async (scope: Scope): Promise<void> => {
      sendAtFullSpeed(scope, (await groupsOn(scope, stage, "warm-up-")).load(size.connections));
    };
    await warmUp(context, exercise, warmUpMs);
    return stage;
  };
}

const commits: Run = async (stage, context) => {
  const { scope, label } = context;
  const groups = await groupsOn(scope, stage, `${label}-`);
  const load = sendUntilStopped(scope, groups.load(stage.size.connections));
  const { megabytesPerSecond: _, ...figures } = await measureAndStop(context, stage.server, load);
  await groups.verify(scope);
  return figures;
};

const DESCRIBE = {
  classic: clientCodec(APIS.DescribeGroups, 4),
  consumer: clientCodec(APIS.ConsumerGroupDescribe, 0),
};

/** Timed once, since it is mostly the waits that the broker's settings ask for. */
const settling =
  (protocol: keyof typeof DESCRIBE): Run =>
  async ({ server, topic, size }, context) => {
    const { scope, label: groupId } = context;
    const members = startJava(scope, await installKafka(), [
      ...[
        QUICK_JIT,
        javaSource("SettlingGroup"),
        `${LOOPBACK}:${server.port}`,
        topic.name,
        groupId,
        protocol,
      ],
      ...[`${size.members}`, `${size.partitions}`],
    ]);
    const settledMs = (): number => Number(/settled (\d+)\n/.exec(members.output)?.[1]);
    await scope.until(() => members.output.includes("subscribing"));
    const { brokerCpuPercent, generatorCpuPercent } = await profiled(context, server, () =>
      observe(server.pid, new Meter(), () => scope.until(() => settledMs() >= 0), members.pid),
    );
    await scope.until(async () => {
      const admin = new KafkaAdmin(scope, server.port);
      const { groups } = await admin.call<object, { groups: readonly Described[] }>(DESCRIBE[protocol], {
        groupIds: [groupId],
      });
      return groups[0]?.state === "Stable" && groups[0].members.length === size.members;
    });
    return { durationMs: settledMs(), brokerCpuPercent, generatorCpuPercent };
  };

interface Described {
  readonly state: string;
  readonly members: readonly unknown[];
}

const COMMITS = "synced commits";
const WORKLOADS: Record<string, Run> = {
  [COMMITS]: commits,
  "100 members settle, classic": settling("classic"),
  "100 members settle, consumer": settling("consumer"),
};

const stages = { kafka: staged(startKafka), braidmq: staged(startBraidMq, BRAIDMQ_WARM_UP_MS) };

const cellOn = (subject: keyof typeof stages, workload: string, run: Run): Cell =>
  cell({ workload, subject, fixture: stages[subject], extraTimeMs: 60_000, run });

const kafkaCell = (workload: string, durability: Durability, run: Run): Cell =>
  cellOn("kafka", workload, async (stage, context) => {
    await setCoordinatorDurability(context.scope, stage.server, "group", durability);
    return run(stage, context);
  });

const kafka = { subject: "kafka" };

export const groups: Scenario = {
  name: "groups",
  summary: "offset commits, and a large group settling, against Kafka",
  targets: [
    { workload: /commits/, anyOf: [{ metric: "messagesPerSecond", relation: "≥", value: 2, times: kafka }] },
    { workload: /settle/, anyOf: [{ metric: "durationMs", relation: "≤", value: 1, times: kafka }] },
  ],
  // All of Kafka's cells come first, so that its log cleaner never runs beside BraidMQ.
  cells: [
    ...Object.entries(WORKLOADS).map(([workload, run]) =>
      kafkaCell(workload, workload === COMMITS ? "synced" : "interval", run),
    ),
    kafkaCell("unsynced commits", "interval", commits),
    ...Object.entries(WORKLOADS).map(([workload, run]) => cellOn("braidmq", workload, run)),
  ],
};
