/** What every view and operation of the cluster works with. */

import { type GroupState, minIsrOf, type NodeState, type NodeStatus } from "../../cluster/group-state";
import type { Cluster } from "../../cluster/types";
import { BrokerError } from "../../common/errors";
import { Pacer } from "../../common/pacer";
import type { Broker } from "../../types";
import type { Inventory } from "../gate/inventory";
import type { Sight } from "../gate/sight";
import { requirePartition, requireTopic } from "../messages/require";
import { Contents } from "./contents";
import { Memo } from "./memo";
import { Reports } from "./reports";
import { healthOf, isUnderReplicated } from "./rules";
import type { EtcdFacts, GroupHealth, GroupRef } from "./types";

const WRITES_IN_FLIGHT = 32;

export const refusal = (message: string): BrokerError => new BrokerError("OPERATION_REFUSED", message);

export class Scope {
  readonly cluster: Cluster;
  readonly contents: Contents;
  readonly reports: Reports;
  readonly memo: Memo;

  constructor(
    readonly broker: Broker,
    readonly etcd: EtcdFacts,
    shared?: Pick<Scope, "contents" | "reports" | "memo">,
  ) {
    this.cluster = broker.cluster;
    this.contents = shared?.contents ?? new Contents(broker.topics);
    this.memo = shared?.memo ?? new Memo(broker.cluster);
    this.reports = shared?.reports ?? new Reports(broker, this.contents);
  }

  /** The same, naming only what the caller may see. */
  seenBy(sight: Sight, inventory: Inventory | undefined): Scope {
    const { broker, etcd, contents, reports, memo } = this;
    return new Scope(broker, etcd, { contents: contents.seenBy(sight, inventory), reports, memo });
  }

  /** The groups that `test` accepts, found in slices. */
  async groupsWhere(
    test: (state: GroupState) => boolean,
    groups: Iterable<GroupState> = this.cluster.groups(),
  ): Promise<GroupState[]> {
    const found: GroupState[] = [];
    const pacer = new Pacer();
    for (const state of [...groups]) {
      if (pacer.due) await pacer.rest();
      if (test(state)) found.push(state);
    }
    return found;
  }

  /** Calls `visit` for each group, in slices. Only a group that lacks a replica has its topics looked at. */
  async withHealth(
    groups: readonly GroupState[],
    visit: (state: GroupState, health: GroupHealth) => void,
  ): Promise<void> {
    const { nodes } = this.cluster;
    const pacer = new Pacer();
    for (const state of groups) {
      if (pacer.due) await pacer.rest();
      const minIsr = isUnderReplicated(state, nodes) ? await this.contents.minIsr(state) : minIsrOf(state);
      visit(state, healthOf(state, nodes, minIsr));
    }
  }

  inUse(groups: readonly GroupState[]): GroupState[] {
    return groups.filter(({ id }) => this.contents.inUse(id));
  }

  requireCluster(): void {
    if (!this.cluster.isClustered)
      throw refusal("This is a single node. Start it with --etcd to form a cluster");
  }

  requireNode(id: number): NodeState {
    const node = this.cluster.nodes.get(id);
    if (!node) throw new BrokerError("NODE_NOT_FOUND", `The cluster has no node ${id}`);
    return node;
  }

  requireGroup(ref: GroupRef): GroupState {
    this.requireCluster();
    const { topics } = this.broker;
    const id =
      "id" in ref
        ? ref.id
        : requirePartition(topics, requireTopic(topics, ref.name), ref.partition).replicaState.id;
    const state = this.cluster.stateOf(id);
    if (!state) throw new BrokerError("REPLICA_GROUP_NOT_FOUND", `There is no replica group ${id}`);
    return state;
  }

  async setStatus(nodeId: number, status: NodeStatus): Promise<void> {
    await this.store(() => this.cluster.setNodeStatus(nodeId, status));
    await this.reports.spread({ nodeId, status });
  }

  /** Resolves when every live node shows the changes. What `change` throws leaves its group as it was. */
  async update(
    groupIds: Iterable<number>,
    change: (state: GroupState) => GroupState | undefined,
  ): Promise<void> {
    const queue = [...groupIds];
    let newest = { groupId: 0, version: 0 };
    let failure: unknown;
    const guarded = (state: GroupState): GroupState | undefined => {
      try {
        return change(state);
      } catch (error) {
        failure ??= error;
        return undefined;
      }
    };
    const work = async (): Promise<void> => {
      for (let groupId = queue.pop(); groupId !== undefined && !failure; groupId = queue.pop()) {
        await this.store(() => this.cluster.updateGroup(groupId, guarded)).catch((error: unknown) => {
          failure ??= error;
        });
        const version = this.cluster.stateOf(groupId)?.version ?? 0;
        if (version > newest.version) newest = { groupId, version };
      }
    };
    await Promise.all(Array.from({ length: WRITES_IN_FLIGHT }, work));
    if (failure) throw failure;
    await this.reports.spread(newest);
  }

  /** A write that etcd did not answer can land when etcd is back, so none is sent while it is known to be away. */
  private async store(write: () => Promise<void>): Promise<void> {
    if (!this.cluster.coordinatorReachable)
      throw new BrokerError("COORDINATOR_UNAVAILABLE", "etcd is unreachable. Try again when it is back");
    await write().catch((cause: unknown) => {
      if (!(cause instanceof BrokerError) || cause.code !== "COORDINATOR_UNAVAILABLE") throw cause;
      throw new BrokerError("OUTCOME_UNKNOWN", `The change may still take effect. ${cause.message}`, {
        cause,
      });
    });
  }
}
