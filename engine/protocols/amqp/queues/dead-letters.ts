/** Sends what a queue drops through its dead-letter exchange. The queue keeps it until that is committed. */
import type { Access } from "../../../access";
import { BrokerError, messageOf } from "../../../common/errors";
import type { Logger } from "../../../common/logger";
import type { DeadLetter, DropReason, QueueDefinition, Queues, Targets } from "../../../queues/types";
import { RecordCursor, recordAt } from "../../../records/read-records";
import { requirePassing } from "../access/letters";
import type { Message } from "../records/message";
import { NO_TARGETS, type Router } from "../routing/router";
import type { Topology } from "../topology/topology";
import type { AmqpQueue } from "../topology/types";
import { addressOf, amqpAttributes, cyclingQueuesOf, HAS_DIED, IS_READDRESSED, recordDeath } from "./deaths";
import { isAmqpQueue } from "./directory";
import { type Edit, Rewriter } from "./rewriter";
import { type OnFull, Shipment } from "./shipment";

export class DeadLetters {
  /** A queue tries again with the same array, and what has arrived must not be sent twice. */
  private readonly unfinished = new WeakMap<readonly DeadLetter[], Shipment>();
  private readonly warned = new WeakSet<AmqpQueue>();

  constructor(
    private readonly queues: Queues,
    private readonly access: Access,
    private readonly topology: Topology,
    private readonly router: Router,
    private readonly logger: Logger,
  ) {}

  async pass(queue: AmqpQueue, letters: readonly DeadLetter[]): Promise<void> {
    if (!this.topology.isCurrent) await this.topology.whenCurrent();
    if (!this.access.store.isKnown) await this.access.whenKnown();
    const shipment = this.unfinished.get(letters) ?? this.pack(queue, letters);
    this.unfinished.set(letters, shipment);
    await shipment.send();
  }

  /** A queue with `reject-publish-dlx` makes dead letters of what it refuses, and the others drop it. */
  readonly ofRefused: OnFull = async (batch, full) => {
    for (const queue of full) {
      if (!isAmqpQueue(queue) || !queue.data.deadLettersRefused || !queue.rules.deadLetters) continue;
      const letters: DeadLetter[] = [];
      for (const cursor = new RecordCursor(batch); cursor.next(); )
        letters.push({ attributes: cursor.attributes, record: recordAt(cursor), reason: "maxlen" });
      await this.pass(queue, letters);
    }
  };

  /** Its publisher is told that the batch was refused, so a failure here loses nothing that was promised. */
  ofRefusedPublish(batch: Buffer, full: readonly QueueDefinition[]): Promise<void> {
    return this.ofRefused(batch, full).catch((error) =>
      this.logger.warn({ error: messageOf(error) }, "Refused messages could not be dead-lettered"),
    );
  }

  private pack(queue: AmqpQueue, letters: readonly DeadLetter[]): Shipment {
    const { hostId, name, deadLetterExchange = "", deadLetterRoutingKey, insistsOnDeadLetters } = queue.data;
    const exchange = this.topology.exchange(hostId, deadLetterExchange);
    let allowed: Targets | undefined;
    const edit: Edit<DropReason> = (message, given, reason) => {
      let attributes = amqpAttributes(given);
      recordDeath(message, attributes, name, reason);
      attributes |= HAS_DIED;
      message.exchange = deadLetterExchange;
      if (deadLetterRoutingKey !== undefined) {
        message.routingKey = deadLetterRoutingKey;
        message.headers?.delete("BCC");
        attributes |= IS_READDRESSED;
      }
      const routed = exchange ? this.router.route(exchange, addressOf(message, attributes)) : NO_TARGETS;
      if (routed !== allowed) requirePassing(this.access, queue.data, routed);
      allowed = routed;
      if (routed.queues.length > 0)
        return { attributes, targets: this.withoutCycles(queue, message, routed) };
      const problem = exchange
        ? `the exchange "${deadLetterExchange}" has no queue for the routing key "${message.routingKey}"`
        : `there is no exchange "${deadLetterExchange}"`;
      if (insistsOnDeadLetters) throw new BrokerError("QUEUE_NOT_FOUND", problem);
      this.warnOnce(queue, problem);
      return { attributes, targets: routed };
    };

    const shipment = new Shipment(this.queues, insistsOnDeadLetters ? undefined : this.ofRefused);
    const readsHeaders = exchange !== undefined && this.router.readsHeaders(exchange);
    const rewriter = new Rewriter({ queueName: name, readsHeaders, shipment }, edit);
    for (const { record, attributes, reason } of letters) rewriter.add(record, attributes, reason);
    return shipment;
  }

  private withoutCycles(source: AmqpQueue, message: Message, targets: Targets): Targets {
    const cycling = cyclingQueuesOf(message);
    const queues = targets.queues.filter((queue) => !isAmqpQueue(queue) || !cycling.has(queue.data.name));
    if (queues.length === targets.queues.length) return targets;
    this.warnOnce(source, "they would go round a cycle in which no consumer rejects them");
    return { ...targets, queues };
  }

  private warnOnce(queue: AmqpQueue, reason: string): void {
    if (this.warned.has(queue)) return;
    this.warned.add(queue);
    const { name, vhost } = queue.data;
    this.logger.warn(
      { queue: name, vhost, reason },
      "Dead letters are dropped. This is said once for a queue",
    );
  }
}
