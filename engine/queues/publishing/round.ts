/**
 * Some of one publisher's batches, taken to all their targets. An outlet has one round under way at a time, so
 * what a failover refuses can be sent again without overtaking anything.
 */
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { NO_LEADER } from "../../cluster/group-state";
import { asBrokerError, BrokerError, hasCode } from "../../common/errors";
import { RecordCursor } from "../../records/record-cursor";
import { topicDeleted } from "../../topics/partition-reads";
import { isRefusal } from "../../topics/routing/failover";
import { leaderNotReady, whileLeading } from "../../topics/routing/leader-method";
import type { Partition, Protocol, Topics } from "../../topics/types";
import { Definition } from "../definitions";
import type { HomeOperations } from "../home/operations";
import type { Load } from "../state/admissions";
import type { PublishListener, Targets } from "../types";
import { errorOf, type Item, type Shipments } from "./shipments";

const FIRST_PAUSE_MS = 5;
const MAX_PAUSE_MS = 200;

type Target = Partition | Definition;

export class Publish {
  /** The targets that have yet to take it. */
  open: Target[];
  private error: BrokerError | undefined;
  private readonly failed: Target[] = [];
  private readonly full: Definition[] = [];

  constructor(
    readonly batch: Buffer,
    targets: Targets,
    readonly listener: PublishListener,
    readonly token: number,
  ) {
    this.open = [...targets.partitions, ...(targets.queues as Definition[])];
  }

  onFull(queue: Definition): void {
    this.full.push(queue);
    this.failed.push(queue);
  }

  giveUp(target: Target, error: BrokerError): void {
    this.error = error;
    this.failed.push(target);
  }

  answer(): void {
    const { listener, token, error, full, failed } = this;
    if (failed.length === 0) listener.onPublished(token);
    else {
      listener.onPublishFailed(token, error ?? new BrokerError("QUEUE_FULL", "A queue is full"), full, {
        partitions: failed.filter((target): target is Partition => !(target instanceof Definition)),
        queues: failed.filter((target) => target instanceof Definition),
      });
    }
  }
}

export interface Carriers {
  readonly topics: Topics;
  readonly shipments: Shipments;
  readonly operations: HomeOperations;
  readonly failoverMs: number;
  readonly isClosed: boolean;
}

/** What goes to one node. */
interface Cargo {
  readonly witness: Partition;
  readonly parts: Map<Publish, Target[]>;
}

export class Round {
  private deadline = 0;

  constructor(
    private readonly carriers: Carriers,
    private readonly protocol: Protocol,
    private readonly publishes: readonly Publish[],
  ) {}

  async run(): Promise<void> {
    await this.whenFlowing();
    // A node that hangs takes longer to notice than one that has died.
    this.deadline = performance.now() + 2 * this.carriers.failoverMs;
    const guarded = this.byGuardedQueue();
    const ticket = guarded.size > 0 ? randomUUID() : "";
    await Promise.all([...guarded].map(([queue, publishes]) => this.admit(queue, publishes, ticket)));
    for (let pauseMs = FIRST_PAUSE_MS; ; pauseMs = Math.min(MAX_PAUSE_MS, 2 * pauseMs)) {
      await Promise.all([...this.byNode()].map(([nodeId, cargo]) => this.ship(nodeId, cargo)));
      if (this.publishes.every(({ open }) => open.length === 0)) break;
      await sleep(pauseMs);
    }
    await Promise.allSettled(
      [...guarded.keys()].map((queue) => this.carriers.operations.release(queue, ticket)),
    );
  }

  /** A leader keeps appends to a full `memory` topic waiting, for longer than a call may take. */
  private async whenFlowing(): Promise<void> {
    const { topics } = this.carriers;
    for (const { open } of this.publishes) {
      for (const target of open) {
        const topic = target instanceof Definition ? target.inlet?.topic : target.topic;
        if (topic && topics.isHeldBack(topic)) await topics.whenFlowing(topic);
      }
    }
  }

  private byGuardedQueue(): Map<Definition, Publish[]> {
    const guarded = new Map<Definition, Publish[]>();
    for (const publish of this.publishes) {
      for (const target of publish.open) {
        if (!(target instanceof Definition) || !target.rules.refusesWhenFull) continue;
        if (!guarded.get(target)?.push(publish)) guarded.set(target, [publish]);
      }
    }
    return guarded;
  }

  private async admit(queue: Definition, publishes: readonly Publish[], ticket: string): Promise<void> {
    const batches = publishes.map(({ batch }) => loadOf(batch));
    const answer = await this.carriers.operations.admit(queue, { ticket, batches }).catch(asFailure);
    publishes.forEach((publish, at) => {
      if (Array.isArray(answer) && answer[at]) return;
      publish.open = publish.open.filter((target) => target !== queue);
      if (Array.isArray(answer)) publish.onFull(queue);
      else if (answer.code !== "QUEUE_NOT_FOUND") publish.giveUp(queue, answer);
    });
  }

  /** Takes every open target. `onFailed` puts back those that may be tried again. */
  private byNode(): Map<number, Cargo> {
    const cargoes = new Map<number, Cargo>();
    for (const publish of this.publishes) {
      for (const target of publish.open.splice(0)) {
        const partition = target instanceof Definition ? target.inlet : target;
        const leader = partition?.replicaState.leader ?? NO_LEADER;
        if (target instanceof Definition && target.deleted) continue;
        if (!partition)
          this.onFailed(
            publish,
            target,
            new BrokerError("LEADER_NOT_READY", "The queue's topic is not known yet"),
          );
        else if (partition.topic.deleted) this.onFailed(publish, target, topicDeleted(partition.topic));
        else if (leader === NO_LEADER) this.onFailed(publish, target, leaderNotReady(partition));
        else {
          const cargo = cargoes.get(leader) ?? { witness: partition, parts: new Map() };
          cargoes.set(leader, cargo);
          if (!cargo.parts.get(publish)?.push(target)) cargo.parts.set(publish, [target]);
        }
      }
    }
    return cargoes;
  }

  private async ship(nodeId: number, { witness, parts }: Cargo): Promise<void> {
    const entries = [...parts];
    const items = entries.map(
      ([{ batch, listener }, targets]): Item => ({
        batch,
        to: targets.map((target) =>
          target instanceof Definition ? target.id : [target.topic.id, target.index],
        ),
        mayBeVolatile: listener.mayBeVolatile,
      }),
    );
    try {
      const answer = this.carriers.shipments.send(nodeId, this.protocol, items);
      for (const refusal of await (witness.role === "other" ? whileLeading(witness, answer) : answer)) {
        const [publish, targets] = entries[refusal[0]] as [Publish, Target[]];
        this.onFailed(publish, targets[refusal[1]] as Target, errorOf(refusal));
      }
    } catch (error) {
      for (const [publish, targets] of entries) {
        for (const target of targets) this.onFailed(publish, target, asFailure(error));
      }
    }
  }

  private onFailed(publish: Publish, target: Target, error: BrokerError): void {
    if (target instanceof Definition && hasCode(error, "TOPIC_NOT_FOUND")) return;
    const mayRetry = isRefusal(error) || (error.code === "OUTCOME_UNKNOWN" && publish.listener.mayRepeat);
    if (mayRetry && !this.carriers.isClosed && performance.now() < this.deadline) publish.open.push(target);
    else publish.giveUp(target, error);
  }
}

const asFailure = (error: unknown): BrokerError => asBrokerError(error, "OUTCOME_UNKNOWN");

function loadOf(batch: Buffer): Load {
  const load = { count: 0, bytes: 0 };
  for (const cursor = new RecordCursor(batch); cursor.next(); load.count++)
    load.bytes += Math.max(0, cursor.valueLength);
  return load;
}
