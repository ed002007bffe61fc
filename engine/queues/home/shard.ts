import { BrokerError, messageOf } from "../../common/errors";
import type { ShardState, ShardWriter } from "../../topics/internal-table";
import type { QueueContext } from "../context";
import { type Definition, queueGone } from "../definitions";
import { Queue, type QueueHome } from "../state/queue";
import { type Reuse, rewound } from "../state/reuse";
import { decodeState, encodeState, storedPartitionOf } from "../state/stored-state";
import type { QueueKind } from "../types";
import type { SaveClock } from "./save-clock";

/** Whether it has work to do while nobody asks for anything. */
function staysLoaded({ rules }: Definition, kind: QueueKind): boolean {
  const hasRules = Object.keys(rules).some((rule) => rule !== "boundTo");
  return hasRules || (kind.ttlMsOf ?? kind.delayMsOf) !== undefined;
}

/** The queues of one slot, while this node leads their state. One with nothing to do is only its stored bytes. */
export class HomeShard implements ShardState, QueueHome {
  private readonly loaded = new Map<string, Queue>();
  private readonly stops = new Map<string, () => void>();
  private readonly removals = new Map<string, Promise<void>>();
  private scheduled: Queue[] = [];
  private readonly dirty = new Set<Queue>();
  /** By id: the write that is under way. */
  private readonly saving = new Map<string, Promise<void>>();
  private isClosed = false;

  /** `committed` holds each queue's state by its id. */
  constructor(
    private readonly context: QueueContext,
    readonly committed: Map<string, Buffer>,
    private readonly writer: ShardWriter,
    private readonly clock: SaveClock,
  ) {}

  queueOf(definition: Definition): Queue {
    const known = this.loaded.get(definition.id);
    if (definition.deleted || this.removals.has(definition.id)) throw queueGone(definition);
    if (known) return known;
    const { topic } = definition;
    const kind = this.context.kinds.get(definition.kind);
    if (!topic || !kind || this.isClosed)
      throw new BrokerError(
        "LEADER_NOT_READY",
        `The queue ${JSON.stringify(definition.name)} is not served yet`,
      );
    const queue = new Queue(
      this.context,
      this,
      definition,
      topic,
      kind,
      decodeState(this.committed.get(definition.id)),
    );
    this.loaded.set(definition.id, queue);
    return queue;
  }

  /** False once its removal has begun. */
  serves(definition: Definition): boolean {
    return !definition.deleted && !this.removals.has(definition.id) && definition.topic !== undefined;
  }

  /** Starts whatever the queue does by itself. Returns false if that must be tried again. */
  adopt(definition: Definition): boolean {
    const kind = this.context.kinds.get(definition.kind);
    if (definition.deleted || this.stops.has(definition.id) || this.removals.has(definition.id)) return true;
    if (!kind || !definition.topic) return false;
    if (staysLoaded(definition, kind)) this.queueOf(definition);
    else if (!kind.onHome) return true;
    this.stops.set(definition.id, kind.onHome?.(definition) ?? (() => {}));
    return true;
  }

  /** Its definition has gone. */
  forget(id: string): void {
    const queue = this.loaded.get(id);
    if (queue) this.unload(queue, queueGone(queue.definition));
    this.stop(id);
    if (this.committed.delete(id) || this.saving.has(id)) void this.writer.write([[id, null]]);
  }

  /** The topic goes first: a definition that a crash leaves without one is removed at the next look. */
  remove(definition: Definition): Promise<void> {
    const { topics, definitions } = this.context;
    const removeBoth = async (): Promise<void> => {
      const { topic } = definition;
      if (definition.owns && topic?.origin === "queue" && !definition.deleted)
        await topics.delete(topic, "queue");
      await definitions.remove(definition);
    };
    let removal = this.removals.get(definition.id);
    if (!removal) {
      // A turn later, since deleting the topic calls back here.
      removal = Promise.resolve()
        .then(removeBoth)
        .finally(() => this.removals.delete(definition.id));
      this.removals.set(definition.id, removal);
    }
    return removal;
  }

  rewind(queue: Queue, reuse: Reuse): void {
    const { definition, backlog } = queue;
    const state = decodeState(this.committed.get(definition.id));
    const partitions = backlog.tracks.map((_, index) => {
      const stored = storedPartitionOf(state, definition, index);
      return index === reuse.index ? rewound(stored, reuse) : stored;
    });
    this.committed.set(definition.id, encodeState({ ...state, partitions }));
    this.unload(queue);
    if (this.serves(definition)) this.queueOf(definition).onChanged();
  }

  schedule(queue: Queue): void {
    queue.isScheduled = true;
    if (this.scheduled.push(queue) === 1) queueMicrotask(() => this.runScheduled());
  }

  saveSoon(queue: Queue): void {
    queue.isDirty = true;
    this.dirty.add(queue);
    this.clock.soon(this);
  }

  save(queue: Queue): Promise<void> {
    if (queue.isClosed) return Promise.reject(new BrokerError("NOT_LEADER", "The queue has left this node"));
    const { id } = queue.definition;
    if (!queue.isDirty) return this.saving.get(id) ?? Promise.resolve();
    queue.isDirty = false;
    this.dirty.delete(queue);
    const state = encodeState(queue.toStored());
    this.clock.onSaved(state.length);
    const saved = this.writer.write([[id, state]]).then(() => {
      if (this.saving.get(id) === saved) this.saving.delete(id);
      if (queue.definition.deleted) return;
      this.committed.set(id, state);
      for (const { source } of queue.backlog.tracks) this.context.topics.onHoldMoved(source.partition);
    });
    // A failure ends the shard's state, and so reaches every queue.
    saved.catch(() => {});
    this.saving.set(id, saved);
    return saved;
  }

  async saveAll(): Promise<void> {
    for (const queue of this.dirty) if (!queue.isClosed) void this.save(queue);
    await this.writer.settled().catch(() => {});
  }

  /** Runs every second. */
  tidy(): void {
    for (const [id, queue] of this.loaded) {
      if (!queue.tidy() || this.saving.has(id)) continue;
      const { definition } = queue;
      if (!staysLoaded(definition, this.context.kinds.get(definition.kind) as QueueKind)) this.unload(queue);
    }
  }

  close(): void {
    this.isClosed = true;
    for (const queue of this.loaded.values()) this.unload(queue);
    for (const id of this.stops.keys()) this.stop(id);
  }

  private unload(queue: Queue, error?: BrokerError): void {
    const { id } = queue.definition;
    this.loaded.delete(id);
    this.dirty.delete(queue);
    queue.close(error);
  }

  private stop(id: string): void {
    this.stops.get(id)?.();
    this.stops.delete(id);
  }

  private runScheduled(): void {
    const queues = this.scheduled;
    this.scheduled = [];
    for (const queue of queues) {
      queue.isScheduled = false;
      try {
        queue.run();
      } catch (error) {
        const fields = { queue: queue.definition.name, error: messageOf(error), err: error };
        this.context.logger.error(fields, "A queue stopped at a message that it cannot pass on");
      }
    }
  }
}
