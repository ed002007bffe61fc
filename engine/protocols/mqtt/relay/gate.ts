/**
 * Sees to it that a write which some subscription may match finds a relay on its topic. A relay that is about to
 * go is marked first, on every node, and such writes then wait for the outcome. In the table of marks, the key is
 * the id of the relay's queue and the value one byte, the version (1).
 */
import { BrokerError } from "../../../common/errors";
import type { QueueDefinition } from "../../../queues/types";
import { rideOutFailover } from "../../../topics/routing/failover";
import { SharedTable } from "../../../topics/shared-table";
import type { Protocol, Topic } from "../../../topics/types";
import type { Backlogs } from "./backlogs";
import { RELAY_KIND, type RelayContext } from "./context";
import { FOR_ALL_FILTERS, NOT_FOR_LEADING_WILDCARDS } from "./origin";

const MARK = Buffer.of(1);

export class Gate {
  /** By topic id. */
  readonly relays = new Map<number, QueueDefinition>();
  /** The ids of the relays that are about to go. */
  readonly marked = new Set<string>();
  private readonly marks: SharedTable;
  private readonly opening = new Map<Topic, Promise<void>>();
  /** Comparing filters is too slow to do for each write. */
  private readonly overlaps = new WeakMap<readonly string[], { version: number; isFound: boolean }>();

  constructor(
    private readonly context: RelayContext,
    private readonly backlogs: Backlogs,
  ) {
    this.marks = new SharedTable(context, context.logger, {
      name: "mqtt-closing-relays",
      apply: (id, value) => void (value ? this.marked.add(id) : this.marked.delete(id)),
    });
    for (const relay of context.queues.all(RELAY_KIND)) this.onQueueAdded(relay);
    context.queues.watch(this);
  }

  get isCurrent(): boolean {
    const { subscriptions, queues } = this.context;
    return subscriptions.isCurrent && queues.isCurrent && this.marks.isCurrent;
  }

  onQueueAdded(queue: QueueDefinition): void {
    if (queue.kind === RELAY_KIND) this.relays.set(queue.topicId, queue);
  }

  onQueueRemoved(queue: QueueDefinition): void {
    if (this.relays.get(queue.topicId) === queue) this.relays.delete(queue.topicId);
  }

  /** Runs on a partition's leader before each write that a relay would pass on. The write waits for the result. */
  admit(topic: Topic, protocol: Protocol): Promise<void> | undefined {
    if (this.isOpen(topic, protocol)) return undefined;
    let opened = this.opening.get(topic);
    if (!opened) {
      opened = rideOutFailover(() => this.open(topic, protocol)).finally(() => this.opening.delete(topic));
      this.opening.set(topic, opened);
    }
    return opened.then(() => this.admit(topic, protocol));
  }

  /** Whether a subscription may match what the protocol writes to the topic. */
  isWanted({ name, settings }: Topic, protocol: Protocol): boolean {
    const { subscriptions } = this.context;
    if (subscriptions.count === 0) return false;
    const source = protocol === "kafka" || protocol === "amqp" ? NOT_FOR_LEADING_WILDCARDS : FOR_ALL_FILTERS;
    if (subscriptions.mayMatch(name, source)) return true;
    const { mqttFilters } = settings;
    if (mqttFilters.length === 0) return false;
    let overlap = this.overlaps.get(mqttFilters);
    if (overlap?.version !== subscriptions.version) {
      overlap = { version: subscriptions.version, isFound: subscriptions.mayOverlap(mqttFilters) };
      this.overlaps.set(mqttFilters, overlap);
    }
    return overlap.isFound;
  }

  /** Resolves when every node knows. */
  async setMarks(ids: readonly string[], isMarked: boolean): Promise<void> {
    if (ids.length > 0) await this.marks.write(ids.map((id) => [id, isMarked ? MARK : null]));
  }

  close(): Promise<void> {
    return this.marks.close();
  }

  private isOpen(topic: Topic, protocol: Protocol): boolean {
    const relay = this.relays.get(topic.id);
    if (relay) this.backlogs.note(relay);
    if (relay && !this.marked.has(relay.id) && this.marks.isCurrent && this.context.queues.isCurrent)
      return true;
    return this.context.subscriptions.isCurrent && !this.isWanted(topic, protocol);
  }

  private async open(topic: Topic, protocol: Protocol): Promise<void> {
    const { subscriptions, queues } = this.context;
    await subscriptions.whenCurrent();
    if (topic.deleted)
      throw new BrokerError("TOPIC_NOT_FOUND", `${JSON.stringify(topic.name)} has been deleted`);
    if (this.isOpen(topic, protocol)) return;
    await Promise.all([queues.whenCurrent(), this.marks.whenCurrent()]);
    if (!this.relays.has(topic.id))
      await queues.declare({ kind: RELAY_KIND, namespace: "default", name: topic.name, data: null });
    if (!this.isOpen(topic, protocol))
      throw new BrokerError(
        "LEADER_NOT_READY",
        `${JSON.stringify(topic.name)} is not ready for its MQTT subscribers`,
      );
  }
}
