import { setImmediate as nextTurn } from "node:timers/promises";
import { SerialByKey } from "../../../common/serial";
import type { QueueDefinition, Queues } from "../../../queues/types";
import type { Change } from "../../../topics/internal-table";
import type { SubscriptionTable } from "../subscriptions/subscription-table";
import type { Subscription } from "../subscriptions/types";
import type { SessionCalls } from "./session-calls";
import { findSessionQueue } from "./session-queue";
import { type Claim, sessionGone } from "./session-shard";
import type { ConnectionId } from "./stored";
import type { Closure, ConnectRequest, EndReason, Session, SessionClient } from "./types";

/** What the sessions held on one node share. */
export class Holdings<Client extends SessionClient> {
  /** By serial: from before the connect is sent, until the coordinator is known to have no such connection. */
  readonly sessions = new Map<number, HeldSession<Client>>();
  readonly writes = new SerialByKey<number>();
  readonly edits = new SerialByKey<number>();
  readonly closes = new SerialByKey<number>();

  constructor(
    readonly calls: SessionCalls,
    readonly subscriptions: SubscriptionTable<Client>,
    readonly queues: Queues,
  ) {}
}

/** A session as its connection's node holds it. */
export class HeldSession<Client extends SessionClient> implements Session {
  id = "";
  isResumed = false;
  state: "opening" | "open" | "closing" | "ended" = "opening";
  private opening: Promise<unknown> | undefined;
  private closure: Closure | undefined;
  private values: Map<string, Buffer> | undefined;
  /** The writes that wait for the one in flight. Only one is, so a retry cannot change their order. */
  private unsent: { changes: Map<string, Buffer | null>; committed: Promise<void> } | undefined;
  /** Those of a write that failed go with the next, since later changes may rest on them. */
  private unstored: readonly Change[] | undefined;

  constructor(
    private readonly holdings: Holdings<Client>,
    readonly clientId: string,
    readonly connection: ConnectionId,
    readonly shard: number,
    private readonly client: Client,
  ) {}

  get queue(): QueueDefinition | undefined {
    return findSessionQueue(this.holdings.queues, this.id);
  }

  private get claim(): Claim {
    return { clientId: this.clientId, connection: this.connection };
  }

  open(request: ConnectRequest, newId: string): Promise<Session> {
    const opening = this.connect(request, newId);
    this.opening = opening;
    return opening;
  }

  takeValues(): Map<string, Buffer> {
    const values = this.values ?? new Map();
    this.values = undefined;
    return values;
  }

  write(changes: readonly Change[]): Promise<void> {
    if (!this.unsent) {
      const merged = new Map<string, Buffer | null>();
      const committed = this.holdings.writes.run(this.connection.serial, async () => {
        await Promise.resolve();
        this.unsent = undefined;
        const all = [...(this.unstored ? new Map([...this.unstored, ...merged]) : merged)];
        this.unstored = all;
        await this.holdings.calls.write(this.shard, [this.claim, all]);
        this.unstored = undefined;
      });
      this.unsent = { changes: merged, committed };
    }
    for (const [key, value] of changes) this.unsent.changes.set(key, value && Buffer.from(value));
    return this.unsent.committed;
  }

  subscribe(subscriptions: readonly Subscription[]): Promise<boolean[]> {
    return this.edit(async (has) => {
      const seen = new Set<string>();
      const areNew = subscriptions.map(({ filter }) => seen.size < seen.add(filter).size && !has(filter));
      await this.holdings.calls.subscribe(this.shard, [this.claim, subscriptions]);
      return areNew;
    });
  }

  unsubscribe(filters: readonly string[]): Promise<boolean[]> {
    return this.edit(async (has) => {
      const seen = new Set<string>();
      const existed = filters.map((filter) => seen.size < seen.add(filter).size && has(filter));
      await this.holdings.calls.unsubscribe(this.shard, [this.claim, filters]);
      return existed;
    });
  }

  async close(closure: Closure): Promise<void> {
    if (this.state === "closing" || this.state === "ended") return;
    this.state = "closing";
    this.closure = closure;
    this.holdings.subscriptions.detach(this.id, this.client);
    await this.storeClosure();
  }

  /** If it fails the session stays `closing`, and the roll call tries again. */
  async storeClosure(): Promise<void> {
    const { calls, closes, sessions } = this.holdings;
    const { serial } = this.connection;
    if (closes.isBusy(serial)) return;
    const store = async (): Promise<void> => {
      await this.whenQuiet();
      await calls.disconnect(this.shard, [this.claim, this.closure as Closure]);
      sessions.delete(serial);
    };
    await closes.run(serial, store).catch(() => {});
  }

  /** Resolves with its closure if it had closed by itself. */
  async end(reason: EndReason): Promise<Closure | undefined> {
    // The turn lets whoever opened it take it up first.
    if (this.opening) await Promise.allSettled([this.opening]).then(() => nextTurn());
    if (this.state === "open") {
      this.state = "ended";
      this.holdings.subscriptions.detach(this.id, this.client);
      this.holdings.sessions.delete(this.connection.serial);
      await Promise.allSettled([this.client.onSessionEnded(reason)]);
    }
    await this.holdings.writes.run(this.connection.serial, async () => {});
    return this.closure;
  }

  private async connect(request: ConnectRequest, newId: string): Promise<Session> {
    const { calls, subscriptions } = this.holdings;
    try {
      const opened = await calls.connect(this.shard, { ...request, connection: this.connection, newId });
      if (opened.isResumed && !subscriptions.isCurrent) await subscriptions.whenCurrent();
      this.id = opened.id;
      this.isResumed = opened.isResumed;
      this.values = opened.values;
      this.state = "open";
      subscriptions.attach(this.id, this.client);
      return this;
    } catch (error) {
      // The connect may have been stored. Its client was never let in, so it leaves no will.
      void this.close({ publishesWill: false });
      throw error;
    } finally {
      setImmediate(() => {
        this.opening = undefined;
      });
    }
  }

  private edit(change: (has: (filter: string) => boolean) => Promise<boolean[]>): Promise<boolean[]> {
    const { edits, subscriptions } = this.holdings;
    if (this.state !== "open") return Promise.reject(sessionGone());
    return edits.run(this.connection.serial, async () => {
      if (!subscriptions.isCurrent) await subscriptions.whenCurrent();
      const result = await change((filter) => subscriptions.find(this.id, filter) !== undefined);
      if (!subscriptions.isCurrent) await subscriptions.whenCurrent();
      return result;
    });
  }

  private async whenQuiet(): Promise<void> {
    const { serial } = this.connection;
    for (const work of [this.holdings.writes, this.holdings.edits])
      if (work.isBusy(serial)) await work.run(serial, async () => {});
  }
}
