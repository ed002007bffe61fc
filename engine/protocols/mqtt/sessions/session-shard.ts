/**
 * The coordinator of one shard's client ids. The record is the truth, and is committed first; subscriptions
 * and the queue follow it, and `Leftovers` mends what a crash in between leaves.
 */

import type { Access } from "../../../access";
import { BrokerError } from "../../../common/errors";
import type { Logger } from "../../../common/logger";
import { requireWithinLimit } from "../../../common/node-limits";
import { waitAtMost } from "../../../common/patience";
import { SerialByKey } from "../../../common/serial";
import type { Process, Queues } from "../../../queues/types";
import type { Change, ShardState, ShardWriter } from "../../../topics/internal-table";
import { inherits } from "../access/owner";
import type { SessionHead } from "../subscriptions/stored";
import type { SubscriptionWriter } from "../subscriptions/subscription-writer";
import type { Subscription } from "../subscriptions/types";
import { DueWills } from "./due-wills";
import { ensureSessionQueue } from "./session-queue";
import { SessionRecords } from "./session-records";
import { type ConnectionId, isHeldBy, processKeyOf, type SessionRecord, TABLE } from "./stored";
import {
  type Arrival,
  afterClose,
  afterConnect,
  afterTime,
  type Transition,
  UNANNOUNCED,
} from "./transitions";
import type { Closure, EndReason, SessionHooks } from "./types";

/** A device's "offline" must not follow its "online", but a will that is stuck must not keep it out. */
const WILL_PATIENCE_MS = 3_000;

export interface ShardContext {
  readonly access: Access;
  readonly queues: Queues;
  readonly subscriptions: SubscriptionWriter;
  readonly hooks: SessionHooks;
  readonly logger: Logger;
  /** Tells a connection that it has ended. Resolves with its closure if it was closing anyway. Never rejects. */
  evict(connection: ConnectionId, reason: EndReason): Promise<Closure | undefined>;
  /** Removes an ended session's subscriptions, and begins to delete its queue. Never rejects. */
  discard(sessionId: string): Promise<void>;
  onOutOfStep(): void;
}

export interface Claim {
  readonly clientId: string;
  readonly connection: ConnectionId;
}

export interface Opened {
  readonly id: string;
  readonly isResumed: boolean;
  readonly values: Map<string, Buffer> | undefined;
}

/** All the connections that a process has in one shard, of those with serials up to `upTo`. */
export interface RollCall {
  readonly process: Process;
  readonly serials: readonly number[];
  readonly upTo: number;
}

export const headOf = ({ clientId, owner, generation, connection }: SessionRecord): SessionHead => ({
  clientId,
  owner,
  generation,
  node: connection?.nodeId,
});

export const sessionGone = (): BrokerError =>
  new BrokerError("OPERATION_REFUSED", "The session no longer belongs to this connection");

export class SessionShard implements ShardState {
  readonly records: SessionRecords;
  readonly wills: DueWills;
  /** By client id. Values are written outside it, so that a connection can finish while its successor waits. */
  readonly turns = new SerialByKey<string>();

  constructor(
    readonly writer: ShardWriter,
    private readonly context: ShardContext,
  ) {
    this.wills = new DueWills(writer, context.hooks, context.logger);
    this.records = new SessionRecords(writer, this.wills, (clientId) => {
      // A failed write ends this state, and the next sets its own timers.
      this.change(clientId, (record) => afterTime(record, Date.now())).catch(() => {});
    });
  }

  connect(arrival: Arrival): Promise<Opened> {
    const { clientId } = arrival;
    return this.turns.run(clientId, async () => {
      const { access } = this.context;
      if (!access.store.isKnown) await access.whenKnown();
      const old = this.records.byClient.get(clientId);
      if (!old) requireWithinLimit("MQTT sessions", this.records.byClient.size + 1, TABLE.shardCount);
      let record = old;
      if (!record || !isHeldBy(record, arrival.connection)) {
        const cleanStart = !inherits(access, old?.owner, arrival.owner) || arrival.cleanStart;
        const before = old && (await this.vacate(old, "takenOver"));
        const next = afterConnect(before, { ...arrival, cleanStart }, Date.now());
        record = next.record;
        await this.records.replace(clientId, record, next.willOf);
        if (old && old.id !== record.id) await this.context.discard(old.id);
      } else await this.writer.settled();
      const isResumed = record.generation > 1;
      if (isResumed) await this.context.subscriptions.moveHead(record.id, headOf(record));
      const willsOut = this.wills.whenOut(clientId);
      if (willsOut) await waitAtMost(WILL_PATIENCE_MS, willsOut);
      return { id: record.id, isResumed, values: isResumed ? this.records.valuesOf(clientId) : undefined };
    });
  }

  async disconnect({ clientId, connection }: Claim, closure: Closure): Promise<void> {
    await this.change(clientId, (record) =>
      isHeldBy(record, connection) ? afterClose(record, closure, Date.now()) : undefined,
    );
  }

  /** Ends the session as its expiry would, unless another has followed it. */
  delete(clientId: string, sessionId: string): Promise<void> {
    return this.change(clientId, async (record) => {
      if (record.id !== sessionId) return undefined;
      const before = await this.vacate(record, "deleted");
      return { record: null, willOf: before.willOf ?? before.record ?? undefined };
    });
  }

  async writeValues(claim: Claim, changes: readonly Change[]): Promise<void> {
    this.claimed(claim);
    await this.records.writeValues(claim.clientId, changes);
  }

  subscribe(claim: Claim, subscriptions: readonly Subscription[]): Promise<void> {
    return this.turns.run(claim.clientId, async () => {
      const record = this.claimed(claim);
      if (subscriptions.some(({ qos }) => qos > 0))
        await ensureSessionQueue(this.context.queues, record.id, record.clientId);
      await this.context.subscriptions.subscribe(record.id, headOf(record), subscriptions);
    });
  }

  unsubscribe(claim: Claim, filters: readonly string[]): Promise<void> {
    return this.turns.run(claim.clientId, async () => {
      const record = this.claimed(claim);
      await this.context.subscriptions.unsubscribe(record.id, headOf(record), filters);
    });
  }

  /** Closes the process's connections that it no longer has, and resolves with those that have no session. */
  async reconcile({ process, serials, upTo }: RollCall): Promise<number[]> {
    const recorded = this.records.byProcess.get(processKeyOf(process));
    const strangers = serials.filter((serial) => !recorded?.has(serial));
    const present = new Set(serials);
    const absent = [...(recorded ?? [])].filter(([serial]) => serial <= upTo && !present.has(serial));
    await Promise.all(absent.map(([, record]) => this.disconnect(record as Claim, UNANNOUNCED)));
    await this.writer.settled();
    return strangers;
  }

  close(): void {
    this.records.close();
    this.wills.close();
  }

  private claimed({ clientId, connection }: Claim): SessionRecord {
    const record = this.records.byClient.get(clientId);
    if (!record || !isHeldBy(record, connection)) throw sessionGone();
    return record;
  }

  private async vacate(record: SessionRecord, reason: EndReason): Promise<Transition> {
    if (!record.connection) return afterTime(record, Date.now());
    const closure = await this.context.evict(record.connection, reason);
    return afterClose(record, closure ?? UNANNOUNCED, Date.now());
  }

  /** For changes that leave the session offline or ended. */
  private change(
    clientId: string,
    decide: (record: SessionRecord) => Transition | undefined | Promise<Transition | undefined>,
  ): Promise<void> {
    return this.turns.run(clientId, async () => {
      const old = this.records.byClient.get(clientId);
      const next = old && (await decide(old));
      if (!next) return this.writer.settled();
      const { record, willOf } = next;
      const { context } = this;
      await this.records.replace(clientId, record, willOf);
      if (record) await context.subscriptions.moveHead(record.id, headOf(record)).catch(context.onOutOfStep);
      else await context.discard(old.id);
    });
  }
}
