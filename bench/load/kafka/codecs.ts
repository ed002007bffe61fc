/**
 * The generator speaks the last versions with fixed-width fields, so that it can patch a request in place
 * and check a response without decoding it.
 */
import { APIS } from "../../../engine/protocols/kafka/wire/apis";
import * as field from "../../../engine/protocols/kafka/wire/schema";
import { clientCodec } from "../../../server/demo/kafka-client";

export const PRODUCE = clientCodec(APIS.Produce, 7);
export const FETCH = clientCodec(APIS.Fetch, 11);
export const METADATA = clientCodec(APIS.Metadata, 8);
export const LIST_OFFSETS = clientCodec(APIS.ListOffsets, 5);
export const CREATE_TOPICS = clientCodec(APIS.CreateTopics, 4);
export const DELETE_TOPICS = clientCodec(APIS.DeleteTopics, 3);

/** Only Apache Kafka is asked this. */
export const INCREMENTAL_ALTER_CONFIGS = clientCodec(
  {
    key: 44,
    minVersion: 0,
    maxVersion: 0,
    flexibleSince: 1,
    request: field.struct({
      resources: field.structs({
        type: field.int8,
        name: field.string,
        configs: field.structs({ name: field.string, operation: field.int8, value: field.string }),
      }),
      validateOnly: field.boolean,
    }),
    response: field.struct({
      throttleTimeMs: field.int32,
      resources: field.structs({
        errorCode: field.int16,
        errorMessage: field.nullableString,
        type: field.int8,
        name: field.string,
      }),
    }),
  },
  0,
);

export const REQUEST_TIMEOUT_MS = 120_000;

export function requireNoError(call: string, errorCode: number, detail?: string | null): void {
  if (errorCode !== 0) throw new Error(`${call} failed with Kafka error ${errorCode} ${detail ?? ""}`.trim());
}
