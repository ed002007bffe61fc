import { randomBytes } from "node:crypto";
import { BrokerError } from "../common/errors";
import type { Coordinator, ReplicaState } from "./coordinator";
import { FIRST_ID } from "./group-ids";

/** What a node keeps on disk about itself. */
export interface NodeRecord {
  readonly clusterId: string;
  readonly nodeId: number;
  readonly epoch: number;
  readonly nextId: number;
}

/** The coordinator of a single node, which leads every group and begins a new epoch at each start. */
export class EmbeddedCoordinator implements Coordinator {
  readonly clusterId: string;
  readonly nodeCount = 1;
  private readonly state: ReplicaState;
  private nextId: number;
  private nextProducerId: number;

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
    this.clusterId = stored?.clusterId ?? randomBytes(16).toString("base64url");
    const leaderEpoch = stored ? stored.epoch + 1 : 0;
    this.state = { leader: nodeId, leaderEpoch, replicas: [nodeId], isr: [nodeId] };
    this.nextId = Math.max(stored?.nextId ?? FIRST_ID, highestIdSeen + 1);
    // Each epoch has its own range, so a producer id costs no write.
    this.nextProducerId = leaderEpoch * 2 ** 32;
  }

  get record(): NodeRecord {
    return {
      clusterId: this.clusterId,
      nodeId: this.nodeId,
      epoch: this.state.leaderEpoch,
      nextId: this.nextId,
    };
  }

  stateOf(): ReplicaState {
    return this.state;
  }

  allocateIds(count: number): number {
    this.nextId += count;
    return this.nextId - count;
  }

  async allocateProducerId(): Promise<number> {
    return this.nextProducerId++;
  }
}
