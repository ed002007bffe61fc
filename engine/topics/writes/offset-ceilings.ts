import type { Leader } from "../../cluster/replication/leader";
import type { Replica } from "../../cluster/replication/store";

/** The reserve grows with use, so that a restart skips few offsets of a quiet topic and a busy one seldom waits. */
const MIN_RESERVE = 4_096;
const MAX_RESERVE = 2 ** 26;

interface Ceiling {
  committed: number;
  requested: number;
  reserve: number;
  /** Past this the next reservation is made, ahead of need. */
  renewAt: number;
  saving: Promise<unknown>;
  /** Ids of empty partitions that every replica in sync has on disk. */
  readonly introduced: Set<number>;
}

/**
 * Keeps `memory` offsets from being used twice. Each replica group has a ceiling above all of them, on the disk
 * of every replica in sync, and lost spans go on from there. One reservation serves all the group's topics.
 */
export class OffsetCeilings {
  private readonly ceilings = new WeakMap<Leader, Ceiling>();

  /** Returns what to wait for before offsets up to `endOffset` may be used, if anything. */
  reserve(leader: Leader, endOffset: number): Promise<unknown> | undefined {
    const ceiling = this.ceilings.get(leader) ?? this.track(leader);
    if (endOffset > ceiling.renewAt) {
      const reserve = Math.min(MAX_RESERVE, ceiling.reserve);
      ceiling.reserve = 2 * reserve;
      const requested = Math.max(ceiling.requested, endOffset + reserve);
      ceiling.requested = requested;
      ceiling.renewAt = requested - reserve / 2;
      ceiling.saving = leader.raiseCeiling(requested).then(() => {
        ceiling.committed = requested;
      });
      ceiling.saving.catch(() => this.ceilings.delete(leader));
    }
    return endOffset > ceiling.committed ? ceiling.saving : undefined;
  }

  /**
   * Returns what to wait for before a partition's first batch in a cluster, if anything. A replica that restarts
   * skips the offsets only of partitions that it finds on its disk, and a `memory` batch waits for no disk.
   */
  introduce(leader: Leader, partition: Replica): Promise<unknown> | undefined {
    const { introduced } = this.ceilings.get(leader) ?? this.track(leader);
    if (introduced.delete(partition.id)) return undefined;
    const change = { type: "advance", offset: partition.endOffset, engine: "memory" } as const;
    return leader.replicateChange(partition, change).then(() => introduced.add(partition.id));
  }

  private track(leader: Leader): Ceiling {
    const ceiling = {
      committed: 0,
      requested: 0,
      reserve: MIN_RESERVE,
      renewAt: 0,
      saving: Promise.resolve(),
      introduced: new Set<number>(),
    };
    this.ceilings.set(leader, ceiling);
    return ceiling;
  }
}
