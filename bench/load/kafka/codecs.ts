/**
 * The generator speaks the last versions with fixed-width fields, so that it can patch a request in place
 * and check a response without decoding it.
 */
import { ERROR } from "../../../engine/protocols/kafka/errors";
import { APIS } from "../../../engine/protocols/kafka/wire/apis";
import { clientCodec } from "../../../server/demo/kafka-client";

export const PRODUCE = clientCodec(APIS.Produce, 7);
export const FETCH = clientCodec(APIS.Fetch, 11);
export const METADATA = clientCodec(APIS.Metadata, 8);
export const LIST_OFFSETS = clientCodec(APIS.ListOffsets, 5);
export const CREATE_TOPICS = clientCodec(APIS.CreateTopics, 4);
export const DELETE_TOPICS = clientCodec(APIS.DeleteTopics, 3);
export const DESCRIBE_CONFIGS = clientCodec(APIS.DescribeConfigs, 3);
export const INCREMENTAL_ALTER_CONFIGS = clientCodec(APIS.IncrementalAlterConfigs, 0);
export const FIND_COORDINATOR = clientCodec(APIS.FindCoordinator, 2);
export const SASL_HANDSHAKE = clientCodec(APIS.SaslHandshake, 1);
export const SASL_AUTHENTICATE = clientCodec(APIS.SaslAuthenticate, 1);

export interface ClientCodec<Request, Response> {
  write(request: Request): Buffer;
  read(bytes: Buffer, start: number, end?: number): Response;
}

export const REQUEST_TIMEOUT_MS = 120_000;

export function requireNoError(call: string, errorCode: number, detail?: string | null): void {
  if (errorCode !== 0) throw new Error(`${call} failed with Kafka error ${errorCode} ${detail ?? ""}`.trim());
}

const NOT_YET: readonly number[] = [
  ERROR.COORDINATOR_LOAD_IN_PROGRESS,
  ERROR.COORDINATOR_NOT_AVAILABLE,
  ERROR.NOT_COORDINATOR,
  ERROR.CONCURRENT_TRANSACTIONS,
];

/** False if a coordinator says to try again. Throws on any other error. */
export function isAccepted(call: string, errorCode: number): boolean {
  if (NOT_YET.includes(errorCode)) return false;
  requireNoError(call, errorCode);
  return true;
}
