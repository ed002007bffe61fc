/** Every Kafka message that the broker speaks. A family lists its fields in wire order, and only the tagged ones it uses. */
import { GROUP_APIS } from "../groups/wire/apis";
import { TRANSACTION_APIS } from "../transactions/wire";
import { CLUSTER_APIS } from "./families/cluster";
import { CONFIG_APIS } from "./families/configs";
import { RECORD_APIS } from "./families/records";
import { SASL_APIS } from "./families/sasl";
import { TOPIC_APIS } from "./families/topics";
import type { Sparse, ValueOf } from "./schema";

export const APIS = {
  ...RECORD_APIS,
  ...CLUSTER_APIS,
  ...SASL_APIS,
  ...TOPIC_APIS,
  ...CONFIG_APIS,
  ...GROUP_APIS,
  ...TRANSACTION_APIS,
};

export type ApiName = keyof typeof APIS;
export type RequestOf<Name extends ApiName> = ValueOf<(typeof APIS)[Name]["request"]>;
export type FullResponseOf<Name extends ApiName> = ValueOf<(typeof APIS)[Name]["response"]>;
export type ResponseOf<Name extends ApiName> = Sparse<FullResponseOf<Name>>;
/** What a response says of one topic. */
export type TopicResultOf<Name extends ApiName> =
  FullResponseOf<Name> extends { topics: readonly (infer Result)[] } ? Sparse<Result> : never;
