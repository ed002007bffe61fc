import type { InternalTable } from "../../../topics/internal-table";
import type { Broker } from "../../../types";
import { ERROR, Refusal } from "../errors";
import { coordinatorRefusalOf } from "../groups/refusals";
import type { Identity } from "./producer";
import { FENCED, NOT_OPEN, STALE_EPOCH, UNKNOWN_PRODUCER } from "./refusals";
import type { TransactionShard } from "./transaction-shard";

const METHOD = "transactions.confirm";
const CALL_TIMEOUT_MS = 5_000;
const VERDICTS = [FENCED, NOT_OPEN, UNKNOWN_PRODUCER];

export interface Claim extends Identity {
  readonly transactionalId: string;
  readonly participant: string;
}

type Answer = number | Pick<Refusal, "errorCode" | "errorMessage">;

/** Whether trying again may help. */
export const isUnconfirmed = ({ errorCode }: Refusal): boolean =>
  errorCode === ERROR.COORDINATOR_NOT_AVAILABLE;

/**
 * Before the first write of a transaction to a partition or a group, its coordinator must confirm that it will
 * send a marker there. Otherwise a write that comes late would hold up readers for ever.
 */
export class Confirmations {
  constructor(
    private readonly broker: Broker,
    private readonly table: InternalTable<TransactionShard>,
  ) {
    broker.cluster.serve(METHOD, (claim: Claim) => this.answer(claim));
  }

  /** The transaction's number, if this node is the coordinator and nothing is in doubt. */
  atOnce(claim: Claim): number | undefined {
    const entry = this.table.loadedStateOf(claim.transactionalId)?.entries.get(claim.transactionalId);
    if (!entry || entry.saving || entry.marking) return undefined;
    try {
      return entry.producer.confirm(claim, claim.participant);
    } catch {
      return undefined;
    }
  }

  /** Resolves to the transaction's number. Rejects with a Refusal. */
  async ask(claim: Claim): Promise<number> {
    const answer = await this.call(claim).catch((error) => unconfirmed(coordinatorRefusalOf(error)));
    if (typeof answer === "number") return answer;
    throw new Refusal(answer.errorCode, answer.errorMessage);
  }

  private async call(claim: Claim): Promise<Answer> {
    const { topics, cluster } = this.broker;
    if (this.table.shards.length === 0) await topics.catchUp();
    const shard = this.table.findShard(claim.transactionalId);
    return shard ? cluster.call(shard.leader, METHOD, claim, CALL_TIMEOUT_MS) : UNKNOWN_PRODUCER;
  }

  private async answer(claim: Claim): Promise<Answer> {
    const shard = await this.table.stateOf(claim.transactionalId);
    try {
      const entry = shard.require(claim.transactionalId);
      const number = entry.producer.confirm(claim, claim.participant);
      await shard.whenSettled(entry);
      return number;
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      if (!VERDICTS.includes(error)) return unconfirmed(error);
      // A verdict can end a producer, so it must not come from a coordinator that has been replaced.
      await shard.proveCurrent(claim.transactionalId);
      return { ...(error === FENCED ? STALE_EPOCH : error) };
    }
  }
}

const unconfirmed = ({ errorMessage }: Refusal): Answer => ({
  errorCode: ERROR.COORDINATOR_NOT_AVAILABLE,
  errorMessage: `The transaction's coordinator cannot confirm it now: ${errorMessage}`,
});
