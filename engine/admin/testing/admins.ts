import { silentLogger } from "../../common/logger";
import { Metrics } from "../../metrics/metrics";
import { modelOn } from "../../protocols/amqp/topology/testing/client";
import { GroupCoordinator } from "../../protocols/kafka/groups/coordinator";
import { noDrops } from "../../protocols/mqtt/publishing/types";
import { TestNode } from "../../protocols/mqtt/sessions/testing/nodes";
import { openTestCluster } from "../../testing/cluster";
import { createAdmin } from "..";
import { remoteAdmin } from "../calls";
import { serveAdmin } from "../gate/serve";

const unconnectedMqtt = (broker) => ({ ...new TestNode(broker), drops: noDrops(), connections: () => [] });

const siblings = new WeakMap();

/** As between threads, so that anything but plain data fails. */
export function adminOf(broker, metrics, facts = {}) {
  const call = serveAdmin(
    createAdmin(broker, metrics, {
      version: "1.2.3",
      addresses: { kafka: "k:1", http: "h:2" },
      anonymousListeners: [],
      minFreeDiskBytes: 0,
      lagWarningMs: 60_000,
      connectionCount: () => 0,
      groups: facts.groups ?? new GroupCoordinator(broker, silentLogger),
      mqtt: facts.mqtt ?? unconnectedMqtt(broker),
      amqp: facts.amqp ?? modelOn(broker),
      ...facts,
    }),
    broker,
    facts.auditor,
  );
  const cloning = async (...parts) => structuredClone(await call(...parts));
  const adminFor = (claim) => remoteAdmin(cloning, { claim, interface: "rest", address: "127.0.0.1" });
  const admin = adminFor({ protocol: "http", user: null });
  siblings.set(admin, {
    call: cloning,
    as: (user, tokenId) => adminFor({ ...broker.access.identityOfUser("http", user).claim, tokenId }),
  });
  return admin;
}

/** The same node's interface, called by a user. */
export const asUser = (admin, user, tokenId = undefined) => siblings.get(admin).as(user, tokenId);

/** What the main thread would reach it by. */
export const callOf = (admin) => siblings.get(admin).call;

/** Three nodes, each with its admin interface and with metrics whose seconds end at `tick`. */
export async function openAdminCluster(etcd, factsOf = (_nodeId) => ({})) {
  const metrics = new Map();
  const admins = new Map();
  let second = 0;
  const cluster = await openTestCluster({
    etcd,
    broker: (nodeId) => ({ traffic: metrics.set(nodeId, new Metrics(second)).get(nodeId) }),
    onStart: (broker) =>
      admins.set(broker.nodeId, adminOf(broker, metrics.get(broker.nodeId), factsOf(broker.nodeId))),
  });
  return {
    cluster,
    on: (nodeId) => admins.get(nodeId),
    onEach: (ask) => Promise.all(cluster.brokers.map(({ nodeId }) => ask(admins.get(nodeId)))),
    tick() {
      second++;
      for (const each of metrics.values()) each.closeSecond(second);
    },
  };
}
