/**
 * The devices of a capturing topic have no entry anywhere: they are its records' keys. While someone looks at the
 * tree, a partition's leader keeps those of its newest records, and reads only what has come since the last look.
 */

import { SerialByKey } from "../../common/serial";
import { SortedMap } from "../../common/sorted-map";
import { moveBy } from "../../topics/gaps";
import { termOf } from "../../topics/routing/leader-method";
import type { Partition, Topics } from "../../topics/types";
import type { Sight } from "../gate/sight";
import { type LevelRequest, levelOf } from "./level";
import { treeValueOf, visitNewest } from "./newest-records";
import type { Part } from "./sorted-parts";
import type { TreeValue } from "./types";

const NEWEST_OFFSETS = 10_000;
const MAX_KEYS = 2 * NEWEST_OFFSETS;
const IDLE_MS = 60_000;

interface Seen {
  readonly term: string;
  readonly keys: SortedMap<{ readonly offset: number; readonly value: TreeValue }>;
  /** Every record from `startOffset` up to `endOffset` has been read, so each key's value is its last. */
  startOffset: number;
  endOffset: number;
}

export class RecentKeys {
  private readonly byPartition = new Map<number, { seen: Seen; idle: NodeJS.Timeout }>();
  private readonly looks = new SerialByKey<number>();

  constructor(private readonly topics: Topics) {}

  level(partition: Partition, request: LevelRequest, reader: Sight): Promise<Part<TreeValue | undefined>> {
    return this.looks.run(partition.id, async () => {
      const { keys } = await this.refresh(partition);
      return levelOf(
        (name) => keys.firstFrom(name),
        request,
        reader,
        ({ value }) => value,
      );
    });
  }

  private async refresh(partition: Partition): Promise<Seen> {
    const { id } = partition;
    const view = await partition.stableView();
    const known = this.byPartition.get(id);
    clearTimeout(known?.idle);
    this.byPartition.delete(id);
    const term = `${termOf(partition)} ${partition.topic.settings.mqttFilters.join("\0")}`;
    const floor = moveBy(partition.gaps, view.endOffset, -NEWEST_OFFSETS);
    const read = async (seen: Seen, from: number): Promise<number> => {
      seen.endOffset = view.endOffset;
      return visitNewest(partition, view, from, (record) => {
        const name = record.key()?.toString();
        if (!name || (seen.keys.get(name)?.offset ?? -1) > record.offset) return true;
        if (this.topics.captureOf(name) === partition.topic)
          seen.keys.set(name, { offset: record.offset, value: treeValueOf(record) });
        return true;
      });
    };

    let seen = known?.seen;
    const from = seen?.endOffset ?? -1;
    const isUsable =
      seen?.term === term &&
      from >= floor &&
      seen.startOffset >= partition.startOffset &&
      seen.keys.size < MAX_KEYS;
    if (!seen || !isUsable || (await read(seen, from)) > from) {
      seen = { term, keys: new SortedMap(), startOffset: 0, endOffset: 0 };
      seen.startOffset = await read(seen, floor);
    }
    this.byPartition.set(id, { seen, idle: setTimeout(() => this.byPartition.delete(id), IDLE_MS).unref() });
    return seen;
  }
}
