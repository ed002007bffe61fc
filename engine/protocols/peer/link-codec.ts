/**
 * A link's messages are JSON, but for `append`, whose body is, big-endian:
 *
 *    0 float64 session          24 float64 sequence       48 int32 partition index    57 uint8 flags
 *    8 float64 catalog offset   32 float64 base offset    52 int32 epoch              58 the batch
 *   16 float64 topic id         40 float64 appended at    56 uint8 engine
 */
import type { Append, FollowerMessage, LeaderMessage } from "../../cluster/replication/messages";
import { BATCH_HEADER_BYTES, batchSize, hasValidChecksum } from "../../records/batch-header";
import { ENGINE_NAMES } from "../../storage/types";
import { ProtocolError } from "../socket/types";
import { KIND, parseObject } from "./frames";
import type { Outbox } from "./outbox";

export type LinkMessage = LeaderMessage | FollowerMessage;

const BATCH_AT = 58;
const FLUSH_ALWAYS = 1;
const REFILL = 2;

export function writeMessage(outbox: Outbox, message: LinkMessage): void {
  if (message.type === "append") writeAppend(outbox, message);
  else {
    const text = JSON.stringify(message);
    const at = outbox.begin(KIND.json, Buffer.byteLength(text));
    outbox.chunk.write(text, at);
  }
}

export function readMessage(kind: number, bytes: Buffer, at: number, end: number): LinkMessage {
  if (kind === KIND.append) return readAppend(bytes, at, end);
  const message = kind === KIND.json ? parseObject(bytes, at, end) : {};
  if (typeof message.type !== "string" || message.type === "append") {
    throw new ProtocolError("It sent something other than a link's message");
  }
  return message as unknown as LinkMessage;
}

function writeAppend(outbox: Outbox, append: Append): void {
  const at = outbox.begin(KIND.append, BATCH_AT + append.batch.length);
  const { chunk } = outbox;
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
  chunk.set(append.batch, at + BATCH_AT);
}

function readAppend(bytes: Buffer, at: number, end: number): Append {
  const batchAt = at + BATCH_AT;
  const size = end - batchAt;
  const engine = ENGINE_NAMES[bytes[at + 56] as number];
  const isWhole = size >= BATCH_HEADER_BYTES && batchSize(bytes, batchAt) === size;
  if (!engine || !isWhole || !hasValidChecksum(bytes, batchAt, size)) {
    throw new ProtocolError("It sent a damaged batch");
  }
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
    batch: bytes.subarray(batchAt, end),
  };
}
