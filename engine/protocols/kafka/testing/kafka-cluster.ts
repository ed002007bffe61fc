import { onTestFinished, vi } from "vitest";
import { silentLogger } from "../../../common/logger";
import { openTestCluster } from "../../../testing/cluster";
import { startKafkaListener } from "../listener";
import { connectRawClient } from "./raw-client";

const HOST = "127.0.0.1";

/** Brokers on a real etcd, each with a Kafka listener. `furtherOf` gives a node's further ports. */
export async function startKafkaCluster({ furtherOf = () => [], ...options } = {}) {
  const listeners = new Map();
  const cluster = await openTestCluster({
    ...options,
    async onStart(broker) {
      const listener = await startKafkaListener({
        broker,
        host: HOST,
        port: 0,
        advertisedHost: HOST,
        further: furtherOf(broker.nodeId),
        logger: silentLogger,
        onFetched() {},
      });
      onTestFinished(() => listener.close());
      listeners.set(broker.nodeId, listener);
      await broker.cluster.advertise(listener.addresses);
    },
  });
  const knowsAll = ({ cluster: { nodes } }) =>
    [...nodes.values()].every(({ presence }) => presence?.addresses.kafka);
  await vi.waitUntil(() => cluster.brokers.every(knowsAll), { timeout: 30_000 });
  return {
    cluster,
    listeners,
    dial: (nodeId) => connectRawClient(listeners.get(nodeId).port),
    async stop(nodeId) {
      await listeners.get(nodeId).close();
      await cluster.stop(nodeId);
    },
  };
}
