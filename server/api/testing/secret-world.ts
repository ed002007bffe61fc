/** Two nodes with one of everything under names that start with `open`, and again under `secret`. */
import { connectAsync } from "mqtt";
import { onTestFinished, vi } from "vitest";
import { RESOURCES } from "../../../engine/access/types";
import { adminOf, callOf } from "../../../engine/admin/testing/admins";
import { silentLogger } from "../../../engine/common/logger";
import { Metrics } from "../../../engine/metrics/metrics";
import { GroupCoordinator } from "../../../engine/protocols/kafka/groups/coordinator";
import { startMqttListener } from "../../../engine/protocols/mqtt/listener";
import { openTestCluster } from "../../../engine/testing/cluster";

const ALL = ["read", "write", "manage"];

export const USERS = [
  { name: "root", role: "admin", pattern: "*", actions: ALL, password: "the password" },
  ...["client", "viewer", "operator"].map((role) => ({ name: role, role, pattern: "*", actions: ALL })),
  { name: "denied", role: "operator", pattern: "*", actions: ALL, denied: "secret*" },
  ...[
    [],
    ["read"],
    ["write"],
    ["manage"],
    ["read", "write"],
    ["read", "manage"],
    ["write", "manage"],
    ALL,
  ].map((actions) => ({ name: `may-${actions.join("-")}`, role: "operator", pattern: "open*", actions })),
];

async function serve(broker, metrics) {
  const mqtt = await startMqttListener({
    broker,
    host: "127.0.0.1",
    port: 0,
    logger: silentLogger,
    traffic: metrics,
  });
  onTestFinished(() => mqtt.close());
  const addresses = { kafka: "k:1", mqtt: "m:2", amqp: "a:3", http: "h:4" };
  const groups = new GroupCoordinator(broker, silentLogger);
  const admin = adminOf(broker, metrics, {
    mqtt,
    groups,
    addresses,
    connections: () => [...mqtt.sockets.connections],
  });
  return { broker, metrics, mqtt, groups, admin, call: callOf(admin) };
}

async function fill(nodes, start) {
  const { admin, broker, mqtt } = nodes[1];
  const [name, vhost] = [`${start}-topic`, "/"];
  await admin.createTopic({ name, replicas: 1, partitions: 2, storage: "segment" });
  await admin.createTopic({ name: `${start}-capture`, partitions: 2, mqttFilters: [`${start}/vans/#`] });
  await admin.publish({ name, partition: 0, messages: [1, 2].map(() => ({ value: `${start} payload` })) });

  await admin.createVhost({ name: `${start}-host`, defaultQueueType: "classic" });
  const kept = { durable: true, autoDelete: false, arguments: {} };
  await admin.createQueue({ vhost, name: `${start}-queue`, ...kept });
  await admin.createQueue({ vhost, name: `${start}-other`, ...kept });
  await admin.createQueue({ vhost: `${start}-host`, name: `${start}-inner`, ...kept });
  await admin.createExchange({ vhost, name: `${start}-exchange`, type: "fanout", internal: false, ...kept });
  const binding = { vhost, destinationType: "queue", routingKey: "", arguments: {} };
  for (const source of new Set(["open-exchange", `${start}-exchange`]))
    await admin.createBinding({ ...binding, source, destination: `${start}-queue` });

  const device = await connectAsync(`mqtt://127.0.0.1:${mqtt.port}`, {
    clientId: `${start}-device`,
    reconnectPeriod: 0,
  });
  onTestFinished(() => void device.end(true));
  for (const rest of ["kept", "vans/1"])
    await device.publishAsync(`${start}/${rest}`, `${start} payload`, { qos: 1, retain: true });

  await nodes[0].groups.table.shardOf(`${start}-group`);
  for (const id of new Set(["open-group", `${start}-group`])) {
    const offset = { offset: 0, leaderEpoch: -1, metadata: "", committedAt: Date.now(), expiresAt: 0 };
    const commit = (group) => group.offsets.set(broker.topics.find(name).id, 0, offset);
    await vi.waitFor(() => Promise.any(nodes.map(({ groups }) => groups.run(id, commit))), 30_000);
  }
}

/** An offline session that is owed messages of the open topic, and so is named among its holders. */
async function holdOpenTopic({ mqtt, admin }) {
  // Nobody checks this name, so it must not make the session that user's.
  const username = `may-${ALL.join("-")}`;
  const options = { clientId: "secret-sleeper", username, clean: false, reconnectPeriod: 0 };
  const sleeper = await connectAsync(`mqtt://127.0.0.1:${mqtt.port}`, options);
  await sleeper.subscribeAsync(["open-topic", "secret/#"], { qos: 1 });
  await sleeper.endAsync();
  await admin.publish({ name: "open-topic", partition: 0, messages: [{ value: "owed" }] });
}

export async function openSecretWorld() {
  const metrics = new Map([1, 2].map((nodeId) => [nodeId, new Metrics(0)]));
  const cluster = await openTestCluster({ size: 2, broker: (nodeId) => ({ traffic: metrics.get(nodeId) }) });
  const nodes = await Promise.all(cluster.brokers.map((broker) => serve(broker, metrics.get(broker.nodeId))));
  // So that the devices stay.
  for (const { broker } of nodes) broker.access.options = { anonymous: ["mqtt"], exposed: [] };
  for (const start of ["open", "secret"]) await fill(nodes, start);
  await holdOpenTopic(nodes[1]);
  for (const each of metrics.values()) each.closeSecond(1);

  const { editor } = nodes[0].broker.access;
  await editor.putUsers(USERS.map(({ name, role, password }) => ({ name, role, password })));
  await editor.addRules(
    USERS.filter(({ actions }) => actions.length > 0).flatMap(({ name: user, pattern, actions, denied }) =>
      RESOURCES.flatMap((resource) => {
        const rule = { user, resource, actions, vhost: ["topic", "exchange"].includes(resource) ? "*" : "/" };
        return [{ ...rule, pattern }, ...(denied ? [{ ...rule, pattern: denied, effect: "deny" }] : [])];
      }),
    ),
  );
  return nodes;
}
