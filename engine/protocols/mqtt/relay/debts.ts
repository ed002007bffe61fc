/**
 * What the session queues that this node leads still refer to. Nothing is stored for it: it is read from the
 * queues themselves, each record once, and only when someone asks.
 */
import { BrokerError } from "../../../common/errors";
import { Pacer } from "../../../common/pacer";
import type { QueueDefinition } from "../../../queues/types";
import { batchesIn, endOffsetOf } from "../../../records/batch-header";
import { RecordCursor } from "../../../records/record-cursor";
import type { Hold, Partition } from "../../../topics/types";
import { SESSION_KIND, type SessionQueueData } from "../sessions/types";
import { partitionsOf, type RelayContext } from "./context";
import { isReference, referenceAt } from "./reference";

const READ_BYTES = 256 * 1024;

export const sourceKey = (topicId: number, partition: number): string => `${topicId}:${partition}`;

export interface Survey {
  /** By source key. */
  readonly holds: Map<string, Hold>;
  /** By replica group that has session queues, whether this node has looked at all of them. */
  readonly groups: Map<number, boolean>;
}

/** The references of a stretch of a session's queue: by source key, the lowest offset. */
interface Stretch {
  readonly lowest: Map<string, number>;
  endOffset: number;
}

/** The older stretch never grows, so it ends even if the session never catches up. */
interface Debt {
  readTo: number;
  stretches: Stretch[];
}

export class Debts {
  private readonly debts = new WeakMap<QueueDefinition, Debt>();

  constructor(private readonly context: RelayContext) {}

  /** Of all that was committed before the call. Calls must not overlap. */
  async survey(sources: ReadonlySet<string>): Promise<Survey> {
    const { context } = this;
    await context.queues.whenCurrent();
    const { holds, groups }: Survey = { holds: new Map(), groups: new Map() };
    const pacer = new Pacer();
    for (const queue of context.queues.all<SessionQueueData>(SESSION_KIND)) {
      if (pacer.due) await pacer.rest();
      const [partition] = partitionsOf(context, queue);
      if (!partition) continue;
      const stretches =
        partition.role === "leader" ? await this.stretchesOf(queue, partition, pacer) : undefined;
      const group = partition.replicaState.id;
      groups.set(group, groups.get(group) !== false && stretches !== undefined);
      for (const { lowest } of stretches ?? []) {
        for (const source of lowest.size < sources.size ? lowest.keys() : sources) {
          const offset = sources.has(source) ? lowest.get(source) : undefined;
          if (offset === undefined || offset >= (holds.get(source)?.offset ?? Number.POSITIVE_INFINITY))
            continue;
          holds.set(source, { offset, holder: `MQTT session ${JSON.stringify(queue.data.clientId)}` });
        }
      }
    }
    return { holds, groups };
  }

  /** Undefined if it cannot tell. */
  private async stretchesOf(
    queue: QueueDefinition,
    partition: Partition,
    pacer: Pacer,
  ): Promise<Stretch[] | undefined> {
    const { startOffset, highWatermark } = partition;
    if (startOffset >= highWatermark) {
      this.debts.delete(queue);
      return [];
    }
    const debt = this.debts.get(queue) ?? { readTo: 0, stretches: [] };
    this.debts.set(queue, debt);
    debt.stretches = debt.stretches.filter(({ endOffset }) => endOffset > startOffset);
    const newest = debt.stretches[1] ?? { lowest: new Map(), endOffset: 0 };
    try {
      while (Math.max(debt.readTo, partition.startOffset) < highWatermark) {
        debt.readTo = await readInto(newest, partition, Math.max(debt.readTo, partition.startOffset));
        if (pacer.due) await pacer.rest();
      }
      return debt.stretches;
    } catch (error) {
      if (!(error instanceof BrokerError)) throw error;
      return partition.topic.deleted ? [] : undefined;
    } finally {
      if (newest.lowest.size > 0 && debt.stretches.length < 2) debt.stretches.push(newest);
    }
  }
}

/** Returns where it stopped. */
async function readInto(stretch: Stretch, partition: Partition, offset: number): Promise<number> {
  let run: Buffer;
  try {
    run = await partition.read(offset, READ_BYTES);
  } catch (error) {
    if (partition.startOffset > offset) return offset;
    throw error;
  }
  if (run.length === 0) throw new BrokerError("NOT_LEADER", "A session's queue was cut short");
  let endOffset = offset;
  for (const batch of batchesIn(run)) {
    endOffset = endOffsetOf(batch);
    // A batch holds only references, or none.
    for (const cursor = new RecordCursor(batch); cursor.next() && isReference(cursor); ) {
      const reference = referenceAt(cursor);
      const source = sourceKey(reference.topicId, reference.partition);
      stretch.lowest.set(source, Math.min(reference.offset, stretch.lowest.get(source) ?? reference.offset));
      stretch.endOffset = endOffset;
    }
  }
  return endOffset;
}
