/**
 * Rows are published in rounds: while one is being synced, the next is read. A partition has one batch in
 * flight at a time, so it keeps the file's order, and a failure leaves no hole in it.
 */
import { setTimeout as sleep } from "node:timers/promises";
import type { Admin, NewMessage, TopicView } from "../../../engine/admin/types";
import { BrokerError } from "../../../engine/common/errors";
import { BATCH_HEADER_BYTES } from "../../../engine/records/record";
import { checkRow, partitionOf } from "./placement";
import type { Row } from "./row";

const ROUND_BYTES = 1024 * 1024;
/** The engine packs a batch in one go, and other clients wait meanwhile. */
const BATCH_MESSAGES = 500;
/** The rate may have been raised by then. */
const MAX_PAUSE_MS = 1000;

export interface Published {
  count: number;
  duplicates: number;
}

interface Batch {
  readonly messages: NewMessage[];
  sizeBytes: number;
}

class Round {
  readonly batchesByPartition = new Map<number, Batch[]>();
  sizeBytes = 0;

  constructor(
    private readonly topic: TopicView,
    readonly firstLine: number,
  ) {}

  add(row: Row): void {
    const rowBytes = checkRow(row, this.topic);
    const partition = partitionOf(row, this.topic);
    const batches = this.batchesByPartition.get(partition) ?? [];
    let batch = batches.at(-1);
    if (
      !batch ||
      batch.messages.length === BATCH_MESSAGES ||
      batch.sizeBytes + rowBytes > this.topic.maxMessageBytes
    ) {
      batch = { messages: [], sizeBytes: BATCH_HEADER_BYTES };
      batches.push(batch);
      this.batchesByPartition.set(partition, batches);
    }
    batch.messages.push(row.message);
    batch.sizeBytes += rowBytes;
    this.sizeBytes += rowBytes;
  }
}

async function* roundsOf(rows: AsyncIterable<Row[]>, topic: TopicView): AsyncGenerator<Round> {
  let round: Round | undefined;
  for await (const piece of rows) {
    for (const row of piece) {
      round ??= new Round(topic, row.line);
      round.add(row);
      if (round.sizeBytes < ROUND_BYTES) continue;
      yield round;
      round = undefined;
    }
  }
  if (round) yield round;
}

function stopped(reason: unknown, round: Round, { count }: Published): unknown {
  if (!(reason instanceof BrokerError)) return reason;
  const progress = `Every row before line ${round.firstLine} is in the topic, and later ones may be`;
  return new BrokerError(
    reason.code,
    `The import stopped after ${count} messages. ${progress}. ${reason.message}`,
  );
}

async function publishAtUsersRate(
  target: Pick<Admin, "publish">,
  request: Parameters<Admin["publish"]>[0],
): ReturnType<Admin["publish"]> {
  for (;;) {
    try {
      return await target.publish(request);
    } catch (error) {
      if (!(error instanceof BrokerError) || error.retryAfterMs === undefined) throw error;
      await sleep(Math.min(error.retryAfterMs, MAX_PAUSE_MS));
    }
  }
}

export async function publishRows(
  target: Pick<Admin, "publish">,
  topic: TopicView,
  rows: AsyncIterable<Row[]>,
): Promise<Published> {
  const total: Published = { count: 0, duplicates: 0 };

  async function publishRound(round: Round): Promise<void> {
    const outcomes = await Promise.allSettled(
      Array.from(round.batchesByPartition, async ([partition, batches]) => {
        for (const { messages } of batches) {
          const { count, duplicates } = await publishAtUsersRate(target, {
            name: topic.name,
            partition,
            messages,
          });
          total.count += count;
          total.duplicates += duplicates;
        }
      }),
    );
    const failure = outcomes.find((outcome) => outcome.status === "rejected");
    if (failure) throw stopped(failure.reason, round, total);
  }

  let inFlight = Promise.resolve();
  for await (const round of roundsOf(rows, topic)) {
    await inFlight;
    inFlight = publishRound(round);
    // A failure surfaces at the next `await`, and must not count as unhandled until then.
    inFlight.catch(() => {});
  }
  await inFlight;
  return total;
}
