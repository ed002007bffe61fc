/** A redrive runs at its queue's home, which keeps the job's progress in memory. The job's id names that node. */
import type { Claim, Identity } from "../../access/types";
import { BrokerError, messageOf } from "../../common/errors";
import { Redrive, type RedriveOrder, redriven } from "../../protocols/amqp/queues/redrive";
import { newId } from "../../protocols/amqp/topology/entries";
import type { AmqpQueue } from "../../protocols/amqp/topology/types";
import { Sight } from "../gate/sight";
import { isLive } from "../live-nodes";
import type { Job } from "../types";
import type { Rights } from "./rights";
import { type AmqpScope, quoted, removal } from "./scope";
import type { AmqpRef, RedrivePlan, RedriveRequest } from "./types";

const SAMPLE_MESSAGES = 1_000;
const MAX_ENDED_JOBS = 100;
const JOB_ID = /^redrive-(\d+)-[\w-]+$/;

interface Run {
  readonly redrive: Redrive;
  readonly source: AmqpQueue;
  readonly total: number;
  state: Job["state"];
  blockers: string[];
}

/** `claim` is the user as such, so that a logout does not end the job. */
interface Start {
  readonly vhost: string;
  readonly name: string;
  readonly to: string | undefined;
  readonly limit: number;
  readonly claim: Claim | undefined;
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
    const { cluster, access } = scope.broker;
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
    const { warnings } = removal(dryRun, {}, [
      counts.has(null) && "A message stays if it is no dead letter, or the queue that it came from is gone.",
      counts.has(null) &&
        order.source.rules.deliveryLimit !== undefined &&
        "For each one that stays, this counts as one delivery towards the queue's delivery limit.",
    ]);
    const user = rights.sight.claim?.user;
    const claim = user
      ? { protocol: "http" as const, user, userId: rights.identity.claim.userId }
      : rights.sight.claim;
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
    const { cluster, nodeId } = this.scope.broker;
    const node = Number(JOB_ID.exec(id)?.[1]);
    if (node !== nodeId && !isLive(cluster, node)) throw forgotten();
    return cluster.call(node, "queues.redrive-job", { id, claim: new Sight(identity).claim });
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
    const all = [...this.runs];
    if (all.some(([, { source, state }]) => source.id === order.source.id && state === "running"))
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
      source: order.source,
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

  private jobHere(id: string, sight: Sight): Job {
    const run = this.runs.get(id);
    if (!run || !sight.has("topic", run.source.data.name, run.source.data.vhost)) throw forgotten();
    const { state, blockers, total, redrive } = run;
    const messages = { total, moved: redrive.moved, skipped: redrive.skipped };
    return { id, kind: "redrive", state, groupsLeft: 0, bytesLeft: 0, blockers, messages };
  }
}
