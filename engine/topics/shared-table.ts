/** State that every node holds whole. `shared/protocol.ts` says how. */
import { BrokerError, messageOf, shuttingDown } from "../common/errors";
import type { Logger } from "../common/logger";
import { type Change, InternalTable } from "./internal-table";
import { isSilence, rideOutFailover } from "./routing/failover";
import { LeaderMethod } from "./routing/leader-method";
import { Arbiter } from "./shared/arbiter";
import { Copy } from "./shared/copy";
import { Follower } from "./shared/follower";
import {
  LEASE_MS,
  nextSerial,
  PATIENCE_MS,
  type SharedTableHost,
  type Write,
  type WriteAnswer,
  type WriteRequest,
} from "./shared/protocol";
import { Source } from "./shared/source";
import { WriteQueue } from "./shared/write-queue";
import type { SharedEntries, SharedTableDefinition } from "./shared-table-types";
import type { Partition } from "./types";

/** Any key finds the one shard. */
const SHARD = "";

export class SharedTable implements SharedEntries {
  private readonly copy: Copy;
  private readonly source: Source;
  private readonly follower: Follower;
  private readonly table: InternalTable<Arbiter>;
  private readonly decide: LeaderMethod<WriteRequest, WriteAnswer>;
  private readonly writes = new WriteQueue({
    commit: (writes) => this.commit(writes),
    spread: (offset) => this.spread(offset),
  });
  private isClosed = false;

  constructor(
    private readonly host: SharedTableHost,
    logger: Logger,
    definition: SharedTableDefinition,
  ) {
    const { name } = definition;
    this.copy = new Copy(definition, logger);
    this.source = new Source(host, name);
    this.follower = new Follower(host, name, this.copy, this.source, logger);
    this.table = new InternalTable(host, logger, {
      name,
      shardCount: 1,
      isLoadedElsewhere: true,
      restore: (_entries, writer) => new Arbiter(this.partition, writer, this.copy, host.cluster.isClustered),
    });
    this.decide = new LeaderMethod(host, `${name}.write`, PATIENCE_MS, async (_partition, request) =>
      (await this.table.stateOf(SHARD)).decide(request),
    );
  }

  get isCurrent(): boolean {
    return this.follower.isCurrent;
  }

  get size(): number {
    return this.copy.size;
  }

  whenCurrent(): Promise<void> {
    return this.follower.whenCurrent();
  }

  get(key: string): Buffer | undefined {
    return this.copy.get(key);
  }

  write(changes: readonly Change[], expected: readonly Change[] = []): Promise<boolean> {
    return this.writes.add({ changes, expected });
  }

  async close(): Promise<void> {
    this.isClosed = true;
    await this.follower.close();
    this.source.close();
    this.copy.waiters.failAll(shuttingDown());
    await this.table.close();
  }

  private get partition(): Partition {
    return this.follower.partition as Partition;
  }

  private commit(writes: Write[]): Promise<WriteAnswer> {
    const request = { ...nextSerial(this.host.cluster), writes };
    return this.persist(false, async () => {
      await this.table.shardOf(SHARD);
      this.follower.onTopicMade();
      return this.decide.call(this.partition, request);
    });
  }

  private spread(offset: number): Promise<unknown> {
    return this.persist(true, () =>
      Promise.all([this.source.spread.call(this.partition, offset), this.copy.reach(offset)]),
    );
  }

  /** Both steps of a write may be repeated, so they are tried again even after an unknown outcome. */
  private async persist<Result>(isStored: boolean, step: () => Promise<Result>): Promise<Result> {
    let mayBeStored = isStored;
    const attempt = async (): Promise<Result> => {
      if (this.isClosed) throw shuttingDown();
      return step().catch((error) => {
        if (!isSilence(error)) throw error;
        mayBeStored ||= error.code !== "NODE_UNREACHABLE";
        throw new BrokerError("LEADER_NOT_READY", error.message);
      });
    };
    return rideOutFailover(Math.max(PATIENCE_MS, this.host.cluster.failoverMs + 2 * LEASE_MS), attempt).catch(
      (error) => {
        if (!mayBeStored || this.isClosed) throw error;
        throw new BrokerError("OUTCOME_UNKNOWN", `The change may have been made: ${messageOf(error)}`);
      },
    );
  }
}
