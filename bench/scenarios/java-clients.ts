/** Apache Kafka's own clients, which unlike the raw generator build and parse every record. */
import { flushDisk } from "../harness/folders";
import { LOOPBACK } from "../harness/ports";
import type { Cell, Context, Figures, Measurement, Scenario } from "../harness/types";
import { KafkaAdmin } from "../load/kafka/admin";
import { childrenCpuSeconds, cpuSeconds, MEGABYTE, residentMb } from "../measure/process-usage";
import { profiled, timed } from "../measure/runs";
import { startJava } from "../peers/jvm";
import { installKafka } from "../peers/kafka";
import type { Durability, KafkaServer, Server } from "../peers/types";
import { fill, MEDIUM, onBoth, temporaryTopic, topicLoad } from "./shared";

const VALUE_BYTES = 100;
const RECORDS_PER_RUN_SECOND = 600_000;
const STEADY_STATE = /steady state records sent, ([\d.]+) records\/sec.* (\d+) ms 50th.* (\d+) ms 99th/;

const rateOf = (messagesPerSecond: number): Figures => ({
  messagesPerSecond,
  megabytesPerSecond: (messagesPerSecond * VALUE_BYTES) / MEGABYTE,
});

/** What the tool printed, and what it and the broker spent from its launch to its end. */
async function runTool(
  server: Server,
  context: Context,
  records: number,
  args: readonly string[],
): Promise<Figures & { output: string }> {
  const classPath = await installKafka();
  const [brokerCpuBefore, toolCpuBefore] = [cpuSeconds(server.pid), childrenCpuSeconds()];
  const tool = startJava(context.scope, classPath, [
    ...["-Duser.language=en", ...args],
    ...["--bootstrap-server", `${LOOPBACK}:${server.port}`, "--num-records", `${records}`],
  ]);
  const { durationMs } = await profiled(context, server, () => timed(() => tool.finished));
  const brokerCpu = cpuSeconds(server.pid) - brokerCpuBefore;
  return {
    output: tool.output,
    messagesPerCpuSecond: records / brokerCpu,
    memoryMb: residentMb(server.pid),
    brokerCpuPercent: (100_000 * brokerCpu) / durationMs,
    generatorCpuPercent: (100_000 * (childrenCpuSeconds() - toolCpuBefore)) / durationMs,
  };
}

/** One launch, sized as all the runs together, after half as many records again that the tool leaves out. */
const producerTool = (durability: Durability): Cell[] =>
  onBoth(`producer tool ${durability} 100B`, async (server, context) => {
    const { scope, settings } = context;
    const topic = await temporaryTopic(scope, server, durability);
    const measured = Math.ceil(
      settings.seconds * settings.runs * RECORDS_PER_RUN_SECOND * (settings.smoke ? 0.1 : 1),
    );
    const warmUpRecords = Math.ceil(measured / 2);
    const records = measured + warmUpRecords;
    const { output, ...usage } = await runTool(server, context, records, [
      ...["org.apache.kafka.tools.ProducerPerformance", "--topic", topic.name, "--throughput", "-1"],
      ...["--record-size", `${VALUE_BYTES}`, "--warmup-records", `${warmUpRecords}`],
    ]);
    const [, rate, p50Ms, p99Ms] = STEADY_STATE.exec(output)?.map(Number) ?? [];
    if (rate === undefined) throw new Error(`The tool printed no summary: ${output}`);
    const [stored] = await new KafkaAdmin(scope, server.port).endOffsets([topic.name]);
    if (stored !== records) throw new Error(`${stored} of ${records} records were stored`);
    return { ...rateOf(rate), p50Ms, p99Ms, ...usage };
  });

/** Full batches, as the producer tool writes them. */
const BACKLOG = { ...MEDIUM, records: 150, valueBytes: VALUE_BYTES };
const BACKLOG_RECORDS_PER_RUN_SECOND = 5_000_000;
/** The time, the thread, the megabytes so far and their rate, and then the records so far. */
const PROGRESS = /^(\S+), 0, [^,]+, [^,]+, (\d+), /gm;

/** One launch reads the backlog once. The rate is that of the later half, when its JVM has warmed up. */
async function consumerTool(server: KafkaServer, context: Context): Promise<Measurement> {
  const { scope, settings } = context;
  const topic = await temporaryTopic(scope, server, "interval");
  const wanted = settings.seconds * settings.runs * BACKLOG_RECORDS_PER_RUN_SECOND;
  const records = await fill(scope, topicLoad(server, topic, BACKLOG), BACKLOG, wanted * VALUE_BYTES);
  await flushDisk();
  const { output, ...usage } = await runTool(server, context, records, [
    ...["org.apache.kafka.tools.ConsumerPerformance", "--topic", topic.name, "--show-detailed-stats"],
    ...[
      "--reporting-interval",
      settings.smoke ? "10" : "50",
      "--date-format",
      "yyyy-MM-dd'T'HH:mm:ss.SSSXXX",
    ],
  ]);
  if (output.includes("WARNING")) throw new Error(`The tool did not read all ${records} records: ${output}`);
  const reports = [...output.matchAll(PROGRESS)]
    .map(([, time, total]) => ({ atMs: Date.parse(time as string), total: Number(total) }))
    .filter(({ total }) => total >= records / 2);
  const [first, last] = [reports[0], reports.at(-1)];
  if (!first || !last || first === last) throw new Error(`The tool was done too soon to be timed: ${output}`);
  const timedMs = last.atMs - first.atMs;
  return {
    ...rateOf((1000 * (last.total - first.total)) / timedMs),
    ...usage,
    note: `timed over ${timedMs} ms`,
  };
}

export const javaClients: Scenario = {
  name: "java-clients",
  summary: "Kafka's producer and consumer performance tools",
  targets: [],
  cells: [
    ...producerTool("synced"),
    ...producerTool("interval"),
    ...onBoth("consumer tool 100B", consumerTool, 60_000),
  ],
};
