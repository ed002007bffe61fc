import type { MqttListener } from "../../protocols/mqtt/listener";

export type MqttFacts = Pick<
  MqttListener,
  "sessions" | "subscriptions" | "retained" | "drops" | "connections"
>;
