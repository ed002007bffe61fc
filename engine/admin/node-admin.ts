import type { Metrics } from "../metrics/metrics";
import { formatFamily, trafficFamilies } from "../metrics/prometheus";
import type { Protocol } from "../topics/types";
import type { Broker, StorageStatus } from "../types";
import { alertsFor } from "./alerts";
import type { HealthCheck } from "./health";
import { requireTopic } from "./messages/require";
import { nodeFamilies } from "./node-families";
import type { NodeAdmin, Overview } from "./types";

/** What the process knows of the node, and the broker does not. */
export interface NodeFacts {
  readonly version: string;
  readonly addresses: Overview["addresses"];
  readonly anonymousListeners: readonly Protocol[];
  readonly minFreeDiskBytes: number;
  connectionCount(): number;
}

export function createNodeAdmin(
  broker: Broker,
  metrics: Metrics,
  health: HealthCheck,
  facts: NodeFacts,
): NodeAdmin {
  const { topics, nodeId, clusterId } = broker;
  const startedAt = Date.now();

  const overviewOf = (status: StorageStatus): Overview => ({
    time: Date.now(),
    version: facts.version,
    nodeId,
    startedAt,
    addresses: facts.addresses,
    topics: topics.count,
    topicsByEngine: { ...topics.countByEngine },
    partitions: topics.partitionCount,
    connections: facts.connectionCount(),
    usedBytes: { ...status.usedBytes },
    memoryBudgetBytes: status.memoryBudgetBytes,
    diskFreeBytes: status.diskFreeBytes,
    diskTotalBytes: status.diskTotalBytes,
    traffic: metrics.latest(),
    alerts: alertsFor({ ...facts, status, topicOfFile: (file) => health.topicOfFile(file, status) }),
  });

  return {
    overview: async () => overviewOf(broker.storageStatus()),
    cluster: async () => ({ clusterId, nodes: [{ id: nodeId, alive: true }] }),
    nodeHistory: async ({ range }) => metrics.nodePoints(range),
    topicTraffic: async ({ name }) => metrics.latestOf(requireTopic(topics, name)),
    topicHistory: async ({ name, range }) =>
      metrics.histories.watch(requireTopic(topics, name))?.series.points(range) ?? [],

    async prometheusText() {
      const status = broker.storageStatus();
      return [...nodeFamilies(overviewOf(status), status), ...trafficFamilies(metrics)]
        .map(formatFamily)
        .join("");
    },
  };
}
