import { sumOf } from "../../common/lists";
import { recordOf } from "../../metrics/metrics";
import { counter, type Family, gauge } from "../../metrics/prometheus";
import type { Broker } from "../../types";
import { liveNodesOf, NodeMethod } from "../live-nodes";
import type { MqttFacts } from "./facts";
import { connectedCountOf } from "./session-list";
import { MQTT_DROP_REASONS, type MqttAdmin, type MqttDropReason, type MqttSummary } from "./types";

const REASON_LABELS: Readonly<Record<MqttDropReason, string>> = {
  slow: "slow",
  tooLarge: "too_large",
  expired: "expired",
  gone: "gone",
  notStored: "not_stored",
};

/** Of this node's connections and of the shards that it leads, so those of all nodes add up. */
type NodeFigures = Omit<MqttSummary, "subscriptions" | "incomplete"> & { loadedShards: number };

function figuresOf(mqtt: MqttFacts): NodeFigures {
  const [sessions, retained] = [mqtt.sessions.table.states(), mqtt.retained.table.states()];
  const sessionCount = sumOf(sessions, ({ records }) => records.byClient.size);
  return {
    connections: mqtt.connections().length,
    sessions: sessionCount,
    offlineSessions: sessionCount - sumOf(sessions, ({ records }) => connectedCountOf(records)),
    retained: sumOf(retained, ({ messages }) => messages.size),
    retainedBytes: sumOf(retained, ({ sizeBytes }) => sizeBytes),
    dropped: { ...mqtt.drops, expired: mqtt.drops.expired + mqtt.sessions.expiredInQueues },
    loadedShards: sessions.length + retained.length,
  };
}

export function createSummary(broker: Broker, mqtt: MqttFacts): MqttAdmin["mqttSummary"] {
  const figures = new NodeMethod(broker, "mqtt.figures", (_: undefined) => figuresOf(mqtt));
  return async () => {
    const nodes = [...(await figures.askAll(undefined)).values()];
    const sum = (field: Exclude<keyof NodeFigures, "dropped">): number => sumOf(nodes, (node) => node[field]);
    const shardCount = mqtt.sessions.table.shards.length + mqtt.retained.table.shards.length;
    return {
      ...recordOf(["connections", "sessions", "offlineSessions", "retained", "retainedBytes"] as const, sum),
      subscriptions: mqtt.subscriptions.count,
      dropped: recordOf(MQTT_DROP_REASONS, (reason) => sumOf(nodes, ({ dropped }) => dropped[reason])),
      incomplete: nodes.length < liveNodesOf(broker).length || sum("loadedShards") < shardCount,
    };
  };
}

export function mqttFamilies(mqtt: MqttFacts): Family[] {
  const { connections, sessions, offlineSessions, retained, retainedBytes, dropped } = figuresOf(mqtt);
  return [
    gauge("mqtt_connections", "Open MQTT connections", connections),
    gauge("mqtt_sessions", "MQTT sessions that this node coordinates", [
      { labels: { state: "connected" }, value: sessions - offlineSessions },
      { labels: { state: "offline" }, value: offlineSessions },
    ]),
    gauge("mqtt_subscriptions", "The cluster's MQTT subscriptions", mqtt.subscriptions.count),
    gauge("mqtt_retained_messages", "Retained messages in the shards that this node leads", retained),
    gauge("mqtt_retained_bytes", "Their stored size", retainedBytes),
    counter(
      "mqtt_dropped_total",
      "MQTT messages that were not delivered, or at QoS 0 not stored",
      MQTT_DROP_REASONS.map((reason) => ({
        labels: { reason: REASON_LABELS[reason] },
        value: dropped[reason],
      })),
    ),
  ];
}
