/** Publishing and reading messages, as the engine's thread offers them. Plain data. */
import type { TopicSchema } from "../../topics/types";
import type { DryRun, Job, MessageRef, Page, PageRequest } from "../types";

export type { TopicSchema };

export type Encoding = "utf8" | "base64";

export interface Header {
  key: string;
  value: string | null;
  /** Of this header's value; `utf8` if absent. */
  encoding?: Encoding;
  /** Of its name. A message has it only for a name that is not UTF-8, and its value is then in base64 too. */
  keyEncoding?: Encoding;
}

export interface NewMessage {
  key?: string | null;
  /** Null is a tombstone. */
  value: string | null;
  encoding?: Encoding;
  headers?: Header[];
  tag?: string;
  id?: string;
  timestamp?: number;
}

export interface PublishResult {
  partition: number;
  /** Of the first message stored; the end offset when all were duplicates. */
  baseOffset: number;
  /** Messages stored. */
  count: number;
  /** Messages acknowledged and not stored, because their `id` was seen within the window. */
  duplicates: number;
}

export interface MessageView {
  partition: number;
  offset: number;
  timestamp: number;
  key: string | null;
  value: string | null;
  /** `base64` when the key or the value is not UTF-8. */
  encoding: Encoding;
  /** With `tag` and `id`, which are the headers of those names. */
  headers: Header[];
  valueBytes: number;
  /** The value was cut to `maxValueBytes`. */
  truncated: boolean;
}

export interface MessageFilter {
  partition?: number;
  /** The first offset to consider, in each partition. */
  offset?: number;
  /** The last. */
  toOffset?: number;
  /** Record timestamps, both inclusive. */
  from?: number;
  to?: number;
  key?: string;
  tag?: string;
  id?: string;
  /** Text in the key, the value or a header's value. */
  contains?: string;
}

export interface MessageQuery extends MessageFilter, PageRequest {
  name: string;
  /** `oldest` first unless given. */
  order?: "oldest" | "newest";
  maxValueBytes?: number;
}

/** Offsets that a scan stepped over, because their producer sent records that cannot be decoded. */
export interface UnreadableRange {
  partition: number;
  startOffset: number;
  endOffset: number;
  reason: string;
}

/** A scan does bounded work per call, so a page can be short or empty and still have a `nextCursor`. */
export interface MessagePage extends Page<MessageView> {
  /** The offsets that this call covered. */
  scanned: { partition: number; startOffset: number; endOffset: number }[];
  /** How many that is. Here and in `remainingOffsets`, those that a restore skipped do not count. */
  scannedOffsets: number;
  /** How many offsets later pages have yet to cover. */
  remainingOffsets: number;
  /** Whoever shows or exports the page must not pass these over in silence. */
  unreadable: UnreadableRange[];
}

export interface TailRequest {
  name: string;
  partition?: number;
  /** From the call before. Without it the tail starts at the end. */
  cursor?: string;
  limit: number;
  maxValueBytes?: number;
}

/** The newest messages since the cursor, oldest first, and how many offsets before them were left out. */
export interface TailPage {
  items: MessageView[];
  skipped: number;
  unreadable: UnreadableRange[];
  cursor: string;
}

export interface ReplayRequest extends MessageFilter, DryRun {
  name: string;
  /** The topic that gets the copies; the same one if absent. */
  target?: string;
  limit?: number;
}

export interface ReplayPlan {
  dryRun: boolean;
  jobId: string | null;
  /** The matches that half a second of counting found. */
  messages: number;
  /** What the count did not reach. Each may be one more message. */
  uncountedOffsets: number;
  warnings: string[];
}

export interface ReplayProgress {
  /** All that it has to look through, and how many of them it has. */
  offsets: number;
  scanned: number;
  copied: number;
  duplicates: number;
  /** Offsets stepped over, because their records cannot be decoded. */
  unreadable: number;
}

export interface ReplayAdmin {
  replayMessages(request: ReplayRequest): Promise<ReplayPlan>;
  cancelReplay(request: { id: string }): Promise<Job>;
}

export interface SchemaOutcome {
  dryRun: boolean;
  schema: TopicSchema | null;
}

export interface SchemaAdmin {
  getSchema(request: { name: string }): Promise<{ schema: TopicSchema | null }>;
  setSchema(request: TopicSchema & DryRun & { name: string }): Promise<SchemaOutcome>;
  deleteSchema(request: DryRun & { name: string }): Promise<SchemaOutcome>;
}

export interface MessageAdmin {
  publish(request: { name: string; partition?: number; messages: NewMessage[] }): Promise<PublishResult>;
  readMessages(request: MessageQuery): Promise<MessagePage>;
  getMessage(request: MessageRef & { maxValueBytes?: number }): Promise<MessageView>;
  tailMessages(request: TailRequest): Promise<TailPage>;
}
