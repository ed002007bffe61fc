import type { BrokerError } from "../../../common/errors";
import type { Outlet, PublishListener, Targets } from "../../../queues/types";
import { BatchBuilder } from "../../../records/batch-builder";
import type { Partition } from "../../../topics/types";
import { rewriteAfter } from "./context";
import type { Destination, Router } from "./router";

/** A batch grows no larger, unless one message is. */
const MAX_BATCH_BYTES = 256 * 1024;
export const NO_BYTES: Buffer = Buffer.alloc(0);

/** One publisher's way to the topics. */
export interface Post {
  readonly outlet: Outlet;
  readonly router: Router;
}

export interface ParcelOwner {
  readonly post: Post;
  /** A parcel has been committed or refused. */
  settleOne(): void;
  /** If `work` fails, its error goes to `blamed`. */
  waitFor(work: Promise<unknown>, blamed: { error: unknown }): void;
}

/** One batch, and where it goes. */
export class Parcel implements PublishListener {
  readonly builder = new BatchBuilder();
  batch = NO_BYTES;
  error: unknown;
  readonly maxBytes: number;

  constructor(
    private readonly load: ParcelOwner,
    readonly targets: Targets,
    /** Of its first message. */
    private readonly destination: Destination,
    readonly mayBeVolatile: boolean,
  ) {
    this.maxBytes = Math.min(
      MAX_BATCH_BYTES,
      targets.partitions[0]?.topic.settings.maxMessageBytes ?? MAX_BATCH_BYTES,
    );
  }

  get mayRepeat(): boolean {
    return !this.mayBeVolatile;
  }

  fits(bytes: number): boolean {
    return this.builder.sizeBytes + bytes <= this.maxBytes;
  }

  send(): void {
    this.batch = this.builder.seal();
    this.load.post.outlet.publish(this.batch, this.targets, this, 0);
  }

  onPublished(): void {
    this.load.settleOne();
  }

  onPublishFailed(_token: number, error: BrokerError, _full: unknown, { queues }: Targets): void {
    const { outlet, router } = this.load.post;
    const { batch, destination, mayBeVolatile } = this;
    const isOwnTopic = this.targets.partitions[0]?.topic.name === destination.name.text;
    // A topic that is gone hides the failures of the queues, so those are tried again with it.
    const write = (...partitions: Partition[]): Promise<void> =>
      publishTo(outlet, batch, { partitions, queues }, mayBeVolatile);
    if (isOwnTopic)
      this.load.waitFor(rewriteAfter(error, router, destination, mayBeVolatile ? 0 : 1, write), this);
    else if (error.code !== "TOPIC_NOT_FOUND") this.error = error;
    // A capture that was deleted takes with it what it was given, a moment sooner or later.
    else if (queues.length > 0) this.load.waitFor(write(), this);
    this.load.settleOne();
  }
}

export function publishTo(
  outlet: Outlet,
  batch: Buffer,
  targets: Targets,
  mayBeVolatile = false,
): Promise<void> {
  return new Promise((resolve, reject) => {
    const listener: PublishListener = {
      mayBeVolatile,
      mayRepeat: !mayBeVolatile,
      onPublished: () => resolve(),
      onPublishFailed: (_token, error) => reject(error),
    };
    outlet.publish(batch, targets, listener, 0);
  });
}
