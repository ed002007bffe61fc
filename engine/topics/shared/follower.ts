import { setTimeout as sleep } from "node:timers/promises";
import { CATALOG_GROUP } from "../../cluster/group-ids";
import { BrokerError, hasCode, messageOf, shuttingDown } from "../../common/errors";
import type { Logger } from "../../common/logger";
import { waitAtMost } from "../../common/patience";
import type { Partition } from "../types";
import type { Copy } from "./copy";
import { loadEntries } from "./load";
import { OffsetWaiters } from "./offset-waiters";
import { LEASE_MS, nextSerial, type PollAnswer, RENEWAL_MS, type SharedTableHost } from "./protocol";
import type { Source } from "./source";

const RETRY_MS = 50;
const FAULT_RETRY_MS = 2_000;
/** To load a table from a new leader. */
const LOAD_MS = 2_000;
const FAREWELL_MS = 500;
/** Far below the day for which compaction keeps the tombstones that a copy needs to catch up. */
const MAX_ABSENCE_MS = 60 * 60 * 1000;

/** Keeps this node's copy of a shared table current. */
export class Follower {
  private leaseEndsAt = 0;
  /** Of the log that the copy was loaded from. */
  private history: number | undefined;
  private caughtUpAt = 0;
  private becomingCurrent: Promise<void> | undefined;
  private readonly leaseWaiters = new OffsetWaiters();
  private readonly topicWaiters = new OffsetWaiters();
  private readonly closing = new AbortController();

  constructor(
    private readonly host: SharedTableHost,
    private readonly name: string,
    private readonly copy: Copy,
    private readonly source: Source,
    private readonly logger: Logger,
  ) {
    const { cluster } = host;
    cluster.serve(`${name}.isAbsent`, () => cluster.knowsTopics && !this.partition);
    if (!cluster.isClustered && !this.partition) this.onAbsent(Number.POSITIVE_INFINITY);
    void this.run();
  }

  get partition(): Partition | undefined {
    const topic = this.host.topics.find(this.name, "internal");
    return topic && this.host.topics.partition(topic, 0);
  }

  get isCurrent(): boolean {
    return this.leaseEndsAt === Number.POSITIVE_INFINITY || performance.now() < this.leaseEndsAt;
  }

  /** All who wait share one timer. */
  async whenCurrent(): Promise<void> {
    if (this.isCurrent) return;
    if (this.closing.signal.aborted) throw shuttingDown();
    this.becomingCurrent ??= this.leaseWaiters
      .wait(0, this.host.cluster.failoverMs + LOAD_MS)
      .then((isCurrent) => {
        if (!isCurrent) throw new BrokerError("LEADER_NOT_READY", `This node is behind on ${this.name}`);
      })
      .finally(() => {
        this.becomingCurrent = undefined;
      });
    await this.becomingCurrent;
  }

  onTopicMade(): void {
    this.topicWaiters.onReached(0);
  }

  /** Gives the lease back, so that no write waits for it to run out. */
  async close(): Promise<void> {
    this.closing.abort();
    this.leaseEndsAt = 0;
    for (const waiters of [this.leaseWaiters, this.topicWaiters]) waiters.failAll(shuttingDown());
    const { partition } = this;
    if (!partition || !this.host.cluster.isClustered) return;
    const farewell = this.poll(partition, undefined).catch(() => {});
    await waitAtMost(FAREWELL_MS, farewell);
  }

  private async run(): Promise<void> {
    const { signal } = this.closing;
    // The table's owner must be whole before it is told of any entry.
    await Promise.resolve();
    while (!signal.aborted) {
      try {
        const { partition } = this;
        await (partition ? this.follow(partition) : this.awaitTopic());
      } catch (error) {
        if (signal.aborted) return;
        const isFault = !(error instanceof BrokerError) || hasCode(error, "DATA_DAMAGED");
        const fields = { table: this.name, error: messageOf(error) };
        if (isFault) this.logger.error(fields, "A table did not load, and will be tried again");
        await sleep(isFault ? FAULT_RETRY_MS : RETRY_MS, undefined, { signal }).catch(() => {});
      }
    }
  }

  /** A table that nobody has made is current too. Its first leader waits out this lease as it would any other. */
  private async awaitTopic(): Promise<void> {
    const { cluster } = this.host;
    if (cluster.isClustered) {
      const askedAt = performance.now();
      const leader = await cluster.confirmLeader(CATALOG_GROUP);
      const isAbsent = await cluster.call<boolean>(leader, `${this.name}.isAbsent`, undefined, LEASE_MS / 4);
      if (isAbsent) this.onAbsent(askedAt + LEASE_MS - RENEWAL_MS);
    }
    if (this.partition || this.closing.signal.aborted) return;
    await this.topicWaiters.wait(0, cluster.isClustered ? RENEWAL_MS : Number.POSITIVE_INFINITY);
  }

  private onAbsent(leaseEndsAt: number): void {
    // An empty copy is that of a new log, so the first changes come one by one, as later ones do.
    this.history = 0;
    this.caughtUpAt = Date.now();
    this.takeLease(leaseEndsAt);
  }

  private async follow(partition: Partition): Promise<void> {
    const { copy } = this;
    if (this.history === undefined) return this.load(partition);
    const askedAt = performance.now();
    const answer = await this.poll(partition, copy.offset);
    this.closing.signal.throwIfAborted();
    if (!this.canContinueFrom(answer)) {
      this.history = undefined;
      this.leaseEndsAt = 0;
      return;
    }
    await copy.apply(answer.batches);
    if (copy.offset < answer.endOffset) return;
    this.caughtUpAt = Date.now();
    if (answer.leaseMs > 0) this.takeLease(askedAt + answer.leaseMs);
  }

  private canContinueFrom({ history, startOffset, endOffset }: PollAnswer): boolean {
    const { offset } = this.copy;
    if (history !== this.history || offset < startOffset || offset > endOffset) return false;
    return this.isCurrent || offset === endOffset || Date.now() - this.caughtUpAt < MAX_ABSENCE_MS;
  }

  private async load(partition: Partition): Promise<void> {
    const { signal } = this.closing;
    const { entries, offset, history } = await loadEntries({
      bounds: () => this.poll(partition, undefined),
      read: (offset, endOffset) => {
        signal.throwIfAborted();
        return this.source.read.call(partition, { offset, endOffset });
      },
    });
    signal.throwIfAborted();
    await this.copy.replace(entries, offset);
    this.history = history;
    this.caughtUpAt = Date.now();
  }

  private poll(partition: Partition, offset: number | undefined): Promise<PollAnswer> {
    const leaseLeftMs = Math.max(0, this.leaseEndsAt - performance.now());
    return this.source.poll.call(partition, { ...nextSerial(this.host.cluster), offset, leaseLeftMs });
  }

  private takeLease(endsAt: number): void {
    if (this.closing.signal.aborted) return;
    this.leaseEndsAt = Math.max(this.leaseEndsAt, endsAt);
    if (this.isCurrent) this.leaseWaiters.onReached(0);
  }
}
