/** The node's state as Prometheus metrics. */
import { performance } from "node:perf_hooks";
import { counter, type Family, gauge } from "../metrics/prometheus";
import type { Broker, StorageStatus } from "../types";
import { troubledGroupsOf } from "./group-health";
import type { EngineName, Overview, TopicHealth } from "./types";

function gaugeByEngine(name: string, help: string, values: Record<EngineName, number>): Family {
  const samples = Object.entries(values).map(([engine, value]) => ({ labels: { engine }, value }));
  return gauge(name, help, samples);
}

/** All are 0 on a single node, which stores no groups. */
export function groupFamilies({ cluster, nodeId }: Broker): Family[] {
  const troubles = [...troubledGroupsOf(cluster).values()];
  const countOf = (health: TopicHealth): number => troubles.filter((each) => each === health).length;
  const led = [...cluster.groups()].filter(({ leader }) => leader === nodeId);
  return [
    gauge("offline_groups", "The cluster's replica groups that have no live leader", countOf("offline")),
    gauge(
      "under_replicated_groups",
      "The cluster's replica groups that have a leader, and a replica out of sync",
      countOf("under-replicated"),
    ),
    gauge("led_groups", "Replica groups that this node leads", led.length),
  ];
}

export function nodeFamilies(overview: Overview, status: StorageStatus): Family[] {
  const { user, system } = process.cpuUsage();
  const labels = { version: overview.version, node_id: String(overview.nodeId) };
  return [
    gauge("info", "The node's version and id", [{ labels, value: 1 }]),
    gaugeByEngine("topics", "Topics, by the engine that takes their writes", overview.topicsByEngine),
    gaugeByEngine("storage_bytes", "Space taken on disk, or in memory", overview.usedBytes),
    gauge("partitions", "Partitions", overview.partitions),
    gauge("connections", "Open connections of Kafka, MQTT and AMQP clients", overview.connections),
    gauge("memory_budget_bytes", "What memory topics may hold", overview.memoryBudgetBytes),
    gauge("disk_free_bytes", "Free space on the data folder's disk", overview.diskFreeBytes),
    gauge("disk_size_bytes", "Size of the data folder's disk", overview.diskTotalBytes),
    gauge("disk_full", "1 while writes are refused for lack of space", Number(status.diskFull)),
    gauge(
      "damaged_files",
      "Files with bytes that fail their checksum",
      new Set(status.damage.map(({ file }) => file)).size,
    ),
    gauge("failed_logs", "Logs that a failed write or sync has stopped", status.failures.length),
    counter(
      "engine_busy_seconds_total",
      "Time that the engine's thread was not idle",
      performance.eventLoopUtilization().active / 1000,
    ),
    counter("cpu_seconds_total", "User and system CPU time", (user + system) / 1e6, "process_"),
    gauge("resident_memory_bytes", "Resident memory", process.memoryUsage.rss(), "process_"),
    gauge("start_time_seconds", "When the node started", overview.startedAt / 1000, "process_"),
  ];
}
