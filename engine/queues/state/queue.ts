import { setTimeout as sleep } from "node:timers/promises";
import { BrokerError } from "../../common/errors";
import type { Topic } from "../../topics/types";
import type { LinkEnd, Outcome } from "../consumers/link";
import type { QueueContext } from "../context";
import type { Definition } from "../definitions";
import type { ConsumerOptions, QueueKind, QueueStatus } from "../types";
import { Admissions, type Load } from "./admissions";
import { Backlog } from "./backlog";
import { Flow, MAX_UNSETTLED } from "./flow";
import type { Message } from "./message";
import { Purges } from "./purges";
import type { Reuse } from "./reuse";
import type { StoredState } from "./stored-state";
import { Subscription } from "./subscription";
import { Subscriptions } from "./subscriptions";

const MAX_TIMER_MS = 2 ** 31 - 1;
/** How long the consumers of an auto-delete queue have to follow it to a new home. */
const REJOIN_MS = 15_000;
/** How long a question waits for a backlog to be counted. After that it gets an estimate. */
const COUNT_PATIENCE_MS = 5_000;
const COUNT_POLL_MS = 10;

/** What a queue needs of the shard that it lives in. */
export interface QueueHome {
  /** Runs it before the turn ends. */
  schedule(queue: Queue): void;
  saveSoon(queue: Queue): void;
  /** Resolves when its present state is committed. */
  save(queue: Queue): Promise<void>;
  remove(queue: Definition): Promise<void>;
  /** Starts it again from its committed state, cut back. Its consumers follow, as to a new home. */
  rewind(queue: Queue, reuse: Reuse): void;
}

/** A queue at its home. */
export class Queue {
  readonly backlog: Backlog;
  readonly admissions = new Admissions();
  isClosed = false;
  isScheduled = false;
  isDirty = false;
  private readonly subscriptions: Subscriptions;
  private readonly flow: Flow;
  private readonly purges: Purges;
  private readonly polling = new Set<Subscription>();
  private hadConsumer: boolean;
  /** The write that says it is being consumed, which every delivery follows. */
  private announced: Promise<void> | undefined;
  /** When it is deleted, unless it has a consumer by then. */
  private abandonedAt = Number.POSITIVE_INFINITY;
  private timer: NodeJS.Timeout | undefined;
  private timerAt = Number.POSITIVE_INFINITY;
  private wasUsed = true;
  private holdsBuffers = false;

  constructor(
    private readonly context: QueueContext,
    private readonly home: QueueHome,
    readonly definition: Definition,
    readonly topic: Topic,
    private readonly kind: QueueKind,
    stored: StoredState,
  ) {
    const owner = {
      wake: () => this.wake(),
      onLost: () => this.onChanged(),
      onReuse: (reuse: Reuse) => home.rewind(this, reuse),
    };
    this.backlog = new Backlog(context, definition, topic, kind, owner, stored);
    this.subscriptions = new Subscriptions(definition);
    this.flow = new Flow(definition, kind, this.backlog, this.subscriptions, this, stored.totals);
    this.purges = new Purges(stored.purges);
    this.hadConsumer = stored.hadConsumer;
    this.touch();
    if (definition.rules.autoDelete && stored.hadConsumer) this.abandonedAt = Date.now() + REJOIN_MS;
    if (stored.isConsumed) this.onChanged();
    this.wake();
  }

  get consumerCount(): number {
    return this.subscriptions.consumers.size;
  }

  wake(): void {
    if (!this.isScheduled) this.home.schedule(this);
  }

  onChanged(): void {
    if (!this.isDirty && !this.isClosed) this.home.saveSoon(this);
  }

  run(): void {
    if (this.isClosed) return;
    const { backlog, flow, topic } = this;
    const deliveredBefore = flow.totals.delivered;
    backlog.refresh();
    const dueAt = flow.run();
    for (const track of backlog.tracks) track.rest(this.subscriptions.all.size > 0);
    if (this.polling.size > 0) this.endFruitlessPolls();
    this.armTimer(Math.min(dueAt, this.abandonedAt));
    this.holdsBuffers = true;
    const delivered = flow.totals.delivered - deliveredBefore;
    if (delivered <= 0) return;
    this.wasUsed = true;
    if (!this.kind.isIncidental)
      this.context.traffic.onDelivered?.(
        topic,
        topic.storage.engine,
        this.kind.protocol,
        delivered,
        flow.deliveredBytes,
      );
    flow.deliveredBytes = 0;
  }

  /** Runs every second. Returns whether the queue has nothing in memory that its stored state lacks. */
  tidy(): boolean {
    if (this.backlog.lacksPartitions) this.wake();
    if (!this.wasUsed && this.holdsBuffers) {
      this.holdsBuffers = false;
      for (const track of this.backlog.tracks) track.shed();
    }
    const isIdle = !this.wasUsed && !this.isDirty && this.subscriptions.all.size === 0;
    this.wasUsed = false;
    return isIdle;
  }

  touch(): void {
    const { expiresMs } = this.definition.rules;
    this.wasUsed = true;
    if (expiresMs === undefined || this.consumerCount > 0) return;
    this.abandonedAt = Date.now() + expiresMs;
    this.armTimer(this.abandonedAt);
  }

  async subscribe(options: ConsumerOptions, nodeId: number, end: LinkEnd): Promise<Subscription> {
    if (options.takesOver) {
      for (const other of [...this.subscriptions.all]) {
        void other.close({ mayReturn: true });
        other.lose(new BrokerError("QUEUE_IN_USE", "Another consumer has taken the queue over"));
      }
    }
    this.subscriptions.checkAdmits(options);
    const subscription = new Subscription(this, options, nodeId, end);
    this.subscriptions.add(subscription);
    if (!options.polls) {
      this.abandonedAt = Number.POSITIVE_INFINITY;
      if (!this.hadConsumer) this.onChanged();
      this.hadConsumer = true;
    }
    if (!this.announced) {
      this.onChanged();
      this.announced = this.home.save(this);
    }
    await this.announced;
    return subscription;
  }

  onRoom(subscription: Subscription): void {
    this.subscriptions.offer(subscription);
    this.wake();
  }

  onPoll(subscription: Subscription): void {
    this.touch();
    this.polling.add(subscription);
    this.onRoom(subscription);
  }

  settle(message: Message, outcome: Outcome): void {
    this.flow.settle(message, outcome);
  }

  async onCancelled(subscription: Subscription, mayReturn: boolean): Promise<void> {
    this.subscriptions.cancel(subscription);
    this.wake();
    if (subscription.options.polls || this.consumerCount > 0) return;
    this.touch();
    if (!this.definition.rules.autoDelete) return;
    this.abandonedAt = Math.min(this.abandonedAt, Date.now() + REJOIN_MS);
    if (!mayReturn) await this.home.remove(this.definition);
  }

  onClosed(subscription: Subscription): void {
    this.subscriptions.all.delete(subscription);
    if (this.subscriptions.all.size > 0) return;
    this.announced = undefined;
    this.onChanged();
  }

  whenStored(): Promise<void> {
    return this.home.save(this);
  }

  admit(ticket: string, batches: readonly Load[]): boolean[] {
    const { backlog, definition } = this;
    this.run();
    const ready = { count: backlog.readyCount, bytes: backlog.readyBytes };
    return this.admissions.reserve(ticket, definition.rules, ready, this.subscriptions.room, batches);
  }

  /** With a ticket that it has seen, it only gives the same answer. */
  async purge(ticket: string): Promise<number> {
    const { ready } = await this.freshStatus();
    const earlierCount = this.purges.countOf(ticket);
    if (earlierCount === undefined) {
      for (const track of this.backlog.tracks) track.purge();
      this.purges.add(ticket, ready);
      this.onChanged();
      this.wake();
    }
    await this.whenStored();
    return earlierCount ?? ready;
  }

  /** As of all that was committed before the call. */
  async freshStatus(): Promise<QueueStatus> {
    const { backlog } = this;
    await backlog.catchUp();
    const deadline = performance.now() + COUNT_PATIENCE_MS;
    const isEstimated = backlog.followCount();
    while (isEstimated() && !backlog.problem && !this.isClosed && performance.now() < deadline)
      await sleep(COUNT_POLL_MS);
    this.run();
    return this.status();
  }

  status(): QueueStatus {
    const { backlog, flow, subscriptions } = this;
    const atCapacity = `${MAX_UNSETTLED.toLocaleString("en")} messages are unacknowledged or delayed, so no more are taken`;
    return {
      node: this.context.processes.own.nodeId,
      ready: backlog.readyCount,
      unacked: backlog.takenCount - flow.delayedCount - (flow.deadLetters?.count ?? 0),
      delayed: flow.delayedCount,
      endOffset: backlog.tracks.reduce((sum, { source }) => sum + source.endOffset, 0),
      oldest: backlog.oldest,
      consumers: [...subscriptions.consumers].map((each) => ({
        label: each.options.label,
        node: each.nodeId,
        prefetch: each.options.prefetch,
        unacked: each.unacked,
        acked: each.acked,
        active: subscriptions.isActive(each),
      })),
      totals: { ...flow.totals, dropped: { ...flow.totals.dropped } },
      problem: backlog.problem ?? flow.deadLetters?.problem ?? (flow.isAtCapacity ? atCapacity : undefined),
    };
  }

  toStored(): StoredState {
    const { tracks } = this.backlog;
    return {
      version: 1,
      partitions: tracks.map((track) => track.toStored()),
      isConsumed: this.subscriptions.all.size > 0 || tracks.some((track) => track.hasUnknownDoubts),
      hadConsumer: this.hadConsumer,
      totals: this.flow.totals,
      purges: this.purges.toStored(),
    };
  }

  /** Without an error, its consumers look for its next home. */
  close(error?: BrokerError): void {
    this.isClosed = true;
    clearTimeout(this.timer);
    for (const { source } of this.backlog.tracks) source.close();
    for (const subscription of [...this.subscriptions.all]) subscription.lose(error);
  }

  private endFruitlessPolls(): void {
    const { backlog } = this;
    const isWaiting = backlog.readyCount > 0 && !backlog.problem && !this.flow.isAtCapacity;
    for (const subscription of this.polling) {
      if (!isWaiting) subscription.endPoll(undefined);
      if (!subscription.answerPoll) this.polling.delete(subscription);
    }
  }

  private armTimer(time: number): void {
    if (time >= this.timerAt) return;
    clearTimeout(this.timer);
    this.timerAt = time;
    this.timer = setTimeout(() => this.onTimer(), Math.min(MAX_TIMER_MS, time - Date.now())).unref();
  }

  private onTimer(): void {
    this.timerAt = Number.POSITIVE_INFINITY;
    // The timer comes again if this fails.
    if (Date.now() >= this.abandonedAt) this.removeAsAbandoned().catch(() => {});
    this.wake();
  }

  /** A write comes first: a node that wakes from a pause may be deposed, and the queue in use at its new home. */
  private async removeAsAbandoned(): Promise<void> {
    const retryAt = Date.now() + REJOIN_MS;
    this.abandonedAt = retryAt;
    this.onChanged();
    await this.whenStored();
    if (this.abandonedAt === retryAt) await this.home.remove(this.definition);
  }
}
