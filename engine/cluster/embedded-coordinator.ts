import { randomBytes } from "node:crypto";
import { BrokerError } from "../common/errors";
import type { Coordinator, NodeRecord } from "./coordinator";
import { FIRST_ID } from "./group-ids";
import { AUTO_REPLICAS, type GroupState, type NodeState, newGroup, type Presence } from "./group-state";

/** The coordinator of a single node, which leads every group and begins a new epoch at each start. */
export class EmbeddedCoordinator implements Coordinator {
  readonly clusterId: string;
  readonly incarnation: number;
  readonly nodes = new Map<number, NodeState>();
  private readonly state: GroupState;
  private nextId: number;
  private presence: Presence;

  /** `record` must be made durable before anything is stamped. No id up to `highestIdSeen` is given again. */
  constructor(
    readonly nodeId: number,
    stored: NodeRecord | undefined,
    highestIdSeen: number,
  ) {
    if (stored && stored.nodeId !== nodeId) {
      throw new BrokerError(
        "CANNOT_START",
        `The data folder belongs to node ${stored.nodeId}, not to node ${nodeId}`,
      );
    }
    if (stored?.membership) {
      throw new BrokerError(
        "CANNOT_START",
        "The data folder belongs to a cluster, and cannot be served without the cluster's etcd",
      );
    }
    this.clusterId = stored?.clusterId ?? randomBytes(16).toString("base64url");
    const incarnation = stored ? stored.epoch + 1 : 0;
    this.incarnation = incarnation;
    this.state = newGroup(
      { id: 0, replicas: [nodeId], wanted: AUTO_REPLICAS, leaderEpoch: incarnation },
      () => incarnation,
    );
    this.nextId = Math.max(stored?.nextId ?? FIRST_ID, highestIdSeen + 1);
    this.presence = {
      incarnation,
      peer: { host: "", port: 0 },
      addresses: {},
      damaged: false,
      stopping: false,
    };
    this.show(this.presence);
  }

  get record(): NodeRecord {
    return { clusterId: this.clusterId, nodeId: this.nodeId, epoch: this.incarnation, nextId: this.nextId };
  }

  stateOf(id: number): GroupState {
    return { ...this.state, id };
  }

  hasGroup(): boolean {
    return false;
  }

  allocateIds(count: number): number {
    this.nextId += count;
    return this.nextId - count;
  }

  async announce(change: Partial<Presence>): Promise<void> {
    this.presence = { ...this.presence, ...change };
    this.show(this.presence);
  }

  async close(): Promise<void> {
    this.show(undefined);
  }

  private show(presence: Presence | undefined): void {
    this.nodes.set(this.nodeId, { id: this.nodeId, status: "active", since: 0, presence });
  }
}
