/** A replay is a job of the node that was asked. */
import type { Claim, Identity } from "../../access/types";
import { BrokerError } from "../../common/errors";
import { compacts } from "../../topics/settings";
import type { Broker } from "../../types";
import { Sight } from "../gate/sight";
import { NodeMethod } from "../live-nodes";
import { NodeJobs } from "../node-jobs";
import type { Job } from "../types";
import { thoseThatApply } from "../words";
import type { MessageReader } from "./message-reader";
import type { Publisher } from "./publisher";
import { Replay, type ReplayOrder } from "./replay";
import { requireTopic } from "./require";
import type { ReplayPlan, ReplayRequest } from "./types";

const MAX_RUNNING_JOBS = 8;

/** A dry run counts matches for this long. */
const COUNTING_MS = 500;
const COUNTED_AT_ONCE = 1_000;

interface Question {
  readonly id: string;
  readonly claim: Claim | undefined;
  readonly cancels: boolean;
}

function warningsFor({ source, target }: ReplayOrder): string[] {
  return thoseThatApply([
    source === target && "Every consumer of the topic gets these messages a second time.",
    compacts(target.settings) && "The topic is compacted, so each copy replaces its key's present value.",
    target.settings.dedupWindowMs > 0 &&
      "A message whose id the topic has seen within its duplicate window is not stored again.",
  ]);
}

export class ReplayJobs {
  readonly jobs: NodeJobs<Replay>;
  private readonly question: NodeMethod<Question, Job>;

  constructor(
    private readonly broker: Broker,
    private readonly reader: MessageReader,
    private readonly publisher: Publisher,
  ) {
    this.jobs = new NodeJobs(broker, "replay", "There is no such replay, or its node has stopped");
    this.question = new NodeMethod(broker, "messages.replay-job", (question) => this.answer(question));
  }

  async start(request: ReplayRequest, caller: Identity): Promise<ReplayPlan> {
    const { topics, access } = this.broker;
    const { name, target = name, limit = Number.POSITIVE_INFINITY, dryRun = false, ...filter } = request;
    const identity = access.identityOfJob(caller);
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
    return this.question.ask(this.jobs.nodeOf(id), { id, claim: new Sight(identity).claim, cancels });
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
    if (this.jobs.running().length >= MAX_RUNNING_JOBS)
      throw new BrokerError("LIMIT_REACHED", `A node runs at most ${MAX_RUNNING_JOBS} replays at once`);

    const replay = new Replay(this.reader, this.publisher, order);
    return this.jobs.start(
      replay,
      () => ({ replay: { ...replay.progress } }),
      () => replay.run().then(() => (replay.isCancelled ? "cancelled" : "done")),
    );
  }

  private answer({ id, claim, cancels }: Question): Job {
    const sight = Sight.of(this.broker.access, claim);
    const { job, subject: replay } = this.jobs.find(
      id,
      ({ order }) => sight.hasTopic(order.source) && sight.hasTopic(order.target),
    );
    if (cancels) {
      sight.identity?.require("write", "topic", replay.order.target.name);
      replay.isCancelled = true;
    }
    return job;
  }
}
