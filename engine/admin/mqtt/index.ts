import type { Broker } from "../../types";
import type { Served } from "../gate/types";
import type { MqttFacts } from "./facts";
import { createSummary } from "./figures";
import { createRetainedAdmin } from "./retained";
import { createSessionAdmin } from "./sessions";
import { createTree } from "./tree";
import type { MqttAdmin } from "./types";

export function createMqttAdmin(broker: Broker, mqtt: MqttFacts): Served<MqttAdmin> {
  return {
    ...createSessionAdmin(broker, mqtt),
    ...createRetainedAdmin(mqtt.retained, broker.topics),
    mqttSummary: createSummary(broker, mqtt),
    listMqttTree: createTree(broker, mqtt.retained),
  };
}
