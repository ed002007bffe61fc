/** What a consumer's node and its queue's home say to each other. `link` is unique in the cluster. */
import type { ErrorCode } from "../../common/errors";
import type { ConsumerOptions, Process } from "../types";

/** What may be on its way to a consumer, or wait there for room. */
export const WINDOW_BYTES = 1024 * 1024;
export const creditFor = (recordBytes: number): number => recordBytes + 256;

export interface AttachRequest {
  readonly link: string;
  /** Earlier links of the same consumer, which the home may still hold. */
  readonly replaces: readonly string[];
  readonly process: Process;
  readonly options: ConsumerOptions;
}

export const FIELDS_PER_MESSAGE = 7;

export interface Parcel {
  /** For each message: its tag, partition, offset, timestamp, returns, 1 if redelivered, and its record's size. */
  readonly fields: ArrayLike<number>;
  /** The records, back to back. */
  readonly records: Buffer;
}

export interface ToConsumer extends Partial<Parcel> {
  readonly link: string;
  /** The link has ended; for good, if there is an error. */
  readonly lost?: { readonly error: { code: ErrorCode; message: string } | undefined };
}

export interface ToHome {
  readonly link: string;
  /** Pairs of a tag and an outcome. */
  readonly settled: number[];
  readonly creditBytes: number;
  /** Only when it has changed. */
  readonly prefetch?: number;
}

export interface LinkRequest {
  readonly link: string;
  readonly action: "poll" | "whenStored" | "cancel" | "close";
  /** The last that has reached the consumer's node. After a close, it will never see the later ones. */
  readonly lastTag: number;
}

export type PollAnswer = (Parcel & { readonly left: number }) | undefined;
