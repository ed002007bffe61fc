/** Logging in. librdkafka uses SASL only if SaslHandshake 0 is advertised. */
import { errorCode, errorMessage } from "../common-fields";
import { type Api, array, bytes, int64, string, struct } from "../schema";

export const SASL_APIS = {
  SaslHandshake: {
    key: 17,
    minVersion: 0,
    maxVersion: 1,
    flexibleSince: Number.POSITIVE_INFINITY,
    request: struct({ mechanism: string }),
    response: struct({ errorCode, mechanisms: array(string) }),
  },

  SaslAuthenticate: {
    key: 36,
    minVersion: 0,
    maxVersion: 2,
    flexibleSince: 2,
    request: struct({ token: bytes }),
    response: struct({ errorCode, errorMessage, token: bytes, sessionLifetimeMs: int64.since(1) }),
  },
} satisfies Record<string, Api>;
