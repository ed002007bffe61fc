import type { ReplicaGroup } from "../../cluster/replica-groups";
import type { Catalog } from "../catalog/catalog";

/** The reserve grows with use, so that a restart skips few offsets of a quiet topic and a busy one seldom waits. */
const MIN_RESERVE = 4_096;
const MAX_RESERVE = 2 ** 26;

interface Ceiling {
  durable: number;
  requested: number;
  reserve: number;
  /** Past this the next reservation is made, ahead of need. */
  renewAt: number;
  saving: Promise<unknown>;
}

/**
 * Keeps `memory` offsets from being used twice. Each replica group has a durable ceiling above all of them,
 * and after a restart its lost spans go on from there. One reservation serves all the group's topics.
 */
export class OffsetCeilings {
  private readonly floors: ReadonlyMap<number, number>;
  private readonly ceilings = new Map<number, Ceiling>();

  constructor(
    private readonly catalog: Catalog,
    /** Logs with a lower id were made before this start. */
    private readonly firstNewId: number,
  ) {
    this.floors = new Map(catalog.state.offsetCeilings);
  }

  isLost(logId: number): boolean {
    return logId < this.firstNewId;
  }

  floorOf(groupId: number, logId: number): number {
    return this.isLost(logId) ? (this.floors.get(groupId) ?? 0) : 0;
  }

  /** Returns what to wait for before offsets up to `endOffset` may be used, if anything. */
  reserve(group: ReplicaGroup, endOffset: number): Promise<unknown> | undefined {
    const ceiling = this.ceilings.get(group.id) ?? this.track(group.id);
    if (endOffset > ceiling.renewAt) {
      const reserve = Math.min(MAX_RESERVE, ceiling.reserve);
      ceiling.reserve = 2 * reserve;
      const requested = Math.max(ceiling.requested, endOffset + reserve);
      ceiling.requested = requested;
      ceiling.renewAt = requested - reserve / 2;
      ceiling.saving = this.catalog.saveOffsetCeiling(group, requested).then(
        () => {
          ceiling.durable = requested;
        },
        // A failed catalog refuses every later append.
        () => {},
      );
    }
    return endOffset > ceiling.durable ? ceiling.saving : undefined;
  }

  forget(groupId: number): void {
    this.ceilings.delete(groupId);
  }

  private track(groupId: number): Ceiling {
    const floor = this.floors.get(groupId) ?? 0;
    const ceiling = {
      durable: floor,
      requested: floor,
      reserve: MIN_RESERVE,
      renewAt: floor,
      saving: Promise.resolve(),
    };
    this.ceilings.set(groupId, ceiling);
    return ceiling;
  }
}
