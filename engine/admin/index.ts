import type { Metrics } from "../metrics/metrics";
import type { Broker } from "../types";
import { createAccountsAdmin } from "./accounts";
import { createAmqpAdmin } from "./amqp";
import { createClientAdmin } from "./client-admin";
import { createClusterAdmin } from "./cluster";
import { createConsumerAdmin } from "./consumers";
import { LagSampler } from "./consumers/lag-sampler";
import { PartitionProbes } from "./consumers/partition-probes";
import { createDiskAdmin } from "./disk";
import { SpaceWatch } from "./disk/space";
import { Inventories } from "./gate/inventory";
import { createOwnAccountAdmin } from "./gate/own-account";
import type { Served } from "./gate/types";
import { HealthCheck } from "./health";
import { LagHistories } from "./lag/histories";
import type { LagTools } from "./lag/laggards";
import { createMessageAdmin } from "./messages";
import { createMirrorAdmin } from "./mirror";
import { createMqttAdmin } from "./mqtt";
import { createNodeAdmin, type NodeFacts } from "./node-admin";
import { createSetupAdmin } from "./setup";
import { createTopicAdmin } from "./topic-admin";
import type { Admin } from "./types";

export function createAdmin(broker: Broker, metrics: Metrics, facts: NodeFacts): Served<Admin> {
  const health = new HealthCheck(broker);
  const inventories = new Inventories(broker);
  const cluster = createClusterAdmin(broker, facts.etcd, inventories);
  const lagTools: LagTools = {
    histories: new LagHistories(broker, metrics.shelves.lags),
    probes: new PartitionProbes(broker),
    warningMs: facts.lagWarningMs,
  };
  const groupLags = new LagSampler(facts.groups, broker.topics, lagTools);
  const space = new SpaceWatch(broker, metrics, facts.minFreeDiskBytes);
  const amqp = createAmqpAdmin(broker, facts.amqp, lagTools);
  const accounts = createAccountsAdmin(broker);
  const topics = createTopicAdmin(broker, metrics, health, inventories);
  const { findJob: findReplay, ...messages } = createMessageAdmin({
    broker,
    groups: facts.groups,
    onRead: (topic, engine, count, bytes) => metrics.onDelivered(topic, engine, "http", count, bytes),
  });
  return {
    ...createNodeAdmin(broker, metrics, health, facts, {
      clusterAlerts: cluster.alerts,
      clusterFamilies: cluster.families,
      queues: amqp.survey,
      groupLags,
      space,
      inventories,
    }),
    ...cluster.admin,
    ...amqp.admin,
    getJob: (request, identity, caller) =>
      amqp.findJob(request.id, identity) ??
      accounts.findJob(request.id, identity) ??
      findReplay(request.id, identity) ??
      cluster.admin.getJob(request, identity, caller),
    ...accounts.admin,
    ...createClientAdmin(broker, () => facts.connections()),
    ...createConsumerAdmin(broker, facts.groups, groupLags, lagTools),
    ...createDiskAdmin(broker, metrics, space),
    ...createMirrorAdmin(broker),
    ...createMqttAdmin(broker, facts.mqtt),
    ...createOwnAccountAdmin(broker.access),
    ...topics,
    ...createSetupAdmin(broker, facts.amqp, topics),
    ...messages,
  };
}
