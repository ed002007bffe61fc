import { baseSequenceOf, producerEpochOf, producerIdOf } from "../../../records/batch-header";
import type { Partition } from "../../../topics/types";
import { ERROR, Refusal } from "../errors";
import { type Claim, type Confirmations, isUnconfirmed } from "./confirmations";
import { partitionName } from "./participants";

const MAX_REMEMBERED = 10_000;
/** Enough for the batches that were already under way. The one turned away may go to another leader. */
const REMEMBERED_MS = 2_000;
const NO_ID = new Refusal(
  ERROR.INVALID_TXN_STATE,
  "A transactional batch needs a request with its transactional id",
);
const OUT_OF_TURN = new Refusal(ERROR.NOT_ENOUGH_REPLICAS, "An earlier batch has to be sent again first");

/** The number of the transaction that a batch opens in its partition, or why it may not. */
export type Admission = number | Refusal;

/** Has the batches of one connection that open a transaction in their partition confirmed by its coordinator. */
export class WriteGate {
  /**
   * By producer and partition, the sequence of a batch that was turned away for the moment. A partition takes
   * any sequence from a producer that it does not know, so those behind it must not get there first.
   */
  private turnedAway: Map<string, { readonly sequence: number; readonly until: number }> | undefined;

  constructor(private readonly confirmations: Confirmations) {}

  /** The promise does not reject. */
  admit(transactionalId: string | null, partition: Partition, batch: Buffer): Admission | Promise<Admission> {
    if (transactionalId === null) return NO_ID;
    const claim = {
      transactionalId,
      producerId: producerIdOf(batch),
      producerEpoch: producerEpochOf(batch),
      participant: partitionName(partition.topic.id, partition.index),
    };
    const sequence = baseSequenceOf(batch);
    if (this.turnedAway) {
      const earlier = this.turnedAway.get(keyOf(claim));
      if (earlier && earlier.sequence < sequence && performance.now() < earlier.until) return OUT_OF_TURN;
      this.turnedAway.delete(keyOf(claim));
    }
    return (
      this.confirmations.atOnce(claim) ??
      this.confirmations.ask(claim).catch((refusal) => this.turnAway(claim, sequence, refusal))
    );
  }

  private turnAway(claim: Claim, sequence: number, refusal: Refusal): Refusal {
    if (!isUnconfirmed(refusal)) return refusal;
    if (!this.turnedAway || this.turnedAway.size >= MAX_REMEMBERED) this.turnedAway = new Map();
    this.turnedAway.set(keyOf(claim), { sequence, until: performance.now() + REMEMBERED_MS });
    // Every producer retries this one, and knows that nothing was stored.
    return new Refusal(ERROR.NOT_ENOUGH_REPLICAS, refusal.errorMessage);
  }
}

const keyOf = ({ producerId, producerEpoch, participant }: Claim): string =>
  `${producerId}:${producerEpoch}:${participant}`;
