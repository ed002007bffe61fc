import type { Handler } from "../context";
import { ERROR } from "../errors";

const TRANSACTION_KEY_TYPE = 1;

/** Clients retry "coordinator not available" for ever. This error they show to the user. */
export const findCoordinator: Handler<"FindCoordinator"> = async ({ keyType, keys }) => {
  const refusal = {
    errorCode: ERROR.UNSUPPORTED_VERSION,
    errorMessage:
      keyType === TRANSACTION_KEY_TYPE
        ? "BraidMQ does not support transactions: unset transactional.id"
        : "BraidMQ does not support consumer groups: unset group.id and assign partitions",
  };
  return { ...refusal, coordinators: keys.map((key) => ({ key, ...refusal })) };
};
