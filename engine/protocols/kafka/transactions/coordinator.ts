import type { Logger } from "../../../common/logger";
import { Repeater } from "../../../common/repeater";
import { InternalTable } from "../../../topics/internal-table";
import type { Broker } from "../../../types";
import type { GroupCoordinator } from "../groups/coordinator";
import { Confirmations } from "./confirmations";
import { GroupMarkers } from "./group-markers";
import { MarkerSender } from "./markers";
import { SHARD_COUNT, TransactionShard } from "./transaction-shard";

/** Part of the stored format. */
const TABLE = { name: "transactions", shardCount: SHARD_COUNT } as const;
const TICK_MS = 500;
const EXPIRY_PAUSE_MS = 10 * 60 * 1000;

/** This node's share of the transactional ids: those whose shard it leads. */
export class TransactionCoordinator {
  readonly table: InternalTable<TransactionShard>;
  readonly confirmations: Confirmations;
  readonly groupMarkers: GroupMarkers;
  private readonly repeaters: Repeater[];

  constructor(broker: Broker, groups: GroupCoordinator, logger: Logger) {
    this.groupMarkers = new GroupMarkers(broker, groups);
    const markers = new MarkerSender(broker, this.groupMarkers, logger);
    this.table = new InternalTable(broker, logger, {
      ...TABLE,
      restore: (entries, writer) =>
        new TransactionShard(writer, (ending, signal) => markers.deliver(ending, signal)).restore(entries),
    });
    this.confirmations = new Confirmations(broker, this.table);
    this.repeaters = [
      new Repeater({ name: "transaction timeouts", pauseMs: TICK_MS, logger, job: () => this.tick() }),
      new Repeater({
        name: "transactional id expiry",
        pauseMs: EXPIRY_PAUSE_MS,
        logger,
        job: () => this.expire(Date.now()),
      }),
    ];
  }

  async expire(now: number): Promise<void> {
    for (const shard of this.table.states()) await shard.expire(now);
  }

  async close(): Promise<void> {
    await Promise.all([this.table.close(), ...this.repeaters.map((repeater) => repeater.stop())]);
  }

  private async tick(): Promise<void> {
    for (const shard of this.table.states()) await shard.tick();
  }
}
