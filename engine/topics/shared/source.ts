import type { GroupState } from "../../cluster/group-state";
import { shuttingDown } from "../../common/errors";
import { changingHands, LeaderMethod, requireTerm, termOf } from "../routing/leader-method";
import type { Partition, PartitionWatcher } from "../types";
import { Grants } from "./grants";
import { OffsetWaiters } from "./offset-waiters";
import {
  type LogBounds,
  PATIENCE_MS,
  type Poll,
  type PollAnswer,
  RENEWAL_MS,
  type SharedTableHost,
} from "./protocol";

const PAGE_BYTES = 256 * 1024;
const NO_BATCHES = Buffer.alloc(0);

const boundsOf = ({ startOffset, highWatermark, replicaState }: Partition): LogBounds => ({
  startOffset,
  endOffset: highWatermark,
  history: (replicaState as GroupState).floor?.offset ?? 0,
});

/** A shared table's log and leases: asked for on any node, and served by the one that leads. */
export class Source implements PartitionWatcher {
  readonly poll: LeaderMethod<Poll, PollAnswer>;
  readonly read: LeaderMethod<{ offset: number; endOffset: number }, Buffer>;
  /** Resolves when every current copy has reached an offset. */
  readonly spread: LeaderMethod<number, void>;
  private readonly idlePolls = new OffsetWaiters();
  private watched: Partition | undefined;
  private grants: Grants | undefined;
  private isClosed = false;

  constructor(
    private readonly host: SharedTableHost,
    name: string,
  ) {
    this.poll = new LeaderMethod(host, `${name}.poll`, PATIENCE_MS, (...call) => this.answer(...call));
    this.read = new LeaderMethod(host, `${name}.read`, PATIENCE_MS, (partition, { offset, endOffset }) =>
      readPage(partition, offset, endOffset),
    );
    this.spread = new LeaderMethod(host, `${name}.spread`, PATIENCE_MS, async (partition, offset) =>
      this.grantsOf(partition)?.whenSpread(offset),
    );
  }

  onPartitionChanged(): void {
    const partition = this.watched as Partition;
    this.idlePolls.onReached(partition.highWatermark);
    if (this.grants && partition.role !== "leader") this.dropGrants(changingHands(partition));
  }

  close(): void {
    this.isClosed = true;
    this.watched?.unwatch(this);
    this.idlePolls.failAll(shuttingDown());
    this.dropGrants(shuttingDown());
  }

  /** Waits for news, or until the lease should be renewed. */
  private async answer(partition: Partition, poll: Poll): Promise<PollAnswer> {
    const receivedAt = performance.now();
    const term = termOf(partition);
    const grants = this.grantsOf(partition);
    const hasLease = grants?.onPoll(poll) ?? poll.leaseLeftMs > 0;
    const { offset } = poll;
    if (offset === undefined) return { ...boundsOf(partition), batches: NO_BATCHES, leaseMs: 0 };

    const proving = grants?.prove();
    if (offset === partition.highWatermark && (hasLease || proving)) {
      const news = this.idlePolls.wait(offset + 1, grants ? RENEWAL_MS : Number.POSITIVE_INFINITY);
      // A node with no lease gets one as soon as there is a proof. Without one it must not ask again at once.
      await (hasLease ? news : Promise.race([news, proving?.then((isProved) => isProved || news)]));
    }
    requireTerm(partition, term);
    const bounds = boundsOf(partition);
    const leaseEndsAt = grants?.grant(poll, bounds.endOffset) ?? Number.POSITIVE_INFINITY;
    const hasNews = offset >= bounds.startOffset && offset < bounds.endOffset;
    const batches = hasNews ? await readPage(partition, offset, bounds.endOffset) : NO_BATCHES;
    return { ...bounds, batches, leaseMs: Math.max(0, leaseEndsAt - receivedAt) };
  }

  /** A single node needs none. */
  private grantsOf(partition: Partition): Grants | undefined {
    if (this.isClosed) throw changingHands(partition);
    if (!this.watched) partition.watch(this);
    this.watched = partition;
    const { cluster } = this.host;
    const term = termOf(partition);
    if (cluster.isClustered && this.grants?.term !== term) {
      this.dropGrants(changingHands(partition));
      this.grants = new Grants(cluster, partition.replicaState.id, term);
    }
    return this.grants;
  }

  private dropGrants(cause: Error): void {
    this.grants?.close(cause);
    this.grants = undefined;
  }
}

/** A deposed leader's log may be cut under the read. */
async function readPage(partition: Partition, offset: number, endOffset: number): Promise<Buffer> {
  const term = termOf(partition);
  const batches = await partition.read(offset, PAGE_BYTES, endOffset);
  requireTerm(partition, term);
  return batches;
}
