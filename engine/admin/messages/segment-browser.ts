import { BrokerError } from "../../common/errors";
import type { Mirror } from "../../mirror/types";
import {
  BATCH,
  baseOffsetOf,
  baseSequenceOf,
  endOffsetOf,
  isMarker,
  isTransactional,
  maxTimestampOf,
  producerEpochOf,
  producerIdOf,
  recordCountOf,
} from "../../records/batch-header";
import { compressionOf } from "../../records/compression";
import { readMarker } from "../../records/marker";
import { cursorOver, recordAt } from "../../records/read-records";
import type { KeyIndex } from "../../storage/key-index/types";
import type { SegmentInfo } from "../../storage/types";
import type { StableView } from "../../topics/transactions/stable-view";
import type { Partition, Span } from "../../topics/types";
import type {
  BatchView,
  IndexEntryView,
  KeyIndexView,
  MessageRef,
  MessageTrace,
  MessageView,
  OffsetPageRequest,
  Page,
  PageRequest,
  PartitionRef,
  SegmentRef,
  SegmentView,
} from "../types";
import { decodeNumberCursor } from "./cursor";
import { viewOf } from "./message-view";
import { noSuchMessage } from "./require";

const BATCH_PREVIEW_MESSAGES = 100;
const BATCH_PREVIEW_VALUE_BYTES = 1024;
/** The span's log, the file or chunk, and an offset: one shared file can hold several stretches of a log. */
const SEGMENT_ID = /^(\d{1,16})-(\d{1,16})-(\d{1,16})$/;

const startOf = ({ cursor, offset = 0 }: OffsetPageRequest): number =>
  cursor === undefined ? offset : decodeNumberCursor(cursor);

/** Shows how this node stores a partition: its segments, their index entries, and the batches those point at. */
export class SegmentBrowser {
  constructor(
    private readonly keyIndex: KeyIndex,
    private readonly mirror: Pick<Mirror, "placeOf">,
  ) {}

  async listSegments(
    partition: Partition,
    request: PartitionRef & OffsetPageRequest,
  ): Promise<Page<SegmentView>> {
    const offset = Math.max(startOf(request), partition.startOffset);
    const views: SegmentView[] = [];
    for (const { engine, log } of partition.spans) {
      if (views.length > request.limit) break;
      for (const segment of await log.segments(offset, request.limit + 1 - views.length)) {
        const { startOffset, endOffset, sizeBytes: bytes, file = null } = segment;
        views.push({
          id: `${log.id}-${segment.id}-${startOffset}`,
          engine,
          startOffset,
          endOffset,
          bytes,
          file,
          place: file === null ? "memory" : this.mirror.placeOf(file),
        });
      }
    }
    return pageOf(views, request.limit);
  }

  async listIndexEntries(
    partition: Partition,
    request: SegmentRef & OffsetPageRequest,
  ): Promise<Page<IndexEntryView>> {
    const { span, segment } = await this.segmentOf(partition, request);
    const offset = Math.max(startOf(request), segment.startOffset);
    const entries = await span.log.entries(offset, request.limit + 1);
    const views = entries
      .filter((entry) => entry.segmentId === segment.id && entry.baseOffset < segment.endOffset)
      .map((entry) => ({
        offset: entry.baseOffset,
        endOffset: entry.endOffset,
        position: entry.position,
        size: entry.sizeBytes,
        timestamp: entry.timeCeiling,
      }));
    return pageOf(views, request.limit);
  }

  async locate(
    partition: Partition,
    place: MessageRef,
  ): Promise<Pick<MessageTrace, "segment" | "indexEntry"> & Pick<Partition, "gaps">> {
    const request = { ...place, limit: 1 };
    const [segment] = (await this.listSegments(partition, request)).items;
    const entries = segment && (await this.listIndexEntries(partition, { ...request, segment: segment.id }));
    const indexEntry = entries?.items[0];
    const isKept = place.offset >= partition.startOffset && place.offset < partition.highWatermark;
    if (segment && indexEntry && indexEntry.offset <= place.offset && isKept)
      return { segment, indexEntry, gaps: partition.gaps };
    throw noSuchMessage(place);
  }

  async getBatch(partition: Partition, { offset }: PartitionRef & { offset: number }): Promise<BatchView> {
    const view = await partition.stableView();
    const span = partition.spans.find(
      ({ startOffset, endOffset }) => startOffset <= offset && offset < endOffset,
    );
    const batch = await span?.log.read(offset, 1, offset + 1);
    if (!batch?.length) {
      throw new BrokerError(
        "OFFSET_OUT_OF_RANGE",
        `No batch of partition ${partition.index} holds offset ${offset}`,
      );
    }
    const messages: MessageView[] = [];
    const cursor = await cursorOver(batch);
    while (!isMarker(batch) && messages.length < BATCH_PREVIEW_MESSAGES && cursor.next()) {
      messages.push(viewOf(partition.index, recordAt(cursor), BATCH_PREVIEW_VALUE_BYTES));
    }
    return {
      baseOffset: baseOffsetOf(batch),
      endOffset: endOffsetOf(batch),
      size: batch.length,
      recordCount: recordCountOf(batch),
      compression: compressionOf(batch),
      leaderEpoch: batch.readInt32BE(BATCH.leaderEpoch),
      producerId: producerIdOf(batch),
      producerEpoch: producerEpochOf(batch),
      baseSequence: baseSequenceOf(batch),
      transaction: transactionOf(batch, view),
      maxTimestamp: maxTimestampOf(batch),
      checksum: batch.readUInt32BE(BATCH.crc),
      messages,
    };
  }

  /** A `kv` file is shared, so its chains hold the hashes of other topics' keys. */
  async getKeyIndex(
    partition: Partition,
    request: SegmentRef & PageRequest & { hidesOthers?: boolean },
  ): Promise<KeyIndexView> {
    const { span, segment } = await this.segmentOf(partition, request);
    const page = { from: decodeNumberCursor(request.cursor), limit: request.limit };
    const summary = await this.keyIndex.describe(span.engine, span.log, segment, page);
    const {
      file = null,
      sections = [],
      unindexedBytes = segment.sizeBytes,
      slots = [],
      next,
    } = summary ?? {};
    const items =
      request.hidesOthers && span.engine === "kv" ? slots.map((slot) => ({ ...slot, chain: [] })) : slots;
    return { file, sections, unindexedBytes, items, nextCursor: next?.toString() ?? null };
  }

  private async segmentOf(
    partition: Partition,
    request: SegmentRef,
  ): Promise<{ span: Span; segment: SegmentInfo }> {
    const [, logId, segmentId, offset = 0] = SEGMENT_ID.exec(request.segment)?.map(Number) ?? [];
    const span = partition.spans.find(({ log }) => log.id === logId);
    const [segment] = (await span?.log.segments(offset, 1)) ?? [];
    if (span && segment && segment.id === segmentId) return { span, segment };
    const note =
      partition.replicaState.replicas.length > 1 ? ". Segments are the leader's, and change with it" : "";
    throw new BrokerError(
      "SEGMENT_NOT_FOUND",
      `Partition ${request.partition} has no segment ${JSON.stringify(request.segment)}${note}`,
    );
  }
}

function transactionOf(batch: Buffer, view: StableView): BatchView["transaction"] {
  if (!isTransactional(batch)) return null;
  if (isMarker(batch)) return readMarker(batch).commits ? "commit marker" : "abort marker";
  if (view.shows(batch)) return "committed";
  return baseOffsetOf(batch) < view.endOffset ? "aborted" : "pending";
}

/** `views` holds one more than `limit` when a page follows. */
function pageOf<View extends { endOffset: number }>(views: View[], limit: number): Page<View> {
  const items = views.slice(0, limit);
  return { items, nextCursor: views.length > limit ? String(items.at(-1)?.endOffset) : null };
}
