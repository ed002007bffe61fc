/** Reading and changing the configs of topics and brokers. */
import { errorCode, errorMessage, throttleTimeMs } from "../common-fields";
import { type Api, boolean, int8, nullableArray, nullableString, string, struct, structs } from "../schema";

/** The `type` of a resource. */
export const RESOURCE = { topic: 2, broker: 4 } as const;

const resource = { type: int8, name: string };
const altered = struct({ throttleTimeMs, resources: structs({ errorCode, errorMessage, ...resource }) });

export const CONFIG_APIS = {
  DescribeConfigs: {
    key: 32,
    minVersion: 1,
    maxVersion: 4,
    flexibleSince: 4,
    request: struct({
      resources: structs({ ...resource, configNames: nullableArray(string) }),
      includeSynonyms: boolean,
      includeDocumentation: boolean.since(3),
    }),
    response: struct({
      throttleTimeMs,
      resources: structs({
        errorCode,
        errorMessage,
        ...resource,
        configs: structs({
          name: string,
          value: nullableString,
          readOnly: boolean,
          source: int8,
          isSensitive: boolean,
          synonyms: structs({ name: string, value: nullableString, source: int8 }),
          type: int8.since(3),
          documentation: nullableString.since(3),
        }),
      }),
    }),
  },

  AlterConfigs: {
    key: 33,
    minVersion: 0,
    maxVersion: 2,
    flexibleSince: 2,
    request: struct({
      resources: structs({ ...resource, configs: structs({ name: string, value: nullableString }) }),
      validateOnly: boolean,
    }),
    response: altered,
  },

  IncrementalAlterConfigs: {
    key: 44,
    minVersion: 0,
    maxVersion: 1,
    flexibleSince: 1,
    request: struct({
      resources: structs({
        ...resource,
        configs: structs({ name: string, operation: int8, value: nullableString }),
      }),
      validateOnly: boolean,
    }),
    response: altered,
  },
} satisfies Record<string, Api>;
