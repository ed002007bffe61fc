import { RecordCursor, recordAt } from "../../records/read-records";
import type { StoredRecord } from "../../records/record";
import { recordsIn } from "../sources/reader";
import type { Backlog } from "./backlog";
import type { Lane } from "./lane";
import { MessageState } from "./message";

const READ_BYTES = 256 * 1024;
const MAX_ANSWER_BYTES = 4 * 1024 * 1024;
/** A rare priority may lie far apart. */
const MAX_SCANNED_BYTES = 256 * 1024 * 1024;

export interface Peeked {
  readonly partition: number;
  readonly record: StoredRecord;
}

/** The next ready messages, from the log, with no effect on the queue. */
export async function peekAt(backlog: Backlog, limit: number): Promise<Peeked[]> {
  const found: Peeked[] = [];
  let answerBytes = 0;
  let scannedBytes = 0;
  const wantsMore = (): boolean => found.length < limit && answerBytes < MAX_ANSWER_BYTES;
  const lanes = backlog.tracks.flatMap((track) => track.lanes).sort((a, b) => b.priority - a.priority);
  for (const lane of lanes.filter(({ readyCount }) => readyCount > 0)) {
    const { source, next } = lane;
    const returned = returnedOffsetsOf(lane, limit);
    const wanted = new Set(returned);
    const goal = found.length + lane.readyCount;
    for (let offset = returned[0] ?? next; offset < lane.limit && found.length < goal; ) {
      if (!wantsMore() || scannedBytes >= MAX_SCANNED_BYTES) return found;
      const stretch = await source.read(offset, READ_BYTES);
      scannedBytes += READ_BYTES;
      for (const cursor of recordsIn(stretch)) {
        const { bytes, recordStart, recordEnd, timestamp, offset: at } = cursor;
        const isReady = at < next ? wanted.has(at) : backlog.priorityOf(cursor) === lane.priority;
        if (at < offset || !isReady || !wantsMore()) continue;
        const own = Buffer.from(bytes.subarray(recordStart, recordEnd));
        found.push({
          partition: source.partition.index,
          record: recordAt(loose.standOn(own, 0, at, timestamp)),
        });
        answerBytes += own.length;
      }
      if (stretch.endOffset <= offset) break;
      offset = returned.find((each) => each >= stretch.endOffset) ?? Math.max(next, stretch.endOffset);
    }
  }
  return found;
}

const loose = RecordCursor.loose();

function returnedOffsetsOf(lane: Lane, limit: number): number[] {
  const ready = lane.unsettled().filter(({ state }) => state === MessageState.ready);
  return ready.slice(0, limit).map(({ offset }) => offset);
}
