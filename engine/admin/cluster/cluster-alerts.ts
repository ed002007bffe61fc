/** What needs attention in the cluster. Every id starts with `cluster:`. */
import type { GroupState } from "../../cluster/group-state";
import type { Alert } from "../types";
import { counted } from "../words";
import { takeCensus } from "./census";
import type { Scope } from "./scope";

export async function clusterAlerts(scope: Scope): Promise<Alert[]> {
  if (!scope.cluster.isClustered) return [];
  const { view, unhealthy } = await takeCensus(scope);
  const alerts: Alert[] = [];
  const add = (id: string, severity: Alert["severity"], message: string): void => {
    alerts.push({ id: `cluster:${id}`, severity, message, topic: null });
  };
  const addGroups = (health: keyof typeof unhealthy, severity: Alert["severity"], rest: string): void => {
    const groups: GroupState[] = unhealthy[health].filter(({ id }) => scope.contents.shows(id));
    if (groups.length === 0) return;
    const subject = `${counted(groups.length, "replica group")} ${groups.length === 1 ? "has" : "have"}`;
    add(health, severity, `${subject} ${rest} This affects ${scope.contents.named(groups)}.`);
  };

  if (!view.etcd?.reachable) {
    add(
      "etcd",
      "critical",
      `Node ${view.nodeId} cannot reach etcd, so what it shows of the cluster may be old. Leaders whose ` +
        "in-sync replicas all answer keep serving, but no leader is elected until etcd is back.",
    );
  }
  addGroups(
    "offline",
    "critical",
    "no leader, so reads and writes fail until a replica that was in sync is back.",
  );
  addGroups(
    "under-min-isr",
    "critical",
    "too few replicas in sync, so writes are refused until more catch up.",
  );
  for (const { id, alive, status, replicas } of view.nodes) {
    if (alive && status === "draining") {
      add(
        `node-drained:${id}`,
        "info",
        `Node ${id} is drained, and reports itself not ready until that is undone.`,
      );
    }
    if (alive || status === "leaving") continue;
    const holds = `It holds ${counted(replicas, "replica")}.`;
    add(
      `node-down:${id}`,
      "warning",
      `Node ${id} is down. ${holds} Start it again, or remove it from the cluster.`,
    );
  }
  addGroups(
    "under-replicated",
    "warning",
    "a replica out of sync. Reads and writes work, with fewer copies.",
  );
  return alerts;
}
