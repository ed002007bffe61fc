/** Publishers with their subscribers, and crowds of clients that only stay connected. */
import { Scope } from "../../harness/scope";
import { Meter } from "../../measure/meter";
import { Flow, type FlowShape, stoppable } from "../flow";
import { uniqueName } from "../payload";
import type { StoppableLoad } from "../senders";
import type { Address } from "../stream-socket";
import { MqttClient } from "./client";
import { publishPacket, type Qos } from "./packets";

/** It divides the larger rings, so no id is in flight twice where a ring begins again. */
const PACKET_IDS = 25_000;
const CLEANUP_TIMEOUT_MS = 30_000;
/** Below the 100 that some brokers give as their listen backlog. */
const CONNECTING_AT_ONCE = 50;
export const IDLE_BUFFER_BYTES = 64;

export interface MqttTraffic extends FlowShape {
  /** At QoS 1 the subscribers have persistent sessions. */
  readonly qos: Qos;
  readonly publishers: number;
  readonly subscribersEach: number;
}

/** The topics of a publisher all begin with this. */
export const devicePath = (root: string, publisher: number, device: number): string =>
  `${root}/${publisher}/${device}`;

async function inGroups<Value>(count: number, work: (index: number) => Promise<Value>): Promise<Value[]> {
  const values: Value[] = [];
  let next = 0;
  const workInTurn = async (): Promise<void> => {
    for (let index = next++; index < count; index = next++) values[index] = await work(index);
  };
  await Promise.all(Array.from({ length: CONNECTING_AT_ONCE }, workInTurn));
  return values;
}

/** A connection with a clean session ends the persistent one of its name. */
function endSessions(address: Address, clientIds: readonly string[]): Promise<unknown> {
  return new Scope().within(CLEANUP_TIMEOUT_MS, (scope) =>
    inGroups(clientIds.length, (index) => MqttClient.connect(scope, address, clientIds[index] as string)),
  );
}

export async function startMqttTraffic(
  scope: Scope,
  address: Address,
  traffic: MqttTraffic,
  root = uniqueName(),
): Promise<StoppableLoad> {
  const { qos, keys = 1 } = traffic;
  const meter = new Meter();
  const name = uniqueName();
  const sessions: string[] = [];
  scope.defer(() => endSessions(address, sessions));

  const preparing = inGroups(traffic.publishers, async (publisher) => {
    const topicOf = (slot: number): string => `${devicePath(root, publisher, slot % keys)}/reading`;
    const flow = new Flow(traffic, meter, (value, slot) =>
      publishPacket(topicOf(slot), qos, 1 + (slot % PACKET_IDS), value),
    );
    if (qos === 0) flow.confirmed = Number.POSITIVE_INFINITY;
    const filter = keys === 1 ? topicOf(0) : `${root}/${publisher}/#`;
    for (let index = 0; index < traffic.subscribersEach; index++) {
      const clientId = `${name}p${publisher}s${index}`;
      if (qos === 1) sessions.push(clientId);
      const subscriber = await MqttClient.connect(scope, address, clientId, { isPersistent: qos === 1 });
      await subscriber.subscribe([filter], qos, flow.addReceiver());
    }
    return { flow, client: await MqttClient.connect(scope, address, `${name}p${publisher}`) };
  });
  const publishers = await scope.race(preparing);
  for (const { flow, client } of publishers) client.publish(flow);
  return stoppable(
    scope,
    publishers.map(({ flow }) => flow),
    meter,
  );
}

/** Clients with clean sessions, which must get nothing through their QoS 0 `filtersOf`. */
export function connectCrowd(
  scope: Scope,
  address: Address,
  count: number,
  filtersOf?: (client: number) => string[],
): Promise<MqttClient[]> {
  const name = uniqueName();
  return scope.race(
    inGroups(count, async (index) => {
      const client = await MqttClient.connect(scope, address, `${name}c${index}`, {
        bufferBytes: IDLE_BUFFER_BYTES,
      });
      if (filtersOf) await client.subscribe(filtersOf(index), 0);
      return client;
    }),
  );
}
