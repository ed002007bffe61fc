import { BrokerError, messageOf } from "../../common/errors";

export type EtcdFailure =
  /** No connection could be made, so the request had no effect. */
  | "unsent"
  /** No answer came, or one that says that the member cannot serve now. A write may still land. */
  | "unanswered"
  /** The token has expired, or the member never knew it. The request had no effect. */
  | "loggedOut"
  /** A wrong login, certificate or address, which waiting does not cure. */
  | "misconfigured"
  | "leaseGone"
  /** Any other refusal, such as a full quota. */
  | "refused";

export class EtcdError extends Error {
  override readonly name = "EtcdError";

  constructor(
    readonly failure: EtcdFailure,
    message: string,
  ) {
    super(message);
  }
}

export const failedAs = (error: unknown, ...failures: EtcdFailure[]): error is EtcdError =>
  error instanceof EtcdError && failures.includes(error.failure);

export const unavailable = (cause: unknown): BrokerError =>
  new BrokerError("COORDINATOR_UNAVAILABLE", `etcd is unavailable: ${messageOf(cause)}`, { cause });

/** etcd gives one status code to several of these, so only its texts tell them apart. */
const FAILURE_BY_TEXT: readonly (readonly [RegExp, EtcdFailure, advice?: string])[] = [
  [/invalid auth token|revision of auth store is old/, "loggedOut"],
  [
    /user name is empty|permission denied/,
    "misconfigured",
    "it asks for a login that may read and write the prefix",
  ],
  [/authentication failed|authentication is not enabled/, "misconfigured"],
  [/CommonName/, "misconfigured", "use a client certificate without a common name"],
  [/lease not found/, "leaseGone"],
  [/space exceeded/, "refused", "compact and defragment it, then disarm its alarm"],
  [/too large|too many operations|revision has been compacted/, "refused"],
];

/** For an answer that is no success. A plain 4xx comes from something other than etcd's gateway. */
export function errorOfAnswer(endpoint: string, text: string, plainStatus?: number): EtcdError {
  const isForeign = plainStatus !== undefined && plainStatus < 500 && plainStatus !== 429;
  const [, failure, advice] =
    FAILURE_BY_TEXT.find(([pattern]) => pattern.test(text)) ??
    (isForeign
      ? [text, "misconfigured", "it must be the client URL of etcd 3.4 or later, with enable-grpc-gateway on"]
      : [text, "unanswered"]);
  return new EtcdError(failure, `${endpoint} answered "${text}"${advice ? `: ${advice}` : ""}`);
}

export function errorOfSocket(endpoint: string, error: NodeJS.ErrnoException, connected: boolean): EtcdError {
  if (!/^(ERR_SSL_|ERR_TLS_|UNABLE_TO_|EPROTO$)|CERT/.test(error.code ?? "")) {
    return new EtcdError(connected ? "unanswered" : "unsent", `${endpoint}: ${error.message || error.code}`);
  }
  // OpenSSL wraps its reason in codes and a source position.
  const reason = /SSL routines:[^:]*:([^:]+)/.exec(error.message)?.[1] ?? error.message;
  return new EtcdError("misconfigured", `TLS with ${endpoint} failed: ${reason}`);
}
