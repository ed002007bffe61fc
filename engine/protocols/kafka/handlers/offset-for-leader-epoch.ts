import type { Handler } from "../context";
import { Refusal } from "../errors";
import { endOfEpoch } from "../leader-epochs";
import { findLedPartition } from "../topic-lookup";
import { answerInTurn } from "./each";

export const offsetForLeaderEpoch: Handler<"OffsetForLeaderEpoch"> = async (request, { node }) => ({
  topics: await answerInTurn(request.topics, async (name, { index, currentLeaderEpoch, epoch }) => {
    const partition = findLedPartition(node.broker, name, index, currentLeaderEpoch);
    return partition instanceof Refusal ? partition : endOfEpoch(partition, epoch);
  }),
});
