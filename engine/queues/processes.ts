import type { Coordinator } from "../cluster/coordinator";
import type { ClusterRun } from "./cluster-run";
import type { Process } from "./types";

/** Which runs of which nodes have ended. */
export class Processes {
  private highestSeen = 0;

  constructor(
    private readonly coordinator: Pick<Coordinator, "nodeId" | "incarnation" | "nodes">,
    readonly run: ClusterRun,
  ) {}

  get own(): Process {
    const { nodeId, incarnation } = this.coordinator;
    return { nodeId, incarnation };
  }

  /** Incarnations rise across all nodes, so one above all that were seen has begun, and the news is on its way. */
  isAlive({ nodeId, incarnation, isWholeRun }: Process): boolean {
    const { coordinator } = this;
    if (isWholeRun) return this.run.includes(incarnation);
    if (nodeId === coordinator.nodeId) return incarnation === coordinator.incarnation;
    if (coordinator.nodes.get(nodeId)?.presence?.incarnation === incarnation) return true;
    this.observe();
    return incarnation > this.highestSeen;
  }

  /** Call it now and then, since a node that leaves the cluster takes its record along. */
  observe(): void {
    for (const { lastIncarnation = 0 } of this.coordinator.nodes.values())
      this.highestSeen = Math.max(this.highestSeen, lastIncarnation);
  }
}
