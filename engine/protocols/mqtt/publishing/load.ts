/** The publishes of one socket read, from their packing to their commit. */
import type { BrokerError } from "../../../common/errors";
import type { Outlet, PublishListener, QueueDefinition, Targets } from "../../../queues/types";
import { BatchBuilder } from "../../../records/batch-builder";
import type { Partition } from "../../../topics/types";
import type { Member, QoS } from "../subscriptions/types";
import type { TopicName } from "../wire/topic-name";
import { rewriteAfter } from "./context";
import type { Destination, Router } from "./router";
import type { LiveReceiver, LiveRun, Plan } from "./types";

/** A batch grows no larger, unless one message is. */
const MAX_BATCH_BYTES = 256 * 1024;
const NO_BYTES: Buffer = Buffer.alloc(0);

export interface LoadOwner {
  readonly outlet: Outlet;
  readonly router: Router;
  onLoadSettled(): void;
}

/** One batch, and where it goes. */
export class Parcel implements PublishListener {
  readonly builder = new BatchBuilder();
  batch = NO_BYTES;
  error: unknown;
  readonly maxBytes: number;

  constructor(
    private readonly load: Load,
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

  onPublished(): void {
    this.load.settleOne();
  }

  onPublishFailed(_token: number, error: BrokerError): void {
    const { outlet, router } = this.load.owner;
    const isOwnTopic = this.targets.partitions[0]?.topic.name === this.destination.name.text;
    const write = (partition: Partition): Promise<void> =>
      publishTo(outlet, this.batch, { partitions: [partition], queues: [] });
    // A capture that was deleted takes with it what it was given, a moment sooner or later.
    if (isOwnTopic) this.load.waitFor(rewriteAfter(error, router, this.destination, write), this);
    else if (error.code !== "TOPIC_NOT_FOUND") this.error = error;
    this.load.settleOne();
  }
}

export function publishTo(outlet: Outlet, batch: Buffer, targets: Targets): Promise<void> {
  return new Promise((resolve, reject) => {
    const listener: PublishListener = {
      mayRepeat: true,
      onPublished: () => resolve(),
      onPublishFailed: (_token, error) => reject(error),
    };
    outlet.publish(batch, targets, listener, 0);
  });
}

/** Packets that follow each other and share their fate: publishes of one topic and QoS, or one PUBREL. */
export class Run implements LiveRun {
  count = 0;
  start = 0;
  end = 0;
  /** These two are absent where the message goes another way, or nowhere. */
  parcel: Parcel | undefined;
  plan: Plan | undefined;
  /** Whom shared subscriptions chose for its one message: the batches for their queues, and those served live. */
  picks: { readonly copies: Parcel[]; readonly members: Member<LiveReceiver>[] } | undefined;
  error: unknown;

  constructor(
    readonly topic: TopicName,
    readonly qos: QoS,
    /** The type of the packet that answers each, or 0. */
    readonly answer: number,
    readonly timestamp: number,
  ) {}

  get bytes(): Buffer {
    return this.parcel?.batch ?? NO_BYTES;
  }

  get failure(): unknown {
    return this.error ?? this.parcel?.error ?? this.picks?.copies.find(({ error }) => error)?.error;
  }
}

export class Load {
  readonly timestamp = Date.now();
  /** In the order of arrival, as are the packet ids of those that are answered. */
  readonly runs: Run[] = [];
  readonly packetIds: number[] = [];
  readonly parcels: Parcel[] = [];
  reservedBytes = 0;
  /** One is for the load's own packing. */
  private unsettled = 1;
  /** The last parcel of each partition, by its id, and of each share's member, by its queue. */
  private latest: Map<number | QueueDefinition, Parcel> | undefined;
  private latestWithQueues: Parcel | undefined;

  constructor(readonly owner: LoadOwner) {}

  get isSettled(): boolean {
    return this.unsettled === 0;
  }

  /**
   * A message joins an earlier batch only if it then overtakes nothing, in its partition or in a session's queue.
   * MQTT promises order within a topic alone, but clients rely on it between a publisher's topics too.
   */
  parcelFor(targets: Targets, destination: Destination, isVolatile: boolean, bytes: number): Parcel {
    const { queues } = targets;
    const known = this.latestFor(keyOf(targets));
    const isJoinable =
      known?.fits(bytes) &&
      known.mayBeVolatile === isVolatile &&
      (queues.length === 0 || targets.partitions.length === 0 || known === this.latestWithQueues) &&
      isSameList(known.targets.queues, queues);
    if (known && isJoinable) return known;
    const parcel = new Parcel(this, targets, destination, isVolatile);
    this.parcels.push(parcel);
    this.latest?.set(keyOf(targets), parcel);
    if (queues.length > 0 && targets.partitions.length > 0) this.latestWithQueues = parcel;
    return parcel;
  }

  waitFor(work: Promise<unknown>, blamed: { error: unknown }): void {
    this.unsettled++;
    work.then(
      () => this.settleOne(),
      (error) => {
        blamed.error ??= error;
        this.settleOne();
      },
    );
  }

  send(): void {
    this.latest = undefined;
    this.unsettled += this.parcels.length;
    for (const parcel of this.parcels) {
      parcel.batch = parcel.builder.seal();
      this.owner.outlet.publish(parcel.batch, parcel.targets, parcel, 0);
    }
    this.settleOne();
  }

  settleOne(): void {
    if (--this.unsettled === 0) this.owner.onLoadSettled();
  }

  /** Most loads have one parcel, and need no map. */
  private latestFor(key: number | QueueDefinition): Parcel | undefined {
    const [first] = this.parcels;
    if (first) this.latest ??= new Map([[keyOf(first.targets), first]]);
    return this.latest?.get(key);
  }
}

const keyOf = ({ partitions, queues }: Targets): number | QueueDefinition =>
  partitions[0]?.id ?? (queues[0] as QueueDefinition);

const isSameList = <Item>(one: readonly Item[], other: readonly Item[]): boolean =>
  one === other || (one.length === other.length && one.every((item, at) => item === other[at]));
