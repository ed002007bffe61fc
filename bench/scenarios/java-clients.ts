/** Apache Kafka's own clients, which unlike the raw generator build and parse every record. */
import { flushDisk } from "../harness/folders";
import { LOOPBACK } from "../harness/ports";
import type { Cell, Scenario } from "../harness/types";
import { KafkaAdmin } from "../load/kafka/admin";
import { Meter } from "../measure/meter";
import { childrenCpuSeconds, cpuSeconds, MEGABYTE, residentMb } from "../measure/process-usage";
import { measureLoad, profiled, timed } from "../measure/runs";
import { javaSource, startJava } from "../peers/jvm";
import { installKafka } from "../peers/kafka";
import type { Durability } from "../peers/types";
import { fill, MEDIUM, onBoth, temporaryTopic, topicLoad } from "./shared";

const VALUE_BYTES = 100;
const RECORDS_PER_RUN_SECOND = 600_000;
const STEADY_STATE = /steady state records sent, ([\d.]+) records\/sec.* (\d+) ms 50th.* (\d+) ms 99th/;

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
    const classPath = await installKafka();
    const [brokerCpuBefore, toolCpuBefore] = [cpuSeconds(server.pid), childrenCpuSeconds()];
    const tool = startJava(scope, classPath, [
      ...["-Duser.language=en", "org.apache.kafka.tools.ProducerPerformance", "--throughput", "-1"],
      ...["--bootstrap-server", `${LOOPBACK}:${server.port}`, "--topic", topic.name],
      ...["--record-size", `${VALUE_BYTES}`, "--num-records", `${records}`],
      ...["--warmup-records", `${warmUpRecords}`],
    ]);
    const { durationMs } = await profiled(context, server, () => timed(() => tool.finished));
    const [, rate, p50Ms, p99Ms] = STEADY_STATE.exec(tool.output)?.map(Number) ?? [];
    if (rate === undefined) throw new Error(`The tool printed no summary: ${tool.output}`);
    const brokerCpu = cpuSeconds(server.pid) - brokerCpuBefore;
    const [stored] = await new KafkaAdmin(scope, server.port).endOffsets([topic.name]);
    if (stored !== records) throw new Error(`${stored} of ${records} records were stored`);
    return {
      messagesPerSecond: rate,
      messagesPerCpuSecond: records / brokerCpu,
      megabytesPerSecond: (rate * VALUE_BYTES) / MEGABYTE,
      p50Ms,
      p99Ms,
      memoryMb: residentMb(server.pid),
      brokerCpuPercent: (100_000 * brokerCpu) / durationMs,
      generatorCpuPercent: (100_000 * (childrenCpuSeconds() - toolCpuBefore)) / durationMs,
    };
  });

const assignedConsumer = onBoth(`assigned consumer ${MEDIUM.name}`, async (server, context) => {
  const { scope, settings } = context;
  const topic = await temporaryTopic(scope, server, "interval");
  await fill(scope, topicLoad(server, topic, MEDIUM), MEDIUM, settings.smoke ? 5e6 : 300e6);
  await flushDisk();
  const args = [javaSource("AssignedConsumer"), `${LOOPBACK}:${server.port}`, topic.name];
  const consumer = startJava(scope, await installKafka(), args);
  const meter = new Meter();
  const timer = setInterval(() => {
    const total = Number(/records (\d+)\n$/.exec(consumer.output.slice(-40))?.[1] ?? meter.messages);
    meter.count(total - meter.messages, MEDIUM.valueBytes);
  }, 10);
  scope.defer(() => clearInterval(timer));
  await scope.until(() => meter.messages > 0);
  // The consumer's own JVM warms up.
  await scope.sleep(settings.seconds * 1000);
  return measureLoad(context, server, meter, consumer.pid);
});

export const javaClients: Scenario = {
  name: "java-clients",
  summary: "Kafka's producer performance tool, and its stock consumer on an assigned partition",
  targets: [],
  cells: [...producerTool("synced"), ...producerTool("interval"), ...assignedConsumer],
};
