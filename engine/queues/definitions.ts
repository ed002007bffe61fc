/**
 * Every queue's definition, on every node. In the table, the key is the JSON of `[kind, namespace, name]` and
 * the value that of `StoredDefinition`.
 */
import { groupSlotOf } from "../cluster/group-ids";
import { BrokerError } from "../common/errors";
import type { Logger } from "../common/logger";
import type { TableHost } from "../topics/internal-table";
import { SharedTable } from "../topics/shared-table";
import type { Namespace, Partition, Topic, Topics } from "../topics/types";
import type { QueueDefinition, QueueRules, QueueWatcher } from "./types";

export interface StoredDefinition {
  readonly version: 1;
  readonly id: string;
  readonly topicId: number;
  readonly createdAt: number;
  /** Its topic was made for it. */
  readonly owns: boolean;
  /** By partition, where it began. 0 for those not listed. */
  readonly starts: readonly number[];
  /** The leader epochs in which `starts` were found. */
  readonly startEpochs?: readonly number[];
  readonly rules: QueueRules;
  readonly data: unknown;
}

const NO_EPOCHS: readonly number[] = [];

type Name = readonly [kind: string, namespace: Namespace, name: string];

const NONE: readonly Definition[] = [];
const keyOf = (...name: Name): string => JSON.stringify(name);

export const queueGone = ({ name }: Pick<QueueDefinition, "name">): BrokerError =>
  new BrokerError("QUEUE_NOT_FOUND", `The queue ${JSON.stringify(name)} has been deleted`);

export class Definition implements QueueDefinition {
  readonly kind: string;
  readonly namespace: Namespace;
  readonly name: string;
  readonly id: string;
  readonly topicId: number;
  readonly createdAt: number;
  readonly owns: boolean;
  readonly starts: readonly number[];
  readonly startEpochs: readonly number[];
  readonly rules: QueueRules;
  readonly data: unknown;
  /** That of its topic, so that one node leads the queue's state and a topic made for it. */
  readonly slot: number;
  deleted = false;
  private knownInlet: Partition | undefined;

  constructor(
    private readonly topics: Topics,
    name: Name,
    stored: StoredDefinition,
  ) {
    [this.kind, this.namespace, this.name] = name;
    this.id = stored.id;
    this.topicId = stored.topicId;
    this.createdAt = stored.createdAt;
    this.owns = stored.owns;
    this.starts = stored.starts;
    this.startEpochs = stored.startEpochs ?? NO_EPOCHS;
    this.rules = stored.rules;
    this.data = stored.data;
    this.slot = groupSlotOf(this.name);
  }

  /** Absent if it has been deleted, or this node is behind on topics. */
  get topic(): Topic | undefined {
    const topic = this.topics.find(this.name, this.namespace);
    return topic?.id === this.topicId ? topic : undefined;
  }

  /** Where publishes go: one partition, since a queue keeps their order. */
  get inlet(): Partition | undefined {
    if (!this.knownInlet) {
      const { topic } = this;
      this.knownInlet = topic && this.topics.partition(topic, 0);
    }
    return this.knownInlet;
  }
}

export class Definitions {
  readonly table: SharedTable;
  readonly byId = new Map<string, Definition>();
  readonly watchers: QueueWatcher[] = [];
  private readonly byKey = new Map<string, Definition>();
  private readonly byTopic = new Map<number, readonly Definition[]>();

  constructor(
    private readonly host: TableHost & ConstructorParameters<typeof SharedTable>[0],
    logger: Logger,
  ) {
    const apply = (key: string, value: Buffer | null): void => this.apply(key, value);
    this.table = new SharedTable(host, logger, { name: "queue-definitions", apply });
  }

  find(...name: Name): Definition | undefined {
    return this.byKey.get(keyOf(...name));
  }

  onTopic(topicId: number): readonly Definition[] {
    return this.byTopic.get(topicId) ?? NONE;
  }

  /** Does nothing if the name is taken. */
  async add(name: Name, stored: StoredDefinition): Promise<void> {
    const key = keyOf(...name);
    await this.table.write([[key, Buffer.from(JSON.stringify(stored))]], [[key, null]]);
  }

  async remove(queue: Definition): Promise<void> {
    const key = keyOf(queue.kind, queue.namespace, queue.name);
    const value = this.table.get(key);
    // A table that is being reloaded may show a successor before `apply` has heard of it.
    if (value && JSON.parse(String(value)).id === queue.id)
      await this.table.write([[key, null]], [[key, value]]);
  }

  private apply(key: string, value: Buffer | null): void {
    const old = this.byKey.get(key);
    const stored: StoredDefinition | null = value && JSON.parse(String(value));
    if (old?.id === stored?.id) return;
    if (old) {
      old.deleted = true;
      this.byKey.delete(key);
      this.byId.delete(old.id);
      const others = this.onTopic(old.topicId).filter((each) => each !== old);
      if (others.length > 0) this.byTopic.set(old.topicId, others);
      else this.byTopic.delete(old.topicId);
      for (const watcher of this.watchers) watcher.onQueueRemoved(old);
    }
    if (!stored) return;
    const queue = new Definition(this.host.topics, JSON.parse(key), stored);
    this.byKey.set(key, queue);
    this.byId.set(queue.id, queue);
    this.byTopic.set(queue.topicId, [...this.onTopic(queue.topicId), queue]);
    for (const watcher of this.watchers) watcher.onQueueAdded(queue);
  }
}
