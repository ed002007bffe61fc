import type { Metrics } from "../metrics/metrics";
import type { Broker } from "../types";
import { createAmqpAdmin } from "./amqp";
import { createClientAdmin } from "./client-admin";
import { createClusterAdmin } from "./cluster";
import { createConsumerAdmin } from "./consumers";
import { createOwnAccountAdmin } from "./gate/own-account";
import type { Served } from "./gate/types";
import { HealthCheck } from "./health";
import { createMessageAdmin } from "./messages";
import { createMqttAdmin } from "./mqtt";
import { createNodeAdmin, type NodeFacts } from "./node-admin";
import { createTopicAdmin } from "./topic-admin";
import type { Admin } from "./types";

export function createAdmin(broker: Broker, metrics: Metrics, facts: NodeFacts): Served<Admin> {
  const health = new HealthCheck(broker);
  const cluster = createClusterAdmin(broker, facts.etcd);
  const amqp = createAmqpAdmin(broker, facts.amqp);
  return {
    ...createNodeAdmin(broker, metrics, health, facts, cluster.alerts, amqp.survey),
    ...cluster.admin,
    ...amqp.admin,
    getJob: (request) => amqp.findJob(request.id) ?? cluster.admin.getJob(request),
    ...createClientAdmin(broker, () => facts.connections()),
    ...createConsumerAdmin(broker, facts.groups),
    ...createMqttAdmin(broker, facts.mqtt),
    ...createOwnAccountAdmin(broker.access),
    ...createTopicAdmin(broker, metrics, health),
    ...createMessageAdmin({
      broker,
      onRead: (topic, engine, messages, bytes) => metrics.onDelivered(topic, engine, "http", messages, bytes),
    }),
  };
}
