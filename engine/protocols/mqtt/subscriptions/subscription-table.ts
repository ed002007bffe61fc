import type { Logger } from "../../../common/logger";
import type { QueueDefinition } from "../../../queues/types";
import { SharedTable } from "../../../topics/shared-table";
import type { SharedEntries } from "../../../topics/shared-table-types";
import type { Broker } from "../../../types";
import { identityOf } from "../access/owner";
import { findSessionQueue } from "../sessions/session-queue";
import { SESSION_KIND } from "../sessions/types";
import { FilterIndex } from "./filter-index";
import { decodeHead, decodeSubscription, isKnownVersion, parseKey, TABLE_NAME } from "./stored";
import { KnownMember, KnownSubscriber } from "./subscriber";
import type { Grant, Member, QoS, Route, Source, Subscriptions } from "./types";

/** This node's copy of all subscriptions. Only a session's coordinator changes them, through `SubscriptionWriter`. */
export class SubscriptionTable<Client> implements Subscriptions<Client> {
  readonly entries: SharedEntries;
  readonly subscribers = new Map<string, KnownSubscriber<Client>>();
  private readonly index: FilterIndex<Client>;
  /** By session id, with or without subscriptions. */
  private readonly clients = new Map<string, Client>();

  constructor(
    private readonly broker: Broker,
    private readonly logger: Logger,
  ) {
    this.index = new FilterIndex(broker.nodeId);
    broker.queues.watch({
      onQueueAdded: (queue) => this.setQueue(queue, queue),
      onQueueRemoved: (queue) => this.setQueue(queue, undefined),
    });
    this.entries = new SharedTable(broker, logger, {
      name: TABLE_NAME,
      apply: (key, value) => this.apply(key, value),
    });
  }

  get isCurrent(): boolean {
    return this.entries.isCurrent && this.broker.queues.isCurrent && this.broker.access.store.isKnown;
  }

  get version(): number {
    return this.index.version + this.broker.access.version;
  }

  get count(): number {
    return this.index.count;
  }

  async whenCurrent(): Promise<void> {
    await Promise.all([
      this.entries.whenCurrent(),
      this.broker.queues.whenCurrent(),
      this.broker.access.whenKnown(),
    ]);
  }

  versionOf(topic: string): number {
    return this.index.versionOf(topic) + this.broker.access.version;
  }

  match(topic: string, qos: QoS, source?: Source): Route<Client> {
    return this.index.match(topic, qos, source);
  }

  membersOf(topic: string, source?: Source): readonly Member<Client>[] {
    return this.index.membersOf(topic, source);
  }

  grantOf(sessionId: string, topic: string, source?: Source): Grant | undefined {
    return this.subscribers.get(sessionId)?.grantOf(topic, source);
  }

  find(sessionId: string, filter: string): Member<Client> | undefined {
    return this.subscribers.get(sessionId)?.find(filter);
  }

  of(sessionId: string): Iterable<Member<Client>> {
    return this.subscribers.get(sessionId)?.members() ?? [];
  }

  mayMatch(topic: string, source?: Source): boolean {
    return this.index.mayMatch(topic, source);
  }

  mayOverlap(filters: readonly string[]): boolean {
    return filters.some((filter) => this.index.overlaps(filter));
  }

  attach(sessionId: string, client: Client): void {
    this.clients.set(sessionId, client);
    this.setClient(sessionId, client);
  }

  /** Does nothing if a later connection has the session. */
  detach(sessionId: string, client: Client): void {
    if (this.clients.get(sessionId) !== client) return;
    this.clients.delete(sessionId);
    this.setClient(sessionId, undefined);
  }

  close(): Promise<void> {
    return this.entries.close();
  }

  private setClient(sessionId: string, client: Client | undefined): void {
    const subscriber = this.subscribers.get(sessionId);
    if (!subscriber) return;
    subscriber.client = client;
    this.index.touch(subscriber);
  }

  private setQueue({ kind, name }: QueueDefinition, queue: QueueDefinition | undefined): void {
    const subscriber = kind === SESSION_KIND ? this.subscribers.get(name) : undefined;
    if (!subscriber) return;
    subscriber.queue = queue;
    this.index.touch(subscriber);
  }

  private apply(key: string, value: Buffer | null): void {
    if (value && !isKnownVersion(value)) {
      this.logger.error(
        { key },
        "A subscription was stored by a later release, and gets nothing from this node",
      );
      return;
    }
    const { sessionId, filter } = parseKey(key);
    const subscriber = this.subscribers.get(sessionId) ?? this.admit(sessionId);
    if (filter === undefined) {
      const head = value ? decodeHead(value) : undefined;
      subscriber.clientId = head?.clientId ?? "";
      subscriber.identity = head?.owner && identityOf(this.broker.access, head.owner, head.clientId);
      subscriber.generation = head?.generation ?? 0;
      subscriber.node = head?.node;
      this.index.touch(subscriber);
    } else this.replace(subscriber, filter, value);
    if (subscriber.clientId === "" && subscriber.count === 0) this.subscribers.delete(sessionId);
  }

  private admit(sessionId: string): KnownSubscriber<Client> {
    const subscriber = new KnownSubscriber<Client>(sessionId);
    subscriber.client = this.clients.get(sessionId);
    subscriber.queue = findSessionQueue(this.broker.queues, sessionId);
    this.subscribers.set(sessionId, subscriber);
    return subscriber;
  }

  private replace(subscriber: KnownSubscriber<Client>, filter: string, value: Buffer | null): void {
    const old = subscriber.find(filter);
    if (old) {
      subscriber.remove(old);
      this.index.remove(old);
    }
    if (!value) return;
    const member = new KnownMember(subscriber, decodeSubscription(filter, value));
    subscriber.add(member);
    this.index.add(member);
  }
}
