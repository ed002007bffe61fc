/**
 * The shop's MQTT side: warehouse sensors with a topic each, vans that one topic captures, a van that keeps losing
 * its signal, and subscribers, of which one is offline while its queue fills.
 */
import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../../engine/common/errors";
import type { Logger } from "../../engine/common/logger";
import { MqttClient } from "./mqtt-client";
import { around, FLEET_TOPIC } from "./samples";
import { callApi, type Endpoints } from "./topic-driver";

const TICK_MS = 500;
const RECONNECT_TICKS = 10;
const CYCLE_TICKS = 120;
const DAY_SECONDS = 24 * 60 * 60;
/** So that the offline session's queue stops growing. */
const READING_LIFE_SECONDS = 600;

interface Device {
  readonly clientId: string;
  /** It keeps `online` retained there, and its will is `offline`. */
  readonly statusTopic?: string;
  readonly filters?: Readonly<Record<string, 0 | 1>>;
  /** Of each cycle. */
  readonly offlineTicks?: number;
  report?(client: MqttClient, tick: number): void;
}

function sensorHub(site: string): Device {
  const base = `warehouse/${site}`;
  return {
    clientId: `hub-${site}`,
    statusTopic: `${base}/status`,
    report(client, tick) {
      const aisle = `${base}/aisle-${1 + (tick % 3)}`;
      client.publish({ topic: `${aisle}/temperature`, payload: `${around(17, 1.5)}` });
      client.publish({ topic: `${aisle}/humidity`, payload: `${around(48, 4)}` });
      if (tick % 20 === 1)
        client.publish({
          topic: `${base}/door`,
          payload: tick % 40 === 1 ? "open" : "closed",
          qos: 1,
          retain: true,
        });
    },
  };
}

function van(number: number): Device {
  const clientId = `van-${String(number).padStart(2, "0")}`;
  return {
    clientId,
    statusTopic: `fleet/${clientId}/status`,
    filters: { [`fleet/${clientId}/route`]: 1 },
    offlineTicks: number === 3 ? CYCLE_TICKS / 3 : 0,
    report: (client) =>
      client.publish({
        topic: `fleet/${clientId}/telemetry`,
        payload: JSON.stringify({ speedKmh: around(40, 25), batteryPercent: around(95 - 9 * number, 1) }),
        qos: 1,
        properties: { contentType: "application/json", messageExpiryInterval: READING_LIFE_SECONDS },
      }),
  };
}

const DEVICES: readonly Device[] = [
  ...["north", "south", "harbour"].map(sensorHub),
  ...[1, 2, 3, 4, 5, 6].map(van),
  { clientId: "wallboard", filters: { "warehouse/#": 0, "fleet/+/status": 1 } },
  ...[1, 2].map(
    (number): Device => ({
      clientId: `dispatch-${number}`,
      filters: { "$share/dispatch/fleet/+/telemetry": 1 },
    }),
  ),
  { clientId: "mileage-report", filters: { "fleet/+/telemetry": 1 }, offlineTicks: CYCLE_TICKS },
];

async function connect(
  { clientId, statusTopic, filters }: Device,
  endpoints: Endpoints,
): Promise<MqttClient> {
  const client = new MqttClient(endpoints.mqtt);
  const status =
    statusTopic === undefined ? undefined : ({ topic: statusTopic, qos: 1, retain: true } as const);
  await client.connect({
    clientId,
    clean: false,
    properties: { sessionExpiryInterval: filters ? DAY_SECONDS : 0 },
    will: status && { ...status, payload: Buffer.from("offline") },
  });
  if (filters) await client.subscribe(filters);
  if (status) client.publish({ ...status, payload: "online" });
  return client;
}

async function run(device: Device, endpoints: Endpoints, stopped: AbortSignal): Promise<void> {
  let client = await connect(device, endpoints);
  for (let tick = 1; !stopped.aborted; tick++) {
    if (tick % CYCLE_TICKS >= CYCLE_TICKS - (device.offlineTicks ?? 0)) client.hangUp();
    else if (client.isOpen) device.report?.(client, tick);
    // Users may disconnect it.
    else if (tick % RECONNECT_TICKS === 0) client = await connect(device, endpoints);
    await sleep(TICK_MS);
  }
  client.hangUp();
}

export const createFleetTopic = (endpoints: Endpoints): Promise<unknown> =>
  callApi(endpoints, "POST", "/topics", FLEET_TOPIC);

export async function runDevices(endpoints: Endpoints, logger: Logger, stopped: AbortSignal): Promise<void> {
  const runs = DEVICES.map((device) =>
    run(device, endpoints, stopped).catch((error) =>
      logger.warn({ clientId: device.clientId, reason: messageOf(error) }, "A sample device has stopped"),
    ),
  );
  await Promise.all(runs);
}
