/** Publishers with their subscribers, and crowds of clients that only stay connected. */
import { Scope } from "../../harness/scope";
import type { FlowShape } from "../flow";
import { inGroups } from "../in-groups";
import { type Door, startLinks } from "../links";
import { uniqueName } from "../payload";
import type { StoppableLoad } from "../senders";
import type { Address } from "../stream-socket";
import { MqttClient } from "./client";
import { publishPacket, type Qos } from "./packets";

/** It divides the larger rings, so no id is in flight twice where a ring begins again. */
const PACKET_IDS = 25_000;
const CLEANUP_TIMEOUT_MS = 30_000;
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

/** A connection with a clean session ends the persistent one of its name. */
function endSessions(address: Address, clientIds: readonly string[]): Promise<unknown> {
  return new Scope().within(CLEANUP_TIMEOUT_MS, (scope) =>
    inGroups(clientIds.length, (index) => MqttClient.connect(scope, address, clientIds[index] as string)),
  );
}

/** Makes doors to topics. At QoS 1 their subscribers have persistent sessions, which end with the scope. */
export function mqttDoors(
  scope: Scope,
  address: Address,
  qos: Qos,
): (filter: string, topicOf?: (slot: number) => string) => Door {
  const name = uniqueName();
  const sessions: string[] = [];
  let clients = 0;
  scope.defer(() => endSessions(address, sessions));
  return (filter, topicOf = () => filter) => ({
    async openPublisher() {
      const client = await MqttClient.connect(scope, address, `${name}p${clients++}`);
      return {
        encode: (value, slot) => publishPacket(topicOf(slot), qos, 1 + (slot % PACKET_IDS), value),
        isUnconfirmed: qos === 0,
        start: (flow) => client.publish(flow),
      };
    },
    async receive(receipt) {
      const clientId = `${name}s${clients++}`;
      if (qos === 1) sessions.push(clientId);
      const client = await MqttClient.connect(scope, address, clientId, { isPersistent: qos === 1 });
      await client.subscribe([filter], qos, receipt);
    },
  });
}

export function startMqttTraffic(
  scope: Scope,
  address: Address,
  traffic: MqttTraffic,
  root = uniqueName(),
): Promise<StoppableLoad> {
  const { qos, keys = 1 } = traffic;
  const doorTo = mqttDoors(scope, address, qos);
  const links = Array.from({ length: traffic.publishers }, (_, publisher) => {
    const topicOf = (slot: number): string => `${devicePath(root, publisher, slot % keys)}/reading`;
    const door = doorTo(keys === 1 ? topicOf(0) : `${root}/${publisher}/#`, topicOf);
    return { from: door, to: Array<Door>(traffic.subscribersEach).fill(door) };
  });
  return startLinks(scope, links, traffic);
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
