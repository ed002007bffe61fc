import { ERROR, Refusal } from "../errors";

export const MAX_TIMEOUT_MS = 15 * 60 * 1000;

export const NO_TRANSACTIONAL_ID = new Refusal(ERROR.INVALID_REQUEST, "A transactional id cannot be empty");
export const HALF_AN_IDENTITY = new Refusal(ERROR.INVALID_REQUEST, "A producer id and its epoch go together");
export const BAD_TIMEOUT = new Refusal(
  ERROR.INVALID_TRANSACTION_TIMEOUT,
  `A transaction's timeout is from 1 to ${MAX_TIMEOUT_MS} ms`,
);
export const UNKNOWN_PRODUCER = new Refusal(
  ERROR.INVALID_PRODUCER_ID_MAPPING,
  "The transactional id does not belong to this producer id",
);
export const FENCED = new Refusal(
  ERROR.PRODUCER_FENCED,
  "Another producer has taken the transactional id, or the transaction has timed out",
);
/** The same, for the requests and versions that do not know PRODUCER_FENCED. */
export const STALE_EPOCH = new Refusal(ERROR.INVALID_PRODUCER_EPOCH, FENCED.errorMessage);
export const STILL_ENDING = new Refusal(
  ERROR.CONCURRENT_TRANSACTIONS,
  "The last transaction is still ending",
);
export const NOT_OPEN = new Refusal(ERROR.INVALID_TXN_STATE, "The producer has no such transaction open");
