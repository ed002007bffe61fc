import { BrokerError, type ErrorCode } from "../../common/errors";

export const ERROR = {
  UNKNOWN_SERVER_ERROR: -1,
  NONE: 0,
  OFFSET_OUT_OF_RANGE: 1,
  CORRUPT_MESSAGE: 2,
  UNKNOWN_TOPIC_OR_PARTITION: 3,
  LEADER_NOT_AVAILABLE: 5,
  NOT_LEADER_OR_FOLLOWER: 6,
  REQUEST_TIMED_OUT: 7,
  MESSAGE_TOO_LARGE: 10,
  OFFSET_METADATA_TOO_LARGE: 12,
  COORDINATOR_LOAD_IN_PROGRESS: 14,
  COORDINATOR_NOT_AVAILABLE: 15,
  NOT_COORDINATOR: 16,
  INVALID_TOPIC: 17,
  NOT_ENOUGH_REPLICAS: 19,
  INVALID_REQUIRED_ACKS: 21,
  UNSUPPORTED_VERSION: 35,
  TOPIC_ALREADY_EXISTS: 36,
  INVALID_PARTITIONS: 37,
  INVALID_REPLICATION_FACTOR: 38,
  INVALID_REPLICA_ASSIGNMENT: 39,
  INVALID_CONFIG: 40,
  NOT_CONTROLLER: 41,
  INVALID_REQUEST: 42,
  POLICY_VIOLATION: 44,
  OUT_OF_ORDER_SEQUENCE_NUMBER: 45,
  INVALID_PRODUCER_EPOCH: 47,
  KAFKA_STORAGE_ERROR: 56,
  FETCH_SESSION_ID_NOT_FOUND: 70,
  INVALID_FETCH_SESSION_EPOCH: 71,
  LISTENER_NOT_FOUND: 72,
  FENCED_LEADER_EPOCH: 74,
  UNKNOWN_LEADER_EPOCH: 75,
  UNSUPPORTED_COMPRESSION_TYPE: 76,
  OFFSET_NOT_AVAILABLE: 78,
  INVALID_RECORD: 87,
  UNKNOWN_TOPIC_ID: 100,
  MISMATCHED_ENDPOINT_TYPE: 114,
  UNSUPPORTED_ENDPOINT_TYPE: 115,
} as const;

const KAFKA_CODES: Readonly<Record<ErrorCode, number>> = {
  INVALID_ARGUMENT: ERROR.INVALID_REQUEST,
  TOPIC_NOT_FOUND: ERROR.UNKNOWN_TOPIC_OR_PARTITION,
  PARTITION_NOT_FOUND: ERROR.UNKNOWN_TOPIC_OR_PARTITION,
  SEGMENT_NOT_FOUND: ERROR.OFFSET_OUT_OF_RANGE,
  TOPIC_EXISTS: ERROR.TOPIC_ALREADY_EXISTS,
  INVALID_TOPIC_NAME: ERROR.INVALID_TOPIC,
  INVALID_PARTITIONS: ERROR.INVALID_PARTITIONS,
  INVALID_REPLICAS: ERROR.INVALID_REPLICATION_FACTOR,
  INVALID_SETTING: ERROR.INVALID_CONFIG,
  OFFSET_OUT_OF_RANGE: ERROR.OFFSET_OUT_OF_RANGE,
  CORRUPT_BATCH: ERROR.CORRUPT_MESSAGE,
  INVALID_RECORD: ERROR.INVALID_RECORD,
  MESSAGE_TOO_LARGE: ERROR.MESSAGE_TOO_LARGE,
  OUT_OF_ORDER_SEQUENCE: ERROR.OUT_OF_ORDER_SEQUENCE_NUMBER,
  STALE_PRODUCER_EPOCH: ERROR.INVALID_PRODUCER_EPOCH,
  DISK_FULL: ERROR.KAFKA_STORAGE_ERROR,
  STORAGE_FAILED: ERROR.KAFKA_STORAGE_ERROR,
  // Consumers retry a storage error in silence, and show this one.
  DATA_DAMAGED: ERROR.CORRUPT_MESSAGE,
  NOT_LEADER: ERROR.NOT_LEADER_OR_FOLLOWER,
  // Java's consumer treats LEADER_NOT_AVAILABLE in a Fetch answer as fatal.
  LEADER_NOT_READY: ERROR.NOT_LEADER_OR_FOLLOWER,
  NOT_ENOUGH_REPLICAS: ERROR.NOT_ENOUGH_REPLICAS,
  // Producers retry it, and know that the first try may have been stored.
  OUTCOME_UNKNOWN: ERROR.REQUEST_TIMED_OUT,
  NODE_UNREACHABLE: ERROR.NOT_LEADER_OR_FOLLOWER,
  NODE_NOT_FOUND: ERROR.INVALID_REQUEST,
  COORDINATOR_UNAVAILABLE: ERROR.NOT_LEADER_OR_FOLLOWER,
  CANNOT_START: ERROR.KAFKA_STORAGE_ERROR,
  NOT_READY: ERROR.NOT_LEADER_OR_FOLLOWER,
  SHUTTING_DOWN: ERROR.NOT_LEADER_OR_FOLLOWER,
};

/** A message can quote a client's text, and a Kafka string holds 32,767 bytes. */
const MAX_MESSAGE_LENGTH = 1000;

/**
 * A failure of one topic or partition, in Kafka's own terms. It is thrown with no stack trace, since one
 * request can hold many thousands.
 */
export class Refusal {
  readonly errorMessage: string;

  constructor(
    readonly errorCode: number,
    message: string,
  ) {
    this.errorMessage = message.slice(0, MAX_MESSAGE_LENGTH);
  }
}

/** Throws a bug on, to end the connection. */
export function refusalOf(error: unknown): Refusal {
  if (error instanceof Refusal) return error;
  if (error instanceof BrokerError) return new Refusal(KAFKA_CODES[error.code], error.message);
  throw error;
}

const PASSING_CODES: readonly number[] = [
  ERROR.NOT_LEADER_OR_FOLLOWER,
  ERROR.NOT_ENOUGH_REPLICAS,
  ERROR.REQUEST_TIMED_OUT,
];

/** For a request whose clients know of no leaders or replicas: whatever a failover causes becomes `errorCode`. */
export function retriableAs(errorCode: number, error: unknown): Refusal {
  const refusal = refusalOf(error);
  return PASSING_CODES.includes(refusal.errorCode) ? new Refusal(errorCode, refusal.errorMessage) : refusal;
}

/** For a change to the catalog. Admin clients retry NOT_CONTROLLER, and report a timeout, whose outcome is open. */
export function adminRefusalOf(error: unknown): Refusal {
  const refusal = refusalOf(error);
  return refusal.errorCode === ERROR.REQUEST_TIMED_OUT ? refusal : retriableAs(ERROR.NOT_CONTROLLER, refusal);
}
