/** A partition's files and indexes, as the engine's thread shows them. Plain data. */
import type { FilePlace } from "../../mirror/types";
import type { EngineName } from "../../storage/types";
import type { Page, PageRequest } from "../types";
import type { MessageView } from "./types";

export interface PartitionRef {
  name: string;
  partition: number;
}

export interface SegmentRef extends PartitionRef {
  segment: string;
}

export interface SegmentView {
  id: string;
  engine: EngineName;
  startOffset: number;
  endOffset: number;
  bytes: number;
  file: string | null;
  place: FilePlace | "memory";
}

export interface IndexEntryView {
  offset: number;
  endOffset: number;
  position: number;
  size: number;
  timestamp: number;
}

export interface BatchView {
  baseOffset: number;
  endOffset: number;
  size: number;
  recordCount: number;
  compression: "none" | "gzip" | "snappy" | "lz4" | "zstd";
  leaderEpoch: number;
  producerId: number;
  producerEpoch: number;
  baseSequence: number;
  /** What became of a transactional batch, or which marker this is. `pending` is not below the last stable offset. */
  transaction: "pending" | "committed" | "aborted" | "commit marker" | "abort marker" | null;
  maxTimestamp: number;
  checksum: number;
  /** The first hundred, with long values cut. */
  messages: MessageView[];
}

/** A hash table over one stretch of a log file. */
export interface KeyIndexSectionView {
  startPosition: number;
  endPosition: number;
  slotCount: number;
  entryCount: number;
}

export interface KeyIndexSlotView {
  section: number;
  slot: number;
  chainLength: number;
  /** The chain's first entries. `offset` is the base offset of a batch. */
  chain: { hash: number; offset: number }[];
}

/** The slots in use. `file` is null where there is no index: in memory, or before it is built. */
export interface KeyIndexView extends Page<KeyIndexSlotView> {
  file: string | null;
  sections: KeyIndexSectionView[];
  unindexedBytes: number;
}

export interface OffsetPageRequest extends PageRequest {
  /** Without a cursor, the list begins with what holds this offset. */
  offset?: number;
}

export interface SegmentAdmin {
  listSegments(request: PartitionRef & OffsetPageRequest): Promise<Page<SegmentView>>;
  listIndexEntries(request: SegmentRef & OffsetPageRequest): Promise<Page<IndexEntryView>>;
  getBatch(request: PartitionRef & { offset: number }): Promise<BatchView>;
  getKeyIndex(request: SegmentRef & PageRequest): Promise<KeyIndexView>;
}
