import type { Partition } from "../../../topics/types";
import type { Handler } from "../context";
import { ERROR, Refusal, refusalOf } from "../errors";
import { epochAt } from "../leader-epochs";
import { findLedPartition } from "../topic-lookup";
import { READ_COMMITTED } from "../wire/families/records";
import { answerInTurn } from "./each";

const SPECIAL_TIME = { latest: -1, earliest: -2, newest: -3 } as const;
const FIRST_VERSION_WITH_EPOCHS = 4;
const FIRST_VERSION_WITH_OFFSET_NOT_AVAILABLE = 5;

interface Found {
  readonly offset: number;
  readonly timestamp?: number;
  readonly leaderEpoch?: number;
}

export const listOffsets: Handler<"ListOffsets"> = async (request, { node, version }) => ({
  topics: await answerInTurn(request.topics, async (name, { index, currentLeaderEpoch, timestamp }) => {
    const partition = findLedPartition(node.broker, name, index, currentLeaderEpoch);
    if (partition instanceof Refusal) return partition;
    // Its high watermark may be below one that the client has already seen.
    if (partition.role === "starting") return notCaughtUp(version);
    const found = await (request.isolationLevel === READ_COMMITTED ? findStable : find)(partition, timestamp);
    if (!found || version < FIRST_VERSION_WITH_EPOCHS) return found ?? {};
    return { ...found, leaderEpoch: await epochAt(partition, found.offset).catch(unknownEpoch) };
  }),
});

async function find(partition: Partition, timestamp: number): Promise<Found | undefined> {
  switch (timestamp) {
    case SPECIAL_TIME.latest:
      return { offset: partition.highWatermark };
    case SPECIAL_TIME.earliest:
      return { offset: partition.startOffset };
    case SPECIAL_TIME.newest:
      return partition.findNewest();
    default:
      if (timestamp >= 0) return partition.findByTime(timestamp);
      throw new Refusal(ERROR.UNSUPPORTED_VERSION, `Timestamp ${timestamp} has no meaning here`);
  }
}

async function findStable(partition: Partition, timestamp: number): Promise<Found | undefined> {
  if (timestamp === SPECIAL_TIME.earliest) return find(partition, timestamp);
  const { endOffset } = await partition.stableView();
  if (timestamp === SPECIAL_TIME.latest) return { offset: endOffset };
  const found = await find(partition, timestamp);
  return found && found.offset < endOffset ? found : undefined;
}

function notCaughtUp(version: number): Refusal {
  const isKnown = version >= FIRST_VERSION_WITH_OFFSET_NOT_AVAILABLE;
  return new Refusal(
    isKnown ? ERROR.OFFSET_NOT_AVAILABLE : ERROR.LEADER_NOT_AVAILABLE,
    "The leader is starting",
  );
}

/** The offset is of use without its epoch, so a batch that is damaged or has just expired fails nothing. */
function unknownEpoch(error: unknown): number {
  refusalOf(error);
  return -1;
}
