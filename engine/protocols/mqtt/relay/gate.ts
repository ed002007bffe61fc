/**
 * Sees to it that a write which some subscription may match finds a relay on its topic. A relay that is about to
 * go is marked first, on every node, and such writes then wait for the outcome. In the table of marks, the key is
 * the id of the relay's queue and the value one byte, the version (1).
 */
import { BrokerError } from "../../../common/errors";
import type { QueueDefinition } from "../../../queues/types";
import { topicDeleted } from "../../../topics/partition-reads";
import { rideOutFailover } from "../../../topics/routing/failover";
import { SharedTable } from "../../../topics/shared-table";
import type { Protocol, Topic } from "../../../topics/types";
import { TABLE_NAME as SUBSCRIPTIONS_TABLE } from "../subscriptions/stored";
import type { Backlogs } from "./backlogs";
import { RELAY_KIND, type RelayContext } from "./context";
import { FOR_ALL_FILTERS, NOT_FOR_LEADING_WILDCARDS } from "./origin";

const MARK = Buffer.of(1);
const STALE_PATIENCE_MS = 2_000;

export class Gate {
  /** By topic id. */
  readonly relays = new Map<number, QueueDefinition>();
  /** The ids of the relays that are about to go. */
  readonly marked = new Set<string>();
  private readonly marks: SharedTable;
  private readonly opening = new Map<Topic, Promise<void>>();
  /** Comparing filters is too slow to do for each write. */
  private readonly overlaps = new WeakMap<readonly string[], { version: number; isFound: boolean }>();
  private wasCurrent = false;
  private staleSince: number | undefined;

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
    if (!subscriptions.isCurrent || !queues.isCurrent || !this.marks.isCurrent) return false;
    this.wasCurrent = true;
    this.staleSince = undefined;
    return true;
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
      opened = rideOutFailover(this.context.cluster.failoverMs, () => this.open(topic, protocol)).finally(
        () => this.opening.delete(topic),
      );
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
    if (!this.isCurrent && !this.mayGoByStaleTables()) return false;
    const relay = this.relays.get(topic.id);
    if (relay) this.backlogs.note(relay);
    return (relay !== undefined && !this.marked.has(relay.id)) || !this.isWanted(topic, protocol);
  }

  /**
   * An outage of MQTT's tables must not stop a partition that can still commit. Nobody can subscribe while they
   * have no leader, so after a moment the last copy will do. So does none, where MQTT has never been used.
   */
  private mayGoByStaleTables(): boolean {
    if (!this.context.topics.find(SUBSCRIPTIONS_TABLE, "internal")) return true;
    this.staleSince ??= performance.now();
    return this.wasCurrent && performance.now() - this.staleSince > STALE_PATIENCE_MS;
  }

  private async open(topic: Topic, protocol: Protocol): Promise<void> {
    if (topic.deleted) throw topicDeleted(topic);
    if (this.isCurrent && !this.relays.has(topic.id) && this.isWanted(topic, protocol))
      await this.context.queues.declare({
        kind: RELAY_KIND,
        namespace: "default",
        name: topic.name,
        data: null,
      });
    if (this.isOpen(topic, protocol)) return;
    const name = JSON.stringify(topic.name);
    throw new BrokerError("LEADER_NOT_READY", `The topic ${name} is not ready for its MQTT subscribers`);
  }
}
