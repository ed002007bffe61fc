/** Turns any failure into a status and `{ code, message }`, for REST, tRPC and plain routes. */
import { TRPCError } from "@trpc/server";
import { getHTTPStatusCodeFromError } from "@trpc/server/http";
import { ZodError } from "zod";
import { BrokerError, type ErrorCode } from "../../engine/common/errors";
import { getRuntime } from "../runtime";
import { type Answer, jsonAnswer } from "./answer";
import { describeIssue } from "./issues";

type TrpcCode = TRPCError["code"];

const TRPC_CODES: Record<ErrorCode, TrpcCode> = {
  INVALID_ARGUMENT: "BAD_REQUEST",
  INVALID_TOPIC_NAME: "BAD_REQUEST",
  INVALID_PARTITIONS: "BAD_REQUEST",
  INVALID_REPLICAS: "BAD_REQUEST",
  INVALID_SETTING: "BAD_REQUEST",
  INVALID_RECORD: "BAD_REQUEST",
  CORRUPT_BATCH: "BAD_REQUEST",
  OFFSET_OUT_OF_RANGE: "BAD_REQUEST",
  TOPIC_NOT_FOUND: "NOT_FOUND",
  PARTITION_NOT_FOUND: "NOT_FOUND",
  SEGMENT_NOT_FOUND: "NOT_FOUND",
  GROUP_NOT_FOUND: "NOT_FOUND",
  CLIENT_NOT_FOUND: "NOT_FOUND",
  SESSION_NOT_FOUND: "NOT_FOUND",
  MESSAGE_NOT_FOUND: "NOT_FOUND",
  NODE_NOT_FOUND: "NOT_FOUND",
  REPLICA_GROUP_NOT_FOUND: "NOT_FOUND",
  JOB_NOT_FOUND: "NOT_FOUND",
  QUEUE_NOT_FOUND: "NOT_FOUND",
  QUEUE_EXISTS: "CONFLICT",
  EXCHANGE_NOT_FOUND: "NOT_FOUND",
  EXCHANGE_EXISTS: "CONFLICT",
  BINDING_NOT_FOUND: "NOT_FOUND",
  VHOST_NOT_FOUND: "NOT_FOUND",
  VHOST_EXISTS: "CONFLICT",
  QUEUE_IN_USE: "CONFLICT",
  QUEUE_NOT_EMPTY: "CONFLICT",
  QUEUE_FULL: "SERVICE_UNAVAILABLE",
  OPERATION_REFUSED: "CONFLICT",
  TOPIC_EXISTS: "CONFLICT",
  USER_EXISTS: "CONFLICT",
  USER_NOT_FOUND: "NOT_FOUND",
  RULE_NOT_FOUND: "NOT_FOUND",
  TOKEN_NOT_FOUND: "NOT_FOUND",
  UNAUTHENTICATED: "UNAUTHORIZED",
  FORBIDDEN: "FORBIDDEN",
  TOO_MANY_ATTEMPTS: "TOO_MANY_REQUESTS",
  RATE_LIMITED: "TOO_MANY_REQUESTS",
  LIMIT_REACHED: "CONFLICT",
  OUT_OF_ORDER_SEQUENCE: "CONFLICT",
  STALE_PRODUCER_EPOCH: "CONFLICT",
  INVALID_TRANSACTION_STATE: "CONFLICT",
  MESSAGE_TOO_LARGE: "PAYLOAD_TOO_LARGE",
  DATA_DAMAGED: "INTERNAL_SERVER_ERROR",
  STORAGE_FAILED: "INTERNAL_SERVER_ERROR",
  MIRROR_UNAVAILABLE: "SERVICE_UNAVAILABLE",
  DISK_FULL: "SERVICE_UNAVAILABLE",
  NOT_LEADER: "SERVICE_UNAVAILABLE",
  LEADER_NOT_READY: "SERVICE_UNAVAILABLE",
  NOT_ENOUGH_REPLICAS: "SERVICE_UNAVAILABLE",
  NODE_UNREACHABLE: "SERVICE_UNAVAILABLE",
  COORDINATOR_UNAVAILABLE: "SERVICE_UNAVAILABLE",
  // Not 503, which clients and proxies take as leave to send the request again.
  OUTCOME_UNKNOWN: "GATEWAY_TIMEOUT",
  CANNOT_START: "SERVICE_UNAVAILABLE",
  NOT_READY: "SERVICE_UNAVAILABLE",
  SHUTTING_DOWN: "SERVICE_UNAVAILABLE",
};

const MAX_ISSUES_SHOWN = 5;
const MAX_ISSUE_LENGTH = 300;

export interface ErrorBody {
  code: string;
  message: string;
}

function describeIssues({ issues }: ZodError): string {
  const shown = issues
    .slice(0, MAX_ISSUES_SHOWN)
    .map((issue) => describeIssue(issue).slice(0, MAX_ISSUE_LENGTH));
  return [...shown, ...(issues.length > shown.length ? ["and more"] : [])].join("; ");
}

/** An expected failure keeps its message. Anything else is a bug: it is logged, and the caller learns no more. */
export function toTrpcError(error: unknown): TRPCError {
  const refused = error instanceof TRPCError && error.code !== "INTERNAL_SERVER_ERROR";
  const cause = error instanceof TRPCError ? (error.cause ?? error) : error;
  if (cause instanceof BrokerError) {
    return new TRPCError({ code: TRPC_CODES[cause.code], message: cause.message, cause });
  }
  // A ZodError inside an internal error is about our own output, not the caller's input.
  if (cause instanceof ZodError && (refused || cause === error)) {
    return toTrpcError(new BrokerError("INVALID_ARGUMENT", describeIssues(cause)));
  }
  if (refused || error instanceof LoggedBug) return error;
  // From the request's signal: its client has left.
  if (cause instanceof DOMException && cause.name === "AbortError")
    return new TRPCError({ code: "CLIENT_CLOSED_REQUEST" });
  getRuntime().logger.error({ err: cause }, "A request failed unexpectedly");
  return new LoggedBug();
}

class LoggedBug extends TRPCError {
  constructor() {
    super({ code: "INTERNAL_SERVER_ERROR", message: "Internal error. The node's log has the details." });
  }
}

/** Takes what `toTrpcError` returned. */
export function errorBody(error: TRPCError): ErrorBody {
  return { code: error.cause instanceof BrokerError ? error.cause.code : error.code, message: error.message };
}

/** For a `BrokerError`, a `ZodError` about the input, a `TRPCError`, or a bug. */
export function errorAnswer(error: unknown, given?: Answer["headers"]): Answer {
  const known = toTrpcError(error);
  const headers = { ...given };
  if (known.code === "UNAUTHORIZED") headers["www-authenticate"] = 'Bearer realm="BraidMQ"';
  const retryAfterMs = known.cause instanceof BrokerError ? known.cause.retryAfterMs : undefined;
  if (retryAfterMs) headers["retry-after"] = `${Math.ceil(retryAfterMs / 1000)}`;
  return jsonAnswer(errorBody(known), getHTTPStatusCodeFromError(known), headers);
}
