import { Fifo } from "../../common/fifo";
import type { Partition, Protocol } from "../../topics/types";
import type { QueueContext } from "../context";
import type { Definition } from "../definitions";
import type { Outlet, PublishListener, Targets } from "../types";
import { type Failure, Landing } from "./landing";
import { type Carriers, Publish, Round } from "./round";

const ROUND_BYTES = 4 * 1024 * 1024;
const NO_QUEUES: readonly Definition[] = [];

/** On a single node nothing is ever tried again, so a batch goes straight to its partitions. */
class DirectLanding extends Landing {
  constructor(
    context: QueueContext,
    batch: Buffer,
    partitions: readonly Partition[],
    /** Its `partitions` come first among the landing's. */
    private readonly targets: Targets,
    private readonly listener: PublishListener,
    private readonly token: number,
  ) {
    super(context, batch, partitions, listener.mayBeVolatile);
  }

  protected onLanded(failures: readonly Failure[] | undefined): void {
    const firstQueue = this.targets.partitions.length;
    const real = failures?.filter(([at, { code }]) => at < firstQueue || code !== "TOPIC_NOT_FOUND");
    if (real?.[0]) this.listener.onPublishFailed(this.token, real[0][1], NO_QUEUES, this.targetsOf(real));
    else this.listener.onPublished(this.token);
  }

  private targetsOf(failures: readonly Failure[]): Targets {
    const failed = new Set(failures.map(([at]) => this.partitions[at]));
    return {
      partitions: this.targets.partitions.filter((partition) => failed.has(partition)),
      queues: (this.targets.queues as readonly Definition[]).filter(({ inlet }) => failed.has(inlet)),
    };
  }
}

export class OrderedOutlet implements Outlet {
  /** Present while rounds are under way. */
  private waiting: Fifo<Publish> | undefined;

  constructor(
    private readonly context: QueueContext,
    private readonly carriers: Carriers,
    private readonly protocol: Protocol,
  ) {}

  publish(batch: Buffer, targets: Targets, listener: PublishListener, token: number): void {
    const { context } = this;
    const direct = this.waiting || context.cluster.isClustered ? undefined : partitionsOf(targets);
    if (direct) {
      new DirectLanding(context, batch, direct, targets, listener, token).start(this.protocol);
      return;
    }
    if (!this.waiting) {
      const waiting = new Fifo<Publish>();
      this.waiting = waiting;
      queueMicrotask(() => void this.runRounds(waiting));
    }
    this.waiting.push(new Publish(batch, targets, listener, token));
  }

  private async runRounds(waiting: Fifo<Publish>): Promise<void> {
    while (waiting.length > 0) {
      const publishes: Publish[] = [];
      for (let bytes = 0; bytes < ROUND_BYTES && waiting.length > 0; ) {
        const publish = waiting.shift() as Publish;
        publishes.push(publish);
        bytes += publish.batch.length;
      }
      await new Round(this.carriers, this.protocol, publishes).run();
      for (const publish of publishes) publish.answer();
    }
    this.waiting = undefined;
  }
}

/** Absent if a queue must first be asked for room. */
function partitionsOf(targets: Targets): readonly Partition[] | undefined {
  if (targets.queues.length === 0) return targets.partitions;
  const partitions = targets.partitions.slice();
  for (const { rules, inlet, deleted } of targets.queues as readonly Definition[]) {
    if (rules.refusesWhenFull) return undefined;
    if (inlet && !deleted) partitions.push(inlet);
  }
  return partitions;
}
