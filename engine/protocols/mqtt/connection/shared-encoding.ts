/** Encodes a run at QoS 0, once for all the subscribers that want the same bytes. */
import { RecordCursor } from "../../../records/record-cursor";
import { Output } from "../../socket/output";
import type { LiveRun } from "../publishing/types";
import { StoredMessage } from "../records/stored-message";
import type { Grant } from "../subscriptions/types";
import { PUBLISH_FLAG } from "../wire/constants";
import { PublishWriter } from "../wire/publish-writer";

const cursor = RecordCursor.loose();
const message = new StoredMessage();
const scratch = new Output();
const writers = {
  plain: new PublishWriter(scratch, { version: 4 }),
  withProperties: new PublishWriter(scratch, { version: 5 }),
};

let encodedRun: LiveRun | undefined;
/** Of that run, by whether they have properties and keep RETAIN. */
const encodings: (Buffer[] | undefined)[] = [];

/** Returns how many were too large. */
export function writeRun(
  writer: PublishWriter,
  run: LiveRun,
  { retainAsPublished, identifiers }: Grant,
): number {
  const { topic, bytes, end, timestamp, packets } = run;
  if (packets && identifiers.length === 0 && writer.copy(packets.bytes, packets.hasProperties)) return 0;
  let tooLarge = 0;
  for (let at = run.start; at < end; at = cursor.recordEnd) {
    message.read(cursor.standOn(bytes, at, 0, timestamp));
    const flags = retainAsPublished && message.retain ? PUBLISH_FLAG.retain : 0;
    if (!writer.write(topic, message, flags, 0, identifiers)) tooLarge++;
  }
  return tooLarge;
}

/** Whether `writer` would write nothing that is its client's own, and refuse nothing. */
export function takesSharedEncoding(writer: PublishWriter, run: LiveRun, grant: Grant): boolean {
  if (!writer.hasProperties) return true;
  // A packet is never more than three times its record.
  return (
    writer.aliasMaximum === 0 &&
    grant.identifiers.length === 0 &&
    writer.maxPacketBytes >= 3 * (run.end - run.start)
  );
}

export function sharedEncodingOf(run: LiveRun, hasProperties: boolean, grant: Grant): readonly Buffer[] {
  if (run !== encodedRun) {
    encodedRun = run;
    encodings.fill(undefined);
  }
  const variant = Number(hasProperties) + 2 * Number(grant.retainAsPublished);
  const known = encodings[variant];
  if (known) return known;
  writeRun(hasProperties ? writers.withProperties : writers.plain, run, grant);
  const encoding = scratch
    .chunks()
    .map((chunk) => (chunk.buffer === scratch.buffer.buffer ? Buffer.from(chunk) : chunk));
  scratch.reset({ chunksInUse: false });
  encodings[variant] = encoding;
  return encoding;
}
