/** Where one message lies, and who has passed it. Plain data. */
import type { Standing } from "../../queues/types";
import type { IndexEntryView, PartitionRef, SegmentView } from "./segment-types";

export interface MessageRef extends PartitionRef {
  offset: number;
}

export interface GroupPosition {
  id: string;
  /** What it has committed in the message's partition, if anything. */
  offset: number | null;
  passed: boolean;
  /** The offsets that it has to read before this one. Null where `offset` is. */
  toGo: number | null;
}

export interface MessageTrace {
  segment: SegmentView;
  indexEntry: IndexEntryView;
  groups: {
    /** At most a hundred, those that have not passed it first. */
    items: GroupPosition[];
    total: number;
    passed: number;
    /** Some may be missing, since their coordinator is loading or did not answer. */
    incomplete: boolean;
  };
  /** `state` is null if the queue's home did not answer. */
  queues: { id: string; name: string; vhost: string; state: Standing | null }[];
}

export interface TraceAdmin {
  traceMessage(request: MessageRef): Promise<MessageTrace>;
}
