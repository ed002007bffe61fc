/** Work on an internal table's state, asked for on any node. */
import { BrokerError } from "../../common/errors";
import { partitionForKey } from "../../records/partitioner";
import type { InternalTable, TableDefinition } from "../internal-table";
import { asReadFailure, rideOutFailover } from "../routing/failover";
import { LeaderMethod, type Routing } from "../routing/leader-method";
import type { Partition } from "../types";
import type { Shard, ShardState } from "./shard";

const CALL_TIMEOUT_MS = 20_000;

/** Without `patienceMs` it rides out a failover. */
export type ShardCall<Request, Result> = (
  shard: number,
  request: Request,
  patienceMs?: number,
) => Promise<Result>;

export class ShardCalls<State extends ShardState> {
  private isClosed = false;

  constructor(
    private readonly routing: Routing,
    private readonly table: InternalTable<State>,
    private readonly definition: Pick<TableDefinition<State>, "name" | "shardCount">,
  ) {}

  /** Empty until some node has used the table. */
  get shards(): number[] {
    return this.table.shards.map((_shard, index) => index);
  }

  shardOf(key: string): number {
    return partitionForKey(Buffer.from(key), this.definition.shardCount);
  }

  /** A call makes the table if need be. It is repeated when its outcome is unknown, so `handle` must bear that. */
  define<Request, Result>(
    name: string,
    handle: (state: State, request: Request) => Result | Promise<Result>,
  ): ShardCall<Request, Result> {
    const method = new LeaderMethod<Request, Result>(
      this.routing,
      `${this.definition.name}.${name}`,
      CALL_TIMEOUT_MS,
      async ({ index }, request) => {
        const shard = this.table.shards[index] as Shard<State> | undefined;
        if (!shard) throw new BrokerError("NOT_LEADER", "This node is stopping");
        return handle(shard.state ?? (await shard.whenLoaded()), request);
      },
    );
    const attempt = async (shard: number, request: Request): Promise<Result> => {
      if (this.isClosed) throw new BrokerError("SHUTTING_DOWN", "This node is stopping");
      if (this.table.shards.length === 0) await this.table.shardOf("");
      const partition = this.partitionOf(shard);
      try {
        return await method.call(partition, request);
      } catch (error) {
        throw asReadFailure(partition, error);
      }
    };
    return (shard, request, patienceMs = this.routing.cluster.failoverMs) =>
      rideOutFailover(patienceMs, () => attempt(shard, request));
  }

  /** Ends the calls that wait for a leader, and refuses new ones. */
  close(): void {
    this.isClosed = true;
  }

  private partitionOf(shard: number): Partition {
    const { topics } = this.routing;
    const topic = topics.find(this.definition.name, "internal");
    const partition = topic && topics.partition(topic, shard);
    if (!partition) throw new BrokerError("LEADER_NOT_READY", "This node is behind on the catalog");
    return partition;
  }
}
