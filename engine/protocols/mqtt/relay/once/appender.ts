/**
 * Appends a batch of QoS 2 publishes at the partition's leader, each unless it is there already.
 *
 * A publisher takes a ticket before it first sends them. While that is valid, no other attempt at them can have
 * come here, so they are appended unseen. A repeat and a change of leader void all tickets, and the partition is
 * then searched first. So a first attempt that was held up, and comes after its repeat, adds nothing.
 */
import { setTimeout as sleep } from "node:timers/promises";
import { hasCode } from "../../../../common/errors";
import { Pacer } from "../../../../common/pacer";
import { SerialByKey } from "../../../../common/serial";
import { SetMap } from "../../../../common/set-map";
import { BatchBuilder } from "../../../../records/batch-builder";
import { batchesIn, endOffsetOf } from "../../../../records/batch-header";
import { isCompressed, recordAt } from "../../../../records/read-records";
import { RecordCursor } from "../../../../records/record-cursor";
import { rideOutFailover } from "../../../../topics/routing/failover";
import { changingHands, LeaderMethod, requireTerm, termOf } from "../../../../topics/routing/leader-method";
import { LeaderRead } from "../../../../topics/routing/leader-read";
import type { Partition } from "../../../../topics/types";
import { appendAsLeader, FORWARD_TIMEOUT_MS } from "../../../../topics/writes/publish";
import { HEADER } from "../../records/headers";
import type { RelayContext } from "../context";
import type { Gate } from "../gate";
import { publishIdOf } from "../origin";

const READ_BYTES = 1024 * 1024;
const COMMIT_POLL_MS = 5;
const COMMIT_POLLS = 200;
const MAX_REPEATS = 3;

export interface Ticket {
  /** Absent for a repeat. */
  readonly stamp: string | undefined;
  /** No attempt is stored below it. */
  readonly fromOffset: number;
}

interface Attempt extends Ticket {
  readonly batch: Buffer;
}

export class OnceAppender {
  private readonly tickets: LeaderRead<undefined, Ticket>;
  private readonly appends: LeaderMethod<Attempt, unknown>;
  private readonly searches = new SerialByKey<number>();
  /** By partition id. */
  private readonly inFlight = new SetMap<number, Promise<unknown>>();
  private repeats = 0;

  constructor(
    private readonly context: RelayContext,
    private readonly gate: Gate,
  ) {
    this.tickets = new LeaderRead(context, "mqtt.once.ticket", async (partition) => ({
      stamp: this.stampOf(partition),
      fromOffset: partition.highWatermark,
    }));
    this.appends = new LeaderMethod(context, "mqtt.once.append", FORWARD_TIMEOUT_MS, (partition, attempt) =>
      this.appendHere(partition, attempt),
    );
  }

  ticketFor(partition: Partition): Promise<Ticket> {
    return this.tickets.call(partition, undefined);
  }

  /** From any node, through a failover. Resolves when each of the batch's records is committed, once. */
  async append(partition: Partition, batch: Buffer, ticket: Ticket): Promise<unknown> {
    for (let repeats = 0; ; repeats++) {
      const attempt = {
        batch,
        fromOffset: ticket.fromOffset,
        stamp: repeats === 0 ? ticket.stamp : undefined,
      };
      try {
        return await rideOutFailover(this.context.cluster.failoverMs, () =>
          this.appends.call(partition, attempt),
        );
      } catch (error) {
        const isUnknown = hasCode(error, "OUTCOME_UNKNOWN") || hasCode(error, "NOT_LEADER");
        if (!isUnknown || repeats === MAX_REPEATS) throw error;
      }
    }
  }

  private stampOf(partition: Partition): string {
    return `${termOf(partition)}:${this.repeats}`;
  }

  private async appendHere(partition: Partition, { batch, stamp, fromOffset }: Attempt): Promise<unknown> {
    if (stamp === undefined) this.repeats++;
    const admitted = this.gate.admit(partition.topic, "mqtt");
    if (admitted) await admitted;
    if (stamp === this.stampOf(partition)) return this.track(partition, batch);

    return this.searches.run(partition.id, async () => {
      const term = termOf(partition);
      await Promise.allSettled(this.inFlight.get(partition.id));
      await whenCommitted(partition, term);
      const absent = await withoutStored(batch, partition, fromOffset);
      await this.gate.admit(partition.topic, "mqtt");
      requireTerm(partition, term);
      return absent && this.track(partition, absent);
    });
  }

  private async track(partition: Partition, batch: Buffer): Promise<unknown> {
    const appended = appendAsLeader(partition, batch, "mqtt");
    this.inFlight.add(partition.id, appended);
    return appended.finally(() => this.inFlight.delete(partition.id, appended));
  }
}

/** An append that timed out is in the log, and may yet be committed. */
async function whenCommitted(partition: Partition, term: string): Promise<void> {
  const { endOffset } = partition;
  for (let polls = 0; partition.highWatermark < endOffset; polls++) {
    if (polls === COMMIT_POLLS) throw changingHands(partition);
    await sleep(COMMIT_POLL_MS);
    requireTerm(partition, term);
  }
}

function idsIn(batch: Buffer): (string | undefined)[] {
  const ids: (string | undefined)[] = [];
  for (const cursor = new RecordCursor(batch); cursor.next(); ) ids.push(publishIdOf(cursor));
  return ids;
}

/** The records of `batch` that the partition lacks, if there are any. */
async function withoutStored(
  batch: Buffer,
  partition: Partition,
  fromOffset: number,
): Promise<Buffer | undefined> {
  const ids = idsIn(batch);
  const absent = new Set(ids);
  const { highWatermark } = partition;
  const pacer = new Pacer();
  for (
    let offset = fromOffset;
    absent.size > 0 && Math.max(offset, partition.startOffset) < highWatermark;
  ) {
    const run = await partition.read(Math.max(offset, partition.startOffset), READ_BYTES);
    if (run.length === 0) throw changingHands(partition);
    for (const stored of batchesIn(run)) {
      offset = endOffsetOf(stored);
      if (!isCompressed(stored) && stored.includes(HEADER.publishId))
        for (const id of idsIn(stored)) absent.delete(id);
    }
    if (pacer.due) await pacer.rest();
  }
  if (absent.size === 0) return undefined;
  const builder = new BatchBuilder();
  const cursor = new RecordCursor(batch);
  for (const id of ids) if (cursor.next() && absent.has(id)) builder.add(recordAt(cursor), cursor.attributes);
  return builder.seal();
}
