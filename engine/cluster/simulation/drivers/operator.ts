/** What people ask of a cluster. Each request goes through some node, and is made from what that one sees. */
import { forceElection, isWilling } from "../../elections";
import { CATALOG_GROUP } from "../../group-ids";
import { changeGroup, type GroupState, NO_LEADER, type Nodes } from "../../group-state";
import { stayingCount } from "../../placement";
import { keepsFolder, safeReplicasOf } from "../checks/oracle";
import type { Machine } from "../world/machine";
import type { SimCoordinator } from "../world/sim-coordinator";
import type { World } from "../world/world";

const MAX_NODES = 5;

export class Operator {
  constructor(private readonly world: World) {}

  addNode(): void {
    if (this.world.members.length < MAX_NODES) this.world.addMachine();
  }

  drainOrActivate(): void {
    const { etcd, scheduler } = this.world;
    const node = scheduler.random.pick([...etcd.nodes.values()]);
    if (node.status !== "leaving")
      etcd.writeNode(node.id, { ...node, status: node.status === "active" ? "draining" : "active" });
  }

  activateAll(): void {
    const { etcd } = this.world;
    for (const node of etcd.nodes.values())
      if (node.status === "draining") etcd.writeNode(node.id, { ...node, status: "active" });
  }

  removeNode(minNodes: number): void {
    const { etcd, scheduler } = this.world;
    const node = scheduler.random.pick([...etcd.nodes.values()]);
    if (stayingCount(etcd.nodes) > minNodes) etcd.writeNode(node.id, { ...node, status: "leaving" });
  }

  moveReplicas(): void {
    const { random } = this.world.scheduler;
    this.update((state, nodes) => {
      const willing = [...nodes.values()].filter(isWilling).map(({ id }) => id);
      if (state.id === CATALOG_GROUP || state.target || willing.length < state.replicas.length)
        return undefined;
      const target = state.replicas.flatMap(() => willing.splice(random.below(willing.length), 1));
      return changeGroup(state, { target });
    });
  }

  handOver(): void {
    const { random } = this.world.scheduler;
    this.update((state) => changeGroup(state, { handTo: random.pick(state.replicas) }));
  }

  /** Forces an election wherever no disk with all the data is left. */
  reviveLostGroups(): void {
    const { machines, scheduler } = this.world;
    const coordinator = this.someCoordinator;
    for (const state of coordinator?.groups() ?? []) {
      const isSafe = (node: number): boolean => keepsFolder(machines.get(node) as Machine, state);
      if (!coordinator || state.leader !== NO_LEADER || safeReplicasOf(state).some(isSafe)) continue;
      const node = scheduler.random.pick([...state.replicas, coordinator.nodeId]);
      if (coordinator.nodes.get(node)?.presence)
        write(coordinator, state, forceElection(state, coordinator.nodes, node, scheduler.nowMs));
    }
  }

  private get someCoordinator(): SimCoordinator | undefined {
    const running = this.world.processes.filter(({ actor }) => actor.isRunning);
    return this.world.scheduler.random.pick(running)?.coordinator;
  }

  private update(change: (state: GroupState, nodes: Nodes) => GroupState | undefined): void {
    const coordinator = this.someCoordinator;
    const state = this.world.scheduler.random.pick([...(coordinator?.groups() ?? [])]);
    if (coordinator && state && state.leader !== NO_LEADER)
      write(coordinator, state, change(state, coordinator.nodes));
  }
}

function write(
  coordinator: SimCoordinator,
  { id, version }: GroupState,
  state: GroupState | undefined,
): void {
  if (state) coordinator.writeGroup({ id, version, state }).catch(() => {});
}
