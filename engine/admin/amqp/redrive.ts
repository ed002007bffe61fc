/** A redrive runs at its queue's home, which keeps the job's progress in memory. The job's id names that node. */
import { BrokerError, messageOf } from "../../common/errors";
import { Redrive, type RedriveOrder, redriven } from "../../protocols/amqp/queues/redrive";
import { newId } from "../../protocols/amqp/topology/entries";
import { isLive } from "../live-nodes";
import type { Job } from "../types";
import { type AmqpScope, quoted, removal } from "./scope";
import type { RedrivePlan, RedriveRequest } from "./types";

const SAMPLE_MESSAGES = 1_000;
const MAX_ENDED_JOBS = 100;
const JOB_ID = /^redrive-(\d+)-[\w-]+$/;

interface Run {
  readonly redrive: Redrive;
  readonly queueId: string;
  readonly total: number;
  state: Job["state"];
  blockers: string[];
}

export const isRedriveJob = (id: string): boolean => JOB_ID.test(id);

const forgotten = (): BrokerError =>
  new BrokerError(
    "JOB_NOT_FOUND",
    "There is no such redrive, or its node has stopped. Start it again for the rest.",
  );

export class Redrives {
  private readonly runs = new Map<string, Run>();

  constructor(private readonly scope: AmqpScope) {
    const { cluster } = scope.broker;
    cluster.serve("queues.redrive", (request: RedriveRequest & { limit: number }) => this.startHere(request));
    cluster.serve("queues.redrive-job", (id: string) => this.jobHere(id));
  }

  async start(request: RedriveRequest): Promise<RedrivePlan> {
    const { broker, model } = this.scope;
    const { dryRun = false, limit = Number.POSITIVE_INFINITY } = request;
    const order = this.orderOf(request);
    const { node, ready } = await broker.queues.status(order.source);
    const messages = Math.min(ready, limit);
    const counts = new Map<string | null, number>();
    for (const { record } of await broker.queues.peek(order.source, Math.min(limit, SAMPLE_MESSAGES))) {
      const queue = redriven(model.directory, order, record).target?.data.name ?? null;
      counts.set(queue, (counts.get(queue) ?? 0) + 1);
    }
    const { warnings } = removal(dryRun, {}, [
      counts.has(null) && "A message stays if it is no dead letter, or the queue that it came from is gone.",
      counts.has(null) &&
        order.source.rules.deliveryLimit !== undefined &&
        "For each one that stays, this counts as one delivery towards the queue's delivery limit.",
    ]);
    const jobId = dryRun
      ? null
      : await broker.cluster.call<string>(node, "queues.redrive", { ...request, limit: messages });
    const sample = Array.from(counts, ([queue, count]) => ({ queue, messages: count }));
    return { dryRun, jobId, messages, sample, warnings };
  }

  async job(id: string): Promise<Job> {
    const { cluster, nodeId } = this.scope.broker;
    const node = Number(JOB_ID.exec(id)?.[1]);
    if (node !== nodeId && !isLive(cluster, node)) throw forgotten();
    return cluster.call(node, "queues.redrive-job", id);
  }

  private orderOf({ vhost, name, to }: RedriveRequest): RedriveOrder {
    const { scope } = this;
    const source = scope.queue({ vhost, name });
    const target = to === undefined ? undefined : scope.queue({ vhost, name: to });
    if (target === source) throw new BrokerError("INVALID_ARGUMENT", "to: must be another queue");
    return { host: scope.host(vhost), source, to: target };
  }

  private startHere(request: RedriveRequest & { limit: number }): string {
    const { broker, model } = this.scope;
    const order = this.orderOf(request);
    const all = [...this.runs];
    if (all.some(([, { queueId, state }]) => queueId === order.source.id && state === "running"))
      throw new BrokerError(
        "OPERATION_REFUSED",
        `The queue ${quoted(order.source.data.name)} is being redriven`,
      );
    for (const [id] of all.filter(([, { state }]) => state !== "running").slice(0, -MAX_ENDED_JOBS))
      this.runs.delete(id);

    const id = `redrive-${broker.nodeId}-${newId()}`;
    const redrive = new Redrive(broker.queues, model.directory, order);
    const run: Run = {
      redrive,
      queueId: order.source.id,
      total: request.limit,
      state: "running",
      blockers: [],
    };
    this.runs.set(id, run);
    redrive.run(run.total).then(
      () => Object.assign(run, { state: "done" }),
      (error) => Object.assign(run, { state: "failed", blockers: [messageOf(error)] }),
    );
    return id;
  }

  private jobHere(id: string): Job {
    const run = this.runs.get(id);
    if (!run) throw forgotten();
    const { state, blockers, total, redrive } = run;
    const messages = { total, moved: redrive.moved, skipped: redrive.skipped };
    return { id, kind: "redrive", state, groupsLeft: 0, bytesLeft: 0, blockers, messages };
  }
}
