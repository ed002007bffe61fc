import type { Context, Measurement, Scenario } from "../harness/types";
import { type MqttTraffic, startMqttTraffic } from "../load/mqtt/traffic";
import { timed } from "../measure/runs";
import type { Endpoint } from "../peers/types";
import { cellsOf, measureWarm, mqttSubjects, rateTarget } from "./subjects";

export const PAIRS: MqttTraffic = {
  qos: 0,
  publishers: 4,
  subscribersEach: 1,
  inFlight: 500,
  valueBytes: 100,
};
export const GATEWAY: MqttTraffic = { ...PAIRS, publishers: 1, inFlight: 2000, keys: 100_000 };
const SMOKE_KEYS = 4000;

/** The runs begin once every topic has had a message. */
export async function measureMqtt(
  broker: Endpoint,
  context: Context,
  traffic: MqttTraffic,
  root?: string,
): Promise<Measurement> {
  const { scope, settings } = context;
  const keys = Math.min(traffic.keys ?? 1, settings.smoke ? SMOKE_KEYS : Number.POSITIVE_INFINITY);
  const load = await startMqttTraffic(scope, broker, { ...traffic, keys }, root);
  const { durationMs } = await timed(() => scope.until(() => load.meter.messages >= keys, 10));
  const figures = await measureWarm(context, broker, load);
  return keys === 1 ? figures : { ...figures, note: `the first pass took ${durationMs.toFixed(0)} ms` };
}

type Row = readonly [workload: string, timesMosquitto: number, traffic: MqttTraffic];

const againstMosquitto = (name: string, summary: string, rows: readonly Row[]): Scenario => ({
  name,
  summary,
  targets: rows.map(([workload, times]) => rateTarget(workload, times, { subject: "mosquitto" })),
  ranking: [{ workload: /^QoS 1/, diskCopies: 1, lessDurable: ["mosquitto", "aedes", "rabbitmq"] }],
  cells: cellsOf(
    mqttSubjects(),
    rows.map(([workload, , traffic]) => ({
      workload,
      extraTimeMs: 60_000,
      isLockstep: traffic.inFlight === 1,
      run: (broker, context) => measureMqtt(broker, context, traffic),
    })),
  ),
});

export const mqtt = againstMosquitto(
  "mqtt",
  "MQTT pairs and fan-out, against Mosquitto, Aedes and RabbitMQ",
  [
    ["QoS 0, 4 pairs", 20, PAIRS],
    ["QoS 0, 1 to 50", 20, { ...PAIRS, publishers: 1, subscribersEach: 50 }],
    ["QoS 1, 4 pairs", 12, { ...PAIRS, qos: 1 }],
    ["QoS 1, 200 pairs, 1 in flight", 0.6, { ...PAIRS, qos: 1, publishers: 200, inFlight: 1 }],
  ],
);

export const mqttGateway = againstMosquitto(
  "mqtt-gateway",
  "one publisher over 100,000 topics, to a wildcard",
  [
    ["QoS 0, 100,000 topics", 3, GATEWAY],
    ["QoS 1, 100,000 topics", 2, { ...GATEWAY, qos: 1 }],
  ],
);
