export type ErrorCode =
  | "INVALID_ARGUMENT"
  | "TOPIC_NOT_FOUND"
  | "PARTITION_NOT_FOUND"
  | "SEGMENT_NOT_FOUND"
  | "GROUP_NOT_FOUND"
  | "CLIENT_NOT_FOUND"
  | "SESSION_NOT_FOUND"
  | "MESSAGE_NOT_FOUND"
  | "TOPIC_EXISTS"
  | "USER_NOT_FOUND"
  | "USER_EXISTS"
  | "RULE_NOT_FOUND"
  | "TOKEN_NOT_FOUND"
  /** The login is missing or wrong. */
  | "UNAUTHENTICATED"
  /** The message names the missing permission or role. */
  | "FORBIDDEN"
  | "TOO_MANY_ATTEMPTS"
  /** The user publishes faster than it may. Nothing was stored. */
  | "RATE_LIMITED"
  /** There are as many as there may be. The message names the limit. */
  | "LIMIT_REACHED"
  | "QUEUE_NOT_FOUND"
  | "QUEUE_EXISTS"
  | "EXCHANGE_NOT_FOUND"
  | "EXCHANGE_EXISTS"
  | "BINDING_NOT_FOUND"
  | "VHOST_NOT_FOUND"
  | "VHOST_EXISTS"
  | "QUEUE_IN_USE"
  | "QUEUE_NOT_EMPTY"
  | "QUEUE_FULL"
  | "INVALID_TOPIC_NAME"
  | "INVALID_PARTITIONS"
  | "INVALID_REPLICAS"
  | "INVALID_SETTING"
  | "OFFSET_OUT_OF_RANGE"
  /** A batch's checksum or framing is wrong. */
  | "CORRUPT_BATCH"
  /** A batch is well formed and breaks a rule, such as a missing key on a compacted topic. */
  | "INVALID_RECORD"
  | "MESSAGE_TOO_LARGE"
  | "OUT_OF_ORDER_SEQUENCE"
  | "STALE_PRODUCER_EPOCH"
  /** A transactional batch has no open transaction to join, or another batch would interrupt one. */
  | "INVALID_TRANSACTION_STATE"
  | "DISK_FULL"
  /** A write or sync failed. The log takes no more writes until the node restarts. */
  | "STORAGE_FAILED"
  /** The bytes are only in the mirror, which does not answer now. */
  | "MIRROR_UNAVAILABLE"
  /** Stored bytes fail their checksum. The message names the file and position. */
  | "DATA_DAMAGED"
  /** This node does not lead the partition, or no longer. A write that gets it may still have been stored. */
  | "NOT_LEADER"
  /** The partition has no leader, or one that does not know yet what is committed. Nothing was stored. */
  | "LEADER_NOT_READY"
  /** Too few replicas are in sync. Nothing was stored. */
  | "NOT_ENOUGH_REPLICAS"
  /** A write was neither committed nor refused in time, and may still be stored. */
  | "OUTCOME_UNKNOWN"
  | "NODE_UNREACHABLE"
  | "NODE_NOT_FOUND"
  | "REPLICA_GROUP_NOT_FOUND"
  | "JOB_NOT_FOUND"
  /** The cluster is in no state for an operator's request. Nothing was changed. */
  | "OPERATION_REFUSED"
  | "COORDINATOR_UNAVAILABLE"
  /** The node cannot start: its folder is in use or unreadable, or a port is taken. */
  | "CANNOT_START"
  /** Traffic should not come to this node yet, or any more. */
  | "NOT_READY"
  | "SHUTTING_DOWN";

/** An expected failure, which each interface reports in its own way. Any other error is a bug. */
export class BrokerError extends Error {
  override readonly name = "BrokerError";
  declare readonly retryAfterMs?: number;

  constructor(
    readonly code: ErrorCode,
    message: string,
    options?: ErrorOptions & { readonly retryAfterMs?: number | undefined },
  ) {
    super(message, options);
    if (options?.retryAfterMs !== undefined) this.retryAfterMs = options.retryAfterMs;
  }
}

export const invalid = (message: string): BrokerError => new BrokerError("INVALID_ARGUMENT", message);

export const shuttingDown = (): BrokerError => new BrokerError("SHUTTING_DOWN", "The node is shutting down");

export function hasCode(error: unknown, code: string): boolean {
  return error instanceof Error && "code" in error && error.code === code;
}

const FAILOVER_CODES: readonly ErrorCode[] = [
  "NOT_LEADER",
  "LEADER_NOT_READY",
  "NOT_ENOUGH_REPLICAS",
  "OUTCOME_UNKNOWN",
  "NODE_UNREACHABLE",
  "COORDINATOR_UNAVAILABLE",
];

/** Any failover causes these, and the cluster's alerts tell of one that lasts. */
export const comesWithFailover = (error: unknown): boolean =>
  error instanceof BrokerError && FAILOVER_CODES.includes(error.code);

/** Of the log line for background work that failed, and is tried again. */
export const logLevelOf = (error: unknown): "debug" | "error" =>
  comesWithFailover(error) ? "debug" : "error";

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** For where only a BrokerError can be passed on. Any other gets `code`. */
export function asBrokerError(error: unknown, code: ErrorCode): BrokerError {
  return error instanceof BrokerError ? error : new BrokerError(code, messageOf(error));
}
