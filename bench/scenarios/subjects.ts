/** The brokers that speak MQTT and AMQP. BraidMQ comes last, after those that it is compared with. */
import { type Cell, type Context, cell, type Fixture, type Measurement, type Target } from "../harness/types";
import type { StoppableLoad } from "../load/senders";
import { type Measured, measureAndStop } from "../measure/runs";
import { startAedes } from "../peers/aedes";
import { startBraidMq } from "../peers/braidmq";
import { AMQP_PEER, MQTT_PEER } from "../peers/given";
import { startMosquitto } from "../peers/mosquitto";
import { startRabbitMq } from "../peers/rabbitmq";
import type { Endpoint } from "../peers/types";

export interface Subject {
  readonly subject: string;
  readonly start: Fixture<Endpoint>;
  /** Where other settings serve it better with one message in flight. */
  readonly startForLockstep?: Fixture<Endpoint>;
}

function braidMq(listener: "mqttPort" | "amqpPort"): Subject {
  return {
    subject: "braidmq",
    async start(context) {
      const node = await startBraidMq(context);
      return { pid: node.pid, port: node[listener], startProfile: node.startProfile.bind(node) };
    },
  };
}

/** Each call gives fixtures of its own, so the brokers start afresh. */
export const mqttSubjects = (): Subject[] => [
  {
    subject: "mosquitto",
    start: (context) => startMosquitto(context),
    startForLockstep: (context) => startMosquitto(context, { noDelay: true }),
  },
  { subject: "aedes", start: (context) => startAedes(context) },
  { subject: "rabbitmq", start: (context) => startRabbitMq(context, "mqtt") },
  MQTT_PEER,
  braidMq("mqttPort"),
];

export const amqpSubjects = (): Subject[] => [
  { subject: "rabbitmq", start: (context) => startRabbitMq(context, "amqp") },
  AMQP_PEER,
  braidMq("amqpPort"),
];

export interface Workload {
  readonly workload: string;
  readonly extraTimeMs?: number;
  readonly isLockstep?: boolean;
  run(broker: Endpoint, context: Context): Promise<Measurement>;
}

const FIRST_WARM_UP_MS = 2000;
const warmed = new WeakSet<Measured>();

/** A broker's first load runs for longer before it is measured, so that the broker's hot code is compiled. */
export async function measureWarm(
  context: Context,
  broker: Measured,
  load: StoppableLoad,
): Promise<Measurement> {
  if (!warmed.has(broker) && !context.settings.smoke) await context.scope.sleep(FIRST_WARM_UP_MS);
  warmed.add(broker);
  return measureAndStop(context, broker, load);
}

/** Subject by subject, so that one broker runs at a time. */
export const cellsOf = (subjects: readonly Subject[], workloads: readonly Workload[]): Cell[] =>
  subjects.flatMap(({ subject, start, startForLockstep = start }) =>
    workloads.map(({ workload, extraTimeMs, isLockstep, run }) =>
      cell({ workload, extraTimeMs, run, subject, fixture: isLockstep ? startForLockstep : start }),
    ),
  );

/** The rate in `workload` must be at least `value` times that of the other cell. */
export const rateTarget = (
  workload: string,
  value: number,
  times: { subject: string } | { workload: string },
): Target => ({
  workload: new RegExp(`^${workload}$`),
  anyOf: [{ metric: "messagesPerSecond", relation: "≥", value, times }],
});
