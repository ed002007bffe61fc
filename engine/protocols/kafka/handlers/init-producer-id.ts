import type { Handler } from "../context";
import { ERROR, retriableAs } from "../errors";

/** A producer with no transactional id gets a fresh id every time, even when it names its old one. */
export const initProducerId: Handler<"InitProducerId"> = async (_request, { node }) => {
  try {
    return { producerId: await node.broker.allocateProducerId(), producerEpoch: 0 };
  } catch (error) {
    return retriableAs(ERROR.COORDINATOR_LOAD_IN_PROGRESS, error);
  }
};
