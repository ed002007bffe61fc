/**
 * Finds where two copies of a partition part. Each batch carries the epoch of the leader that appended it, and
 * an epoch has one process that leads. So two logs that share a batch's epoch and offset agree up to there.
 */
import { giveBack } from "../../common/buffer-pool";
import { hasCode } from "../../common/errors";
import { baseOffsetOf, endOffsetOf, leaderEpochOf } from "../../records/batch-header";
import type { Divergence, Tip } from "./messages";
import type { Replica } from "./store";

type Searchable = Pick<Replica, "startOffset" | "endOffset" | "spans">;

export interface BatchEnd {
  readonly endOffset: number;
  readonly epoch: number;
}

export interface BatchPlace extends BatchEnd {
  readonly baseOffset: number;
}

/** It saves a restarted replica a read for each of its small topics, and its leader another. */
function knownLastBatch({ spans, endOffset }: Searchable): BatchEnd | undefined {
  const epoch = spans.at(-1)?.log.lastEpoch;
  return epoch === undefined ? undefined : { epoch, endOffset };
}

/** The first batch that ends after `offset`. */
export async function batchAfter(replica: Searchable, offset: number): Promise<BatchPlace | undefined> {
  for (const { endOffset, log } of replica.spans) {
    if (endOffset <= offset) continue;
    const batch = await log.read(offset, 1);
    if (batch.length === 0) continue;
    const place = {
      baseOffset: baseOffsetOf(batch),
      endOffset: endOffsetOf(batch),
      epoch: leaderEpochOf(batch),
    };
    giveBack(batch);
    return place;
  }
  return undefined;
}

/** The last batch of `epoch` or an earlier one. Mostly that is the log's last, so the search begins there. */
export async function lastBatchUpTo(replica: Searchable, epoch: number): Promise<BatchEnd | undefined> {
  const known = knownLastBatch(replica);
  if (known && known.epoch <= epoch) return known;
  let last: BatchPlace | undefined;
  let [low, high] = [replica.startOffset, replica.endOffset];
  let metDamage = false;
  // A mirror is slow and may be down, so it is asked only if the answer lies there.
  const localFrom = Math.max(low, ...replica.spans.map(({ log }) => log.localFrom ?? 0));
  const nextProbe = (): number =>
    Math.floor(((localFrom < high ? Math.max(low, localFrom) : low) + high) / 2);
  for (let probe = high - 1; low < high; probe = nextProbe()) {
    const batch = await batchAfter(replica, probe).catch((error) => {
      if (!hasCode(error, "DATA_DAMAGED")) throw error;
      metDamage = true;
      return soundBatchAfter(replica, probe);
    });
    if (batch && batch.baseOffset < high && batch.epoch <= epoch) {
      last = batch;
      low = batch.endOffset;
    } else high = Math.min(probe, batch?.baseOffset ?? probe);
  }
  // A damaged batch's epoch is unknown, so this fails if that batch could be the answer.
  if (metDamage) await batchAfter(replica, low);
  return last;
}

async function soundBatchAfter(replica: Searchable, offset: number): Promise<BatchPlace | undefined> {
  for (let from = offset; ; ) {
    try {
      return await batchAfter(replica, from);
    } catch (error) {
      const span = replica.spans.find(({ endOffset }) => endOffset > from);
      if (!span || !hasCode(error, "DATA_DAMAGED")) throw error;
      const [damaged] = await span.log.entries(from, 1);
      from = damaged?.endOffset ?? span.endOffset;
    }
  }
}

export async function tipOf(replica: Replica): Promise<Tip> {
  const last = await lastBatchUpTo(replica, Number.POSITIVE_INFINITY);
  const { topicId, index, startOffset, endOffset, activeEngine: engine, spans } = replica;
  const holes = spans
    .map((span, at): [number, number] => [spans[at - 1]?.endOffset ?? 0, span.startOffset])
    .filter(([from, to]) => from < to);
  const [lastEpoch, lastEnd] = last ? [last.epoch, last.endOffset] : [-1, 0];
  return { topicId, index, startOffset, endOffset, engine, lastEpoch, lastEnd, holes };
}

/** On the leader. Nothing if the follower can go on from its tip. */
export async function findDivergence(replica: Replica, tip: Tip): Promise<Divergence | undefined> {
  const { topicId, index } = tip;
  if (tip.endOffset === 0) return undefined;
  if (tip.endOffset <= replica.startOffset) {
    const first = await batchAfter(replica, replica.startOffset);
    if (!first || first.baseOffset >= tip.endOffset) return undefined;
    return { topicId, index, epoch: -1, endOffset: 0, nextOffset: first.baseOffset };
  }
  let agreed = { epoch: tip.lastEpoch, endOffset: Math.max(tip.lastEnd, replica.startOffset) };
  let sharesLastBatch = tip.lastEnd <= replica.startOffset;
  if (!sharesLastBatch) {
    // If that one is damaged, a later one of its epoch vouches for it.
    const known = knownLastBatch(replica);
    const same = known?.epoch === tip.lastEpoch ? known : await soundBatchAfter(replica, tip.lastEnd - 1);
    const last = same?.epoch === tip.lastEpoch ? same : await lastBatchUpTo(replica, tip.lastEpoch);
    sharesLastBatch = last?.epoch === tip.lastEpoch && last.endOffset >= tip.lastEnd;
    if (!sharesLastBatch) agreed = last ?? { epoch: -1, endOffset: replica.startOffset };
  }
  if (sharesLastBatch && tip.lastEnd === tip.endOffset) return undefined;

  // Offsets that the follower skipped carry no epoch, so they count only if the leader has nothing there.
  const { endOffset: end } = replica;
  const next = await batchAfter(replica, agreed.endOffset);
  const nextOffset = Math.min(end, next?.baseOffset ?? end);
  if (sharesLastBatch && nextOffset >= tip.endOffset) return undefined;
  const { epoch, endOffset } = agreed;
  return { topicId, index, epoch, endOffset, nextOffset };
}
