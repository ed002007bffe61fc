/** A consumer's tie to one home of its queue. It looks the same whether that is this node or another. */
import type { BrokerError } from "../../common/errors";
import type { Consumer, Delivery, Receiver } from "../types";

export const Outcome = {
  ack: 0,
  requeue: 1,
  reject: 2,
  /** Its consumer has gone. It counts as a return. */
  abandon: 3,
  /** It was on its way to a consumer that never saw it. */
  unseen: 4,
} as const;
export type Outcome = (typeof Outcome)[keyof typeof Outcome];

export interface Link extends Pick<Consumer, "wake" | "setPrefetch" | "poll" | "whenStored" | "cancel"> {
  /** It has been closed or lost. */
  readonly isGone: boolean;
  /** With `mayReturn` the consumer was cut off, and an auto-delete queue waits a while for it. */
  close(how?: { readonly mayReturn: boolean }): Promise<void>;
  /** Ignores a delivery of another link. */
  settle(delivery: Delivery, outcome: Outcome): void;
}

export interface LinkEnd {
  readonly receiver: Pick<Receiver, "hasRoom" | "onMessage">;
  /** With an error, for good. Without one, the queue has another home or soon will. */
  onLost(error: BrokerError | undefined): void;
}
