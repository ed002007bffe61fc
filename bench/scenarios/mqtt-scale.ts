/** What many connections and many subscriptions cost. */
import type { Scenario } from "../harness/types";
import { connectCrowd, devicePath } from "../load/mqtt/traffic";
import { uniqueName } from "../load/payload";
import { residentMb } from "../measure/process-usage";
import { profiled, timed } from "../measure/runs";
import { MQTT_PEER } from "../peers/given";
import { GATEWAY, measureMqtt } from "./mqtt";
import { cellsOf, mqttSubjects, rateTarget, type Workload } from "./subjects";

const CONNECTIONS = 15_000;
const SMOKE_CONNECTIONS = 200;
/** So that what a broker loads for its first client is not charged to the crowd. */
const FIRST_CONNECTIONS = 10;
const SETTLE_MS = 2000;

const idle: Workload = {
  workload: "15,000 idle connections",
  extraTimeMs: 90_000,
  async run(broker, context) {
    const { scope, settings } = context;
    const count = settings.smoke ? SMOKE_CONNECTIONS : CONNECTIONS;
    await connectCrowd(scope, broker, FIRST_CONNECTIONS);
    await scope.sleep(SETTLE_MS);
    const beforeMb = residentMb(broker.pid);
    const crowd = connectCrowd(scope, broker, count);
    const time = await profiled(context, broker, () => timed(() => crowd));
    await scope.sleep(SETTLE_MS);
    const memoryMb = residentMb(broker.pid);
    await Promise.all((await crowd).map((client) => client.ping()));
    return { ...time, memoryMb, kilobytesPerConnection: (1000 * (memoryMb - beforeMb)) / count };
  },
};

export const mqttIdle: Scenario = {
  name: "mqtt-idle",
  summary: "the memory of 15,000 idle MQTT connections",
  targets: [{ workload: /./, anyOf: [{ metric: "kilobytesPerConnection", relation: "<", value: 10 }] }],
  ranking: [{ workload: /./, by: "kilobytesPerConnection" }],
  cells: cellsOf(
    mqttSubjects().filter((subject) => subject !== MQTT_PEER),
    [idle],
  ),
};

const HOLDERS = 1000;
const SMOKE_HOLDERS = 10;
const DEVICES_PER_HOLDER = 100;
/** Below each device, beside the topic that it publishes to. None matches, and a match must pass them all. */
const BRANCHES = [
  "set",
  "get",
  "alarm",
  "config",
  "reading/raw",
  "reading/+",
  "+/set",
  "+/+/get",
  "cmd/#",
  "ota/#",
];

const FEW = "one subscription";
const MILLION = "a million subscriptions";
const root = uniqueName();

const filtersOf = (holder: number): string[] =>
  Array.from({ length: DEVICES_PER_HOLDER }, (_, index) =>
    devicePath(root, 0, holder * DEVICES_PER_HOLDER + index),
  ).flatMap((device) => BRANCHES.map((branch) => `${device}/${branch}`));

const matching: Workload[] = [
  {
    workload: FEW,
    extraTimeMs: 60_000,
    run: (broker, context) => measureMqtt(broker, context, GATEWAY, root),
  },
  {
    workload: MILLION,
    extraTimeMs: 180_000,
    async run(broker, context) {
      const holders = context.settings.smoke ? SMOKE_HOLDERS : HOLDERS;
      const { durationMs } = await timed(() => connectCrowd(context.scope, broker, holders, filtersOf));
      const { note, ...figures } = await measureMqtt(broker, context, GATEWAY, root);
      return { ...figures, note: `subscribing took ${durationMs.toFixed(0)} ms, and ${note}` };
    },
  },
];

export const mqttMatching: Scenario = {
  name: "mqtt-matching",
  summary: "the gateway's load at QoS 0, with and without a million subscriptions",
  targets: [rateTarget(MILLION, 0.5, { workload: FEW })],
  cells: cellsOf(
    mqttSubjects().filter(({ subject }) => subject !== "aedes" && subject !== "rabbitmq"),
    matching,
  ),
};
