import { hasCode } from "../../common/errors";
import { type RecordCursor, recordAt } from "../../records/read-records";
import type { Definition } from "../definitions";
import { recordsIn } from "../sources/reader";
import type { Look, Sighting, Standing } from "../types";
import type { Backlog } from "./backlog";
import type { Lane } from "./lane";
import { MessageState } from "./message";

const STANDINGS: Readonly<Record<MessageState, Standing>> = {
  [MessageState.ready]: "ready",
  [MessageState.delivered]: "unacked",
  [MessageState.delayed]: "delayed",
  [MessageState.dying]: "settled",
  [MessageState.settled]: "settled",
};

function standingIn(lane: Lane, offset: number): Standing {
  if (offset >= lane.next) return "ready";
  return STANDINGS[
    lane.unsettled().find((message) => message.offset === offset)?.state ?? MessageState.settled
  ];
}

/** One message and what has become of it, with no effect on the queue. Nothing if the log does not hold it. */
export async function lookAt(queue: Definition, backlog: Backlog, look: Look): Promise<Sighting | undefined> {
  const { partition, offset } = look;
  const track = backlog.tracks[partition];
  if (!track || offset < track.source.startOffset || offset >= track.source.endOffset) return undefined;
  const standing = (priority: number): Standing =>
    offset < (queue.starts[partition] ?? 0) ? "skipped" : standingIn(track.lanes[priority] as Lane, offset);
  if (!look.withRecord && track.lanes.length === 1) return { state: standing(0) };

  const stretch = await track.source.read(offset, 1).catch((error: unknown) => {
    if (!hasCode(error, "OFFSET_OUT_OF_RANGE")) throw error;
  });
  if (!stretch) return undefined;
  // Each of the two walks the record's headers, so each needs a cursor of its own.
  const find = (): RecordCursor | undefined => {
    for (const cursor of recordsIn(stretch)) if (cursor.offset === offset) return cursor;
  };
  const [first, second] = [find(), look.withRecord ? find() : undefined];
  if (!first) return undefined;
  const stored = second && { attributes: second.attributes, record: recordAt(second) };
  return { state: standing(backlog.priorityOf(first)), stored };
}
