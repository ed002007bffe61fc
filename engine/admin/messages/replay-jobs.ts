/** A replay runs on the node that was asked, which keeps its progress in memory. The job's id names that node. */
import { randomUUID } from "node:crypto";
import type { Claim, Identity } from "../../access/types";
import { BrokerError, messageOf } from "../../common/errors";
import { compacts } from "../../topics/settings";
import type { Broker } from "../../types";
import { Sight } from "../gate/sight";
import { isLive, NodeMethod } from "../live-nodes";
import type { Job } from "../types";
import type { MessageReader } from "./message-reader";
import type { Publisher } from "./publisher";
import { Replay, type ReplayOrder } from "./replay";
import { requireTopic } from "./require";
import type { ReplayPlan, ReplayRequest } from "./types";

const MAX_RUNNING_JOBS = 8;
const MAX_ENDED_JOBS = 100;
/** A dry run counts matches for this long. */
const COUNTING_MS = 500;
const COUNTED_AT_ONCE = 1_000;
const JOB_ID = /^replay-(\d+)-[\w-]+$/;

interface Run {
  readonly replay: Replay;
  state: Job["state"];
  blockers: string[];
}

interface Question {
  readonly id: string;
  readonly claim: Claim | undefined;
  readonly cancels: boolean;
}

export const isReplayJob = (id: string): boolean => JOB_ID.test(id);

const forgotten = (): BrokerError =>
  new BrokerError("JOB_NOT_FOUND", "There is no such replay, or its node has stopped");

function warningsFor({ source, target }: ReplayOrder): string[] {
  return [
    source === target && "Every consumer of the topic gets these messages a second time.",
    compacts(target.settings) && "The topic is compacted, so each copy replaces its key's present value.",
    target.settings.dedupWindowMs > 0 &&
      "A message whose id the topic has seen within its duplicate window is not stored again.",
  ].filter((warning) => warning !== false);
}

export class ReplayJobs {
  private readonly runs = new Map<string, Run>();
  private readonly question: NodeMethod<Question, Job>;

  constructor(
    private readonly broker: Broker,
    private readonly reader: MessageReader,
    private readonly publisher: Publisher,
  ) {
    this.question = new NodeMethod(broker, "messages.replay-job", (question) => this.answer(question));
  }

  async start(request: ReplayRequest, caller: Identity): Promise<ReplayPlan> {
    const { topics, access } = this.broker;
    const { name, target = name, limit = Number.POSITIVE_INFINITY, dryRun = false, ...filter } = request;
    // The user as such, so that a logout does not end the job.
    const identity = (caller.user && access.identityOfUser("http", caller.user.name)) || caller;
    const order: ReplayOrder = {
      source: requireTopic(topics, name),
      target: requireTopic(topics, target),
      filter,
      limit,
      rate: access.rates.of(identity),
      requireRights() {
        identity.requireCapability("operate");
        identity.require("read", "topic", name);
        identity.require("write", "topic", target);
      },
    };
    const counts = await this.count(order);
    return { dryRun, jobId: dryRun ? null : this.begin(order), ...counts, warnings: warningsFor(order) };
  }

  async job(id: string, identity: Identity, cancels = false): Promise<Job> {
    const node = Number(JOB_ID.exec(id)?.[1]);
    if (node !== this.broker.nodeId && !isLive(this.broker.cluster, node)) throw forgotten();
    return this.question.ask(node, { id, claim: new Sight(identity).claim, cancels });
  }

  private async count(order: ReplayOrder): Promise<Pick<ReplayPlan, "messages" | "uncountedOffsets">> {
    const deadline = performance.now() + COUNTING_MS;
    const query = { ...order.filter, name: order.source.name, maxValueBytes: 0 };
    let messages = 0;
    for (let cursor: string | undefined; ; ) {
      const limit = Math.min(COUNTED_AT_ONCE, order.limit - messages);
      const { items, nextCursor, remainingOffsets } = await this.reader.read({ ...query, cursor, limit });
      messages += items.length;
      if (nextCursor === null || messages === order.limit) return { messages, uncountedOffsets: 0 };
      if (performance.now() > deadline) return { messages, uncountedOffsets: remainingOffsets };
      cursor = nextCursor;
    }
  }

  private begin(order: ReplayOrder): string {
    const ended = [...this.runs].filter(([, { state }]) => state !== "running");
    if (this.runs.size - ended.length >= MAX_RUNNING_JOBS)
      throw new BrokerError("LIMIT_REACHED", `A node runs at most ${MAX_RUNNING_JOBS} replays at once`);
    for (const [id] of ended.slice(0, -MAX_ENDED_JOBS)) this.runs.delete(id);

    const id = `replay-${this.broker.nodeId}-${randomUUID()}`;
    const replay = new Replay(this.reader, this.publisher, order);
    const run: Run = { replay, state: "running", blockers: [] };
    this.runs.set(id, run);
    replay.run().then(
      () => Object.assign(run, { state: replay.isCancelled ? "cancelled" : "done" }),
      (error) => Object.assign(run, { state: "failed", blockers: [messageOf(error)] }),
    );
    return id;
  }

  private answer({ id, claim, cancels }: Question): Job {
    const sight = Sight.of(this.broker.access, claim);
    const run = this.runs.get(id);
    if (!run || !sight.hasTopic(run.replay.order.source) || !sight.hasTopic(run.replay.order.target))
      throw forgotten();
    const { state, blockers, replay } = run;
    if (cancels) {
      sight.identity?.require("write", "topic", replay.order.target.name);
      replay.isCancelled = true;
    }
    return {
      id,
      kind: "replay",
      state,
      groupsLeft: 0,
      bytesLeft: 0,
      blockers,
      replay: { ...replay.progress },
    };
  }
}
