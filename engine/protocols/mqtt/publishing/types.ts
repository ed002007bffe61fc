import type { Targets } from "../../../queues/types";
import type { Grant, Route } from "../subscriptions/types";
import type { TopicName } from "../wire/topic-name";

/** Records of one MQTT topic that lie back to back. Its bytes never change. */
export interface LiveRun {
  readonly topic: TopicName;
  readonly bytes: Buffer;
  readonly start: number;
  readonly end: number;
  readonly count: number;
  readonly timestamp: number;
  /** The packets as they came, if they are plain ones at QoS 0. Unlike the rest, it is lent only for the call. */
  readonly packets?: Packets | undefined;
}

export interface Packets {
  readonly bytes: Buffer;
  /** They are of MQTT 5, each with an empty list of properties. */
  readonly hasProperties: boolean;
}

/** A connection, as those who route to it see it. */
export interface LiveReceiver {
  /** Sends them at QoS 0, or drops and counts them. With `isShared`, others are given the same run next. */
  sendLive(run: LiveRun, grant: Grant, isShared: boolean): void;
}

/** Where a message at QoS 0 or 1 goes. */
export interface Plan extends Targets {
  readonly route: Route<LiveReceiver>;
  readonly publisher: string | undefined;
}

export const isSameList = <Item>(
  one: readonly Item[],
  other: readonly Item[],
  isSame: (a: Item, b: Item) => boolean = Object.is,
): boolean =>
  one === other || (one.length === other.length && one.every((item, at) => isSame(item, other[at] as Item)));

/**
 * `slow`: at QoS 0, for a subscriber or a node that is too far behind. `tooLarge`: above a client's Maximum Packet
 * Size. `gone`: removed from its topic before it was sent. `notStored`: published at QoS 0, and its topic refused it.
 */
export const DROP_REASONS = ["slow", "tooLarge", "expired", "gone", "notStored"] as const;
export type DropReason = (typeof DROP_REASONS)[number];
export type DropCounts = Record<DropReason, number>;

export const noDrops = (): DropCounts => ({ slow: 0, tooLarge: 0, expired: 0, gone: 0, notStored: 0 });
