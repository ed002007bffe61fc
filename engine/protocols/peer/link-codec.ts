/**
 * A link's messages are JSON, but for `append`, whose body is, big-endian:
 *
 *    0 float64 session          24 float64 sequence       48 int32 partition index    57 uint8 flags
 *    8 float64 catalog offset   32 float64 base offset    52 int32 epoch              58 the batch
 *   16 float64 topic id         40 float64 appended at    56 uint8 engine
 *
 * The body of `shared` is a uint32 count, then those 58 bytes for each partition, and then the batch.
 */
import type {
  Append,
  FollowerMessage,
  LeaderMessage,
  SharedAppend,
} from "../../cluster/replication/messages";
import { BATCH_HEADER_BYTES, batchSize, hasValidChecksum } from "../../records/batch-header";
import { ENGINE_NAMES } from "../../storage/types";
import { ProtocolError } from "../socket/types";
import { BODY_AT, KIND, MAX_FRAME_BYTES, parseObject } from "./frames";
import type { Outbox } from "./outbox";

export type LinkMessage = LeaderMessage | FollowerMessage;

const BATCH_AT = 58;
const COUNT_BYTES = 4;
const FLUSH_ALWAYS = 1;
const REFILL = 2;

export function writeMessage(outbox: Outbox, message: LinkMessage): void {
  if (message.type === "append") writeAppend(outbox, message);
  else if (message.type === "shared") writeShared(outbox, message.appends);
  else {
    const text = JSON.stringify(message);
    const at = outbox.begin(KIND.json, Buffer.byteLength(text));
    outbox.chunk.write(text, at);
  }
}

export function readMessage(kind: number, bytes: Buffer, at: number, end: number): LinkMessage {
  if (kind === KIND.append) return readFields(bytes, at, readBatch(bytes, at + BATCH_AT, end));
  if (kind === KIND.shared) return readShared(bytes, at, end);
  const message = kind === KIND.json ? parseObject(bytes, at, end) : {};
  if (typeof message.type !== "string" || message.type === "append" || message.type === "shared") {
    throw new ProtocolError("It sent something other than a link's message");
  }
  return message as unknown as LinkMessage;
}

function writeAppend(outbox: Outbox, append: Append): void {
  const at = outbox.begin(KIND.append, BATCH_AT + append.batch.length);
  writeFields(outbox.chunk, at, append);
  outbox.chunk.set(append.batch, at + BATCH_AT);
}

/** In several frames, if one cannot hold them all. */
function writeShared(outbox: Outbox, appends: readonly Append[]): void {
  const { batch } = appends[0] as Append;
  const room = MAX_FRAME_BYTES - BODY_AT - COUNT_BYTES - batch.length;
  const maxCount = Math.max(1, Math.floor(room / BATCH_AT));
  for (let first = 0; first < appends.length; first += maxCount) {
    const count = Math.min(maxCount, appends.length - first);
    const start = outbox.begin(KIND.shared, COUNT_BYTES + count * BATCH_AT + batch.length);
    const { chunk } = outbox;
    let at = chunk.writeUInt32BE(count, start);
    for (let index = first; index < first + count; index++, at += BATCH_AT)
      writeFields(chunk, at, appends[index] as Append);
    chunk.set(batch, at);
  }
}

function writeFields(chunk: Buffer, at: number, append: Append): void {
  chunk.writeDoubleBE(append.session, at);
  chunk.writeDoubleBE(append.catalogOffset, at + 8);
  chunk.writeDoubleBE(append.topicId, at + 16);
  chunk.writeDoubleBE(append.sequence, at + 24);
  chunk.writeDoubleBE(append.baseOffset, at + 32);
  chunk.writeDoubleBE(append.appendedAt, at + 40);
  chunk.writeInt32BE(append.index, at + 48);
  chunk.writeInt32BE(append.epoch, at + 52);
  chunk[at + 56] = ENGINE_NAMES.indexOf(append.engine);
  chunk[at + 57] = (append.flush === "always" ? FLUSH_ALWAYS : 0) | (append.refill ? REFILL : 0);
}

const damaged = (): ProtocolError => new ProtocolError("It sent a damaged batch");

function readShared(bytes: Buffer, at: number, end: number): SharedAppend {
  const count = end - at >= COUNT_BYTES ? bytes.readUInt32BE(at) : 0;
  if (count === 0) throw damaged();
  const first = at + COUNT_BYTES;
  const batch = readBatch(bytes, first + count * BATCH_AT, end);
  const appends: Append[] = [];
  for (let index = 0; index < count; index++)
    appends.push(readFields(bytes, first + index * BATCH_AT, batch));
  return { type: "shared", appends };
}

function readBatch(bytes: Buffer, batchAt: number, end: number): Buffer {
  const size = end - batchAt;
  const isWhole = size >= BATCH_HEADER_BYTES && batchSize(bytes, batchAt) === size;
  if (!isWhole || !hasValidChecksum(bytes, batchAt, size)) throw damaged();
  return bytes.subarray(batchAt, end);
}

function readFields(bytes: Buffer, at: number, batch: Buffer): Append {
  const engine = ENGINE_NAMES[bytes[at + 56] as number];
  if (!engine) throw damaged();
  const flags = bytes[at + 57] as number;
  return {
    type: "append",
    session: bytes.readDoubleBE(at),
    catalogOffset: bytes.readDoubleBE(at + 8),
    topicId: bytes.readDoubleBE(at + 16),
    index: bytes.readInt32BE(at + 48),
    engine,
    flush: flags & FLUSH_ALWAYS ? "always" : "interval",
    sequence: bytes.readDoubleBE(at + 24),
    baseOffset: bytes.readDoubleBE(at + 32),
    epoch: bytes.readInt32BE(at + 52),
    appendedAt: bytes.readDoubleBE(at + 40),
    refill: (flags & REFILL) !== 0,
    batch,
  };
}
