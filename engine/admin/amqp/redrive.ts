/** A redrive is a job of its queue's home. */
import type { Claim, Identity } from "../../access/types";
import { BrokerError } from "../../common/errors";
import { Redrive, type RedriveOrder, redriven } from "../../protocols/amqp/queues/redrive";
import type { AmqpQueue } from "../../protocols/amqp/topology/types";
import { Sight } from "../gate/sight";
import { NodeJobs } from "../node-jobs";
import type { Job } from "../types";
import { quoted, thoseThatApply } from "../words";
import type { Rights } from "./rights";
import type { AmqpScope } from "./scope";
import type { AmqpRef, RedrivePlan, RedriveRequest } from "./types";

const SAMPLE_MESSAGES = 1_000;
const NO_SUCH_JOB = "There is no such redrive, or its node has stopped. Start it again for the rest.";

/** It has no `claim` if nobody is logged in, since the queue's home may ask for a login. */
interface Start {
  readonly vhost: string;
  readonly name: string;
  readonly to: string | undefined;
  readonly limit: number;
  readonly claim: Claim | undefined;
}

export class Redrives {
  readonly jobs: NodeJobs<AmqpQueue>;

  constructor(private readonly scope: AmqpScope) {
    const { cluster, access } = scope.broker;
    this.jobs = new NodeJobs(scope.broker, "redrive", NO_SUCH_JOB);
    cluster.serve("queues.redrive", (request: Start) => this.startHere(request));
    cluster.serve("queues.redrive-job", ({ id, claim }: { id: string; claim: Claim | undefined }) =>
      this.jobHere(id, Sight.of(access, claim)),
    );
  }

  async start(request: RedriveRequest, rights: Rights): Promise<RedrivePlan> {
    const { broker, model } = this.scope;
    const { dryRun = false, limit = Number.POSITIVE_INFINITY } = request;
    const { vhost } = request;
    const { name } = rights.queue(request, "read").data;
    const to =
      request.to === undefined ? undefined : rights.queue({ vhost, name: request.to }, "write").data.name;
    const order = this.orderOf({ vhost, name, to, claim: undefined });
    const { node, ready } = await broker.queues.status(order.source);
    const messages = Math.min(ready, limit);
    const counts = new Map<string | null, number>();
    for (const { record } of await broker.queues.peek(order.source, Math.min(limit, SAMPLE_MESSAGES))) {
      const queue = redriven(model.directory, order, record).target?.data.name ?? null;
      if (queue !== null) rights.identity.require("write", "topic", queue, vhost);
      counts.set(queue, (counts.get(queue) ?? 0) + 1);
    }
    const warnings = thoseThatApply([
      counts.has(null) && "A message stays if it is no dead letter, or the queue that it came from is gone.",
      counts.has(null) &&
        order.source.rules.deliveryLimit !== undefined &&
        "For each one that stays, this counts as one delivery towards the queue's delivery limit.",
    ]);
    const owner = broker.access.identityOfJob(rights.identity).claim;
    const claim = owner.user === null ? undefined : owner;
    const jobId = dryRun
      ? null
      : await broker.cluster.call<string>(node, "queues.redrive", {
          vhost,
          name,
          to,
          limit: messages,
          claim,
        });
    const sample = Array.from(counts, ([queue, count]) => ({ queue, messages: count }));
    return { dryRun, jobId, messages, sample, warnings };
  }

  async job(id: string, identity: Identity): Promise<Job> {
    return this.scope.broker.cluster.call(this.jobs.nodeOf(id), "queues.redrive-job", {
      id,
      claim: new Sight(identity).claim,
    });
  }

  private orderOf({ vhost, name, to, claim }: Omit<Start, "limit">): RedriveOrder {
    const { scope } = this;
    const find = (ref: AmqpRef): AmqpQueue => scope.findQueue(ref) ?? scope.refuseMissing("queue", ref);
    const source = find({ vhost, name });
    const target = to === undefined ? undefined : find({ vhost, name: to });
    if (target === source) throw new BrokerError("INVALID_ARGUMENT", "to: must be another queue");
    return {
      host: scope.host(vhost),
      source,
      to: target,
      identity: claim && scope.broker.access.identityOf(claim),
    };
  }

  private startHere(request: Start): string {
    const { broker, model } = this.scope;
    const order = this.orderOf(request);
    if (this.jobs.running().some(({ subject }) => subject.id === order.source.id))
      throw new BrokerError(
        "OPERATION_REFUSED",
        `The queue ${quoted(order.source.data.name)} is being redriven`,
      );

    const redrive = new Redrive(broker.queues, model.directory, order);
    const { limit: total } = request;
    return this.jobs.start(
      order.source,
      () => ({ messages: { total, moved: redrive.moved, skipped: redrive.skipped } }),
      () => redrive.run(total).then(() => "done"),
    );
  }

  private jobHere(id: string, sight: Sight): Job {
    return this.jobs.find(id, ({ data }) => sight.has("topic", data.name, data.vhost)).job;
  }
}
