import { expires } from "../../../topics/settings";
import type { Broker } from "../../../types";
import type { Handler } from "../context";
import { ERROR, Refusal, refusalOf } from "../errors";
import { findLedPartition, NOT_LEADER } from "../topic-lookup";
import { startEach } from "./each";

const HIGH_WATERMARK = -1;
const NEGATIVE = new Refusal(ERROR.OFFSET_OUT_OF_RANGE, "The offset is negative");
const ONLY_COMPACTED = new Refusal(
  ERROR.POLICY_VIOLATION,
  "The topic's cleanup.policy does not include delete",
);

export const deleteRecords: Handler<"DeleteRecords"> = async (request, { node }) => ({
  topics: await startEach(request.topics, async ({ name, partitions }) => ({
    name,
    partitions: await startEach(partitions, async ({ index, offset }) => ({
      index,
      ...(await deleteBefore(node.broker, name, index, offset).catch(refusalOf)),
    })),
  })),
});

async function deleteBefore(
  broker: Broker,
  name: string,
  index: number,
  offset: number,
): Promise<{ lowWatermark: number } | Refusal> {
  const partition = findLedPartition(broker, name, index);
  if (partition instanceof Refusal) return partition;
  if (partition.role === "starting") return NOT_LEADER;
  if (!expires(partition.topic.settings)) return ONLY_COMPACTED;
  if (offset < HIGH_WATERMARK) return NEGATIVE;
  await partition.deleteBefore(offset === HIGH_WATERMARK ? partition.highWatermark : offset);
  return { lowWatermark: partition.startOffset };
}
