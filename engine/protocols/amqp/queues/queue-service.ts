import { randomBytes } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { hasCode, messageOf } from "../../../common/errors";
import type { Logger } from "../../../common/logger";
import { SerialByKey } from "../../../common/serial";
import type { QueueRequest } from "../../../queues/types";
import type { Broker } from "../../../types";
import type { HostEntry } from "../topology/entries";
import type { Janitor } from "../topology/janitor";
import { cleanName, described, notFound, preconditionFailed, refuseReservedName } from "../topology/refusals";
import type { Topology } from "../topology/topology";
import type { AmqpQueue, DeclaredQueue, OnCreating, QueueData, QueueDeclaration } from "../topology/types";
import { textOf } from "../wire/field-table";
import { planQueue, requireEquivalent, typedArguments } from "./arguments";
import { describedQueue, isAmqpQueue, locked, QUEUE_KIND, type QueueDirectory } from "./directory";

const RETRY_PAUSE_MS = 1_000;

/** With its final name. */
export function named(host: HostEntry, declaration: QueueDeclaration): QueueDeclaration {
  const name = cleanName(declaration.name);
  refuseReservedName("queue", name);
  if (name !== "") return { ...declaration, name };
  if (textOf(typedArguments(host, declaration).get("x-queue-type")) === "quorum")
    throw preconditionFailed("Cannot declare a server-named queue for type rabbit_quorum_queue");
  return { ...declaration, name: `amq.gen-${randomBytes(16).toString("base64url")}` };
}

export function requireRedeclarable(
  host: HostEntry,
  declaration: QueueDeclaration,
  queue: AmqpQueue,
  sessionId?: string,
): void {
  if (queue.data.owner !== (declaration.exclusive ? sessionId : undefined)) throw locked(queue);
  requireEquivalent(host, declaration, queue);
}

export class QueueService {
  private readonly declaring = new SerialByKey<string>();
  /** By id, the sessions that do not know whether an exclusive queue of theirs was made. */
  private readonly doubtful = new Map<string, "open" | "closed">();
  private isClosed = false;

  constructor(
    private readonly broker: Broker,
    private readonly topology: Topology,
    private readonly directory: QueueDirectory,
    private readonly janitor: Janitor,
    private readonly logger: Logger,
  ) {
    // A declare whose outcome was unknown may take effect after its connection has gone.
    broker.queues.watch({
      onQueueAdded: (queue) => {
        const owner = isAmqpQueue(queue) && queue.data.owner;
        if (owner && this.doubtful.get(owner) === "closed")
          queueMicrotask(() => void this.deleteOwnedBy(owner));
      },
      onQueueRemoved() {},
    });
  }

  async declare(
    host: HostEntry,
    given: QueueDeclaration,
    sessionId?: string,
    onCreating?: OnCreating<QueueRequest<QueueData>>,
  ): Promise<DeclaredQueue> {
    const declaration = named(host, given);
    const { name } = declaration;
    for (;;) {
      const { queue, isNew } = await this.declaring.run(`${host.id}/${name}`, async () => {
        await this.topology.whenCurrent();
        const existing = this.directory.find(host, name);
        if (!existing) onCreating?.(planQueue(host, declaration, sessionId));
        return { queue: existing ?? (await this.create(host, declaration, sessionId)), isNew: !existing };
      });
      requireRedeclarable(host, declaration, queue, sessionId);
      // A new queue on a topic that exists may start with a backlog.
      if (isNew && !declaration.arguments.has("x-stream-offset"))
        return { name, messageCount: 0, consumerCount: 0 };
      const counts = await this.countsOf(queue);
      if (counts) return counts;
    }
  }

  /** What declaring a new queue would ask for. Throws its refusal. */
  plan(host: HostEntry, declaration: QueueDeclaration, sessionId?: string): QueueRequest<QueueData> {
    const { queues, topics } = this.broker;
    const request = planQueue(host, declaration, sessionId);
    const wanted = request.creates?.storage;
    const engine = topics.find(request.name, request.namespace)?.storage.engine;
    if (wanted && engine && wanted !== engine) {
      const subject = described("queue", declaration.name, host.name);
      throw preconditionFailed(`invalid arg 'x-storage' for ${subject}: "its topic exists, on ${engine}"`);
    }
    if (request.data.durable && !declaration.exclusive) return request;
    const boundTo = declaration.exclusive ? queues.process : queues.run;
    return { ...request, rules: { ...request.rules, boundTo } };
  }

  async check(queue: AmqpQueue): Promise<DeclaredQueue> {
    const counts = await this.countsOf(queue);
    if (!counts) throw notFound("queue", queue.data.name, queue.data.vhost);
    return counts;
  }

  async delete(queue: AmqpQueue, only: { ifUnused?: boolean; ifEmpty?: boolean } = {}): Promise<number> {
    const count = await this.broker.queues.delete(queue, only).catch((error: unknown) => {
      if (hasCode(error, "QUEUE_IN_USE")) throw preconditionFailed(`${describedQueue(queue)} in use`);
      if (hasCode(error, "QUEUE_NOT_EMPTY")) throw preconditionFailed(`${describedQueue(queue)} not empty`);
      throw error;
    });
    await this.janitor.tidy();
    return count;
  }

  purge(queue: AmqpQueue): Promise<number> {
    return this.broker.queues.purge(queue).catch((error: unknown) => {
      throw hasCode(error, "QUEUE_NOT_FOUND") ? notFound("queue", queue.data.name, queue.data.vhost) : error;
    });
  }

  /** Never rejects. What the cluster cannot delete now is tried again for as long as this process lasts. */
  async deleteOwnedBy(sessionId: string): Promise<void> {
    if (this.doubtful.has(sessionId)) this.doubtful.set(sessionId, "closed");
    try {
      await Promise.all([...this.directory.owned.get(sessionId)].map((queue) => this.delete(queue)));
    } catch (error) {
      if (this.isClosed) return;
      this.logger.warn({ error: messageOf(error) }, "An exclusive queue cannot be deleted yet");
      void sleep(RETRY_PAUSE_MS, undefined, { ref: false }).then(() => this.deleteOwnedBy(sessionId));
    }
  }

  close(): void {
    this.isClosed = true;
  }

  private async create(
    host: HostEntry,
    declaration: QueueDeclaration,
    sessionId?: string,
  ): Promise<AmqpQueue> {
    const { queues } = this.broker;
    const place = planQueue(host, declaration, sessionId);
    const earlier = queues.find<QueueData>(QUEUE_KIND, place.namespace, place.name);
    if (earlier && this.directory.hasLapsed(earlier)) await queues.delete(earlier);
    const queue = await queues.declare(this.plan(host, declaration, sessionId)).catch((error: unknown) => {
      if (place.data.owner && hasCode(error, "OUTCOME_UNKNOWN")) this.doubtful.set(place.data.owner, "open");
      throw error;
    });
    if (!this.topology.hostsById.has(host.id)) this.janitor.note(queue.id);

    // Exclusive queues have a namespace of their own, so another node may have given out the name meanwhile.
    const rival = this.directory.findAs(host, declaration.name, !declaration.exclusive);
    if (!rival) return queue;
    if (declaration.exclusive && queue.data.owner === sessionId) await queues.delete(queue);
    throw locked(rival);
  }

  /** Renews `x-expires`. Undefined if the queue has gone. */
  private async countsOf(queue: AmqpQueue): Promise<DeclaredQueue | undefined> {
    try {
      const { ready, consumers } = await this.broker.queues.status(queue, { touch: true });
      return { name: queue.data.name, messageCount: ready, consumerCount: consumers.length };
    } catch (error) {
      if (!hasCode(error, "QUEUE_NOT_FOUND")) throw error;
      // The home may know before this node does.
      if (!queue.deleted) await this.broker.queues.delete(queue);
      return undefined;
    }
  }
}
