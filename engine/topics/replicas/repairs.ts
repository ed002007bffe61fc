/** Finds the partitions that lie in damaged files, and has them copied again from their leaders. */
import { hasCode } from "../../common/errors";
import { Pacer } from "../../common/pacer";
import { endOffsetOf } from "../../records/batch-header";
import { kvFileName } from "../../storage/kv/kv-reader";
import { batchesOf } from "../../storage/log-walk";
import type { LocalPartition } from "../local-partition";
import type { PartitionHost } from "../partition-host";
import type { Span } from "../types";
import type { GroupMembers } from "./group-members";

const RETRY_MS = 15_000;

export class Repairs {
  private seen = "";
  private retryAt = 0;
  private underWay = 0;

  constructor(
    private readonly host: PartitionHost,
    private readonly members: GroupMembers,
  ) {}

  /** Runs every second, and costs nothing on a sound node. */
  async run(): Promise<void> {
    const { groups, coordinator, storage } = this.host;
    const { health, now } = storage.context;
    const { damage } = health;
    const seen = JSON.stringify(damage);
    if (damage.length === 0 || this.underWay > 0 || (seen === this.seen && now() < this.retryAt)) return;
    this.seen = seen;
    this.retryAt = now() + RETRY_MS;

    // Lost `kv` frames are listed under file 0.
    const files = new Set([kvFileName(0), ...damage.map(({ file }) => file)]);
    const pacer = new Pacer();
    let found = 0;
    for (const group of [...groups.all()]) {
      for (const partition of [...this.members.of(group.state.id)]) {
        const offset = await firstDamageIn(partition, files);
        if (pacer.due) await pacer.rest();
        if (offset === undefined) continue;
        found++;
        this.underWay++;
        void group.repair(partition, offset).then((repaired) => {
          this.underWay--;
          if (repaired) this.retryAt = 0;
        });
      }
    }
    if (found > 0) return;
    // What is left of the damage belongs to no partition any more.
    await storage.engines.kv.collect(files);
    for (const { file } of damage) if (!file.startsWith("catalog")) health.forget(file);
    await coordinator.announce({ damaged: false });
  }
}

async function firstDamageIn(
  partition: LocalPartition,
  files: ReadonlySet<string>,
): Promise<number | undefined> {
  for (const span of partition.spans) {
    if (span.engine === "memory" || span.startOffset >= span.endOffset) continue;
    let offset = span.startOffset;
    try {
      for (const [from, to] of await stretchesIn(span, files)) {
        offset = from;
        for await (const batch of batchesOf(span.log, from, to)) offset = endOffsetOf(batch);
      }
    } catch (error) {
      if (hasCode(error, "DATA_DAMAGED")) return offset;
      if (!partition.isDeleted) throw error;
    }
  }
  return undefined;
}

async function stretchesIn(
  { log, startOffset }: Span,
  files: ReadonlySet<string>,
): Promise<[number, number][]> {
  const segments = await log.segments(startOffset, Number.POSITIVE_INFINITY);
  return segments
    .filter(({ file = "" }) => files.has(file))
    .map((each) => [each.startOffset, each.endOffset]);
}
