/** The publishes of one socket read, from their packing to their commit. */
import { borrowBuffer, giveBack } from "../../../common/buffer-pool";
import type { QueueDefinition, Targets } from "../../../queues/types";
import type { Member, QoS } from "../subscriptions/types";
import type { TopicName } from "../wire/topic-name";
import { NO_BYTES, Parcel, type ParcelOwner, type Post } from "./parcel";
import type { Destination } from "./router";
import { isSameList, type LiveReceiver, type LiveRun, type Packets, type Plan } from "./types";

/** Up to here, a second copy of a message costs less than a batch of its own in a session's queue. */
const MAX_COPIED_BYTES = 2048;
const MIN_KEPT_PACKETS = 4;
const NONE: readonly never[] = [];

export interface LoadOwner extends Post {
  onLoadSettled(): void;
}

/** Packets that follow each other and share their fate: publishes of one topic and QoS, or one PUBREL. */
export class Run implements LiveRun {
  count = 0;
  start = 0;
  end = 0;
  /** These two are absent where the message goes another way, or nowhere. */
  parcel: Parcel | undefined;
  plan: Plan | undefined;
  /** The sessions' queues get the run from this one, if it is there. */
  copy: Parcel | undefined;
  /** Whom shared subscriptions chose for its one message: the batches for their queues, and those served live. */
  picks: { readonly copies: Parcel[]; readonly members: Member<LiveReceiver>[] } | undefined;
  error: unknown;
  /** While it is packed: where its packets lie back to back in the socket's read, if they are plain. */
  source: Buffer | undefined;
  sourceStart = 0;
  sourceEnd = 0;
  packets: Packets | undefined;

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

  /** One copy now spares encoding each of them again. */
  keepPackets(hasProperties: boolean): void {
    const { source, sourceStart, sourceEnd } = this;
    this.source = undefined;
    if (!source || this.count < MIN_KEPT_PACKETS) return;
    this.packets = { bytes: borrowBuffer(sourceEnd - sourceStart), hasProperties };
    source.copy(this.packets.bytes, 0, sourceStart, sourceEnd);
  }

  dropPackets(): void {
    if (this.packets) giveBack(this.packets.bytes);
    this.packets = undefined;
  }

  get failure(): unknown {
    return (
      this.error ??
      this.parcel?.error ??
      this.copy?.error ??
      this.picks?.copies.find(({ error }) => error)?.error
    );
  }
}

export class Load implements ParcelOwner {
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

  constructor(readonly post: LoadOwner) {}

  get isSettled(): boolean {
    return this.unsettled === 0;
  }

  /**
   * Chooses the batch for a run's messages, which is mostly one for their topic and their sessions' queues alike.
   * But when a read scatters small messages over topics, the queues get one batch of them all, as a copy.
   */
  place(run: Run, plan: Plan, destination: Destination, bytes: number): Parcel {
    const { partitions, queues } = plan;
    const last = this.latestWithQueues;
    const isScattered =
      last !== undefined &&
      bytes <= MAX_COPIED_BYTES &&
      last.targets.partitions[0]?.id !== partitions[0]?.id &&
      isSameList(last.targets.queues, queues);
    run.plan = plan;
    run.parcel = this.parcelFor(
      isScattered ? { partitions, queues: NONE } : plan,
      destination,
      run.qos === 0,
      bytes,
    );
    if (isScattered) {
      const isJoinable = last.targets.partitions.length === 0 && last.fits(bytes);
      run.copy = isJoinable ? last : this.open({ partitions: NONE, queues }, destination, false);
    }
    if (queues.length > 0) this.latestWithQueues = run.copy ?? run.parcel;
    return run.parcel;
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
    const parcel = this.open(targets, destination, isVolatile);
    this.latest?.set(keyOf(targets), parcel);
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
    for (const parcel of this.parcels) parcel.send();
    this.settleOne();
  }

  settleOne(): void {
    if (--this.unsettled === 0) this.post.onLoadSettled();
  }

  private open(targets: Targets, destination: Destination, isVolatile: boolean): Parcel {
    const parcel = new Parcel(this, targets, destination, isVolatile);
    this.parcels.push(parcel);
    return parcel;
  }

  /** Most loads have one parcel, and need no map. */
  private latestFor(key: number | QueueDefinition): Parcel | undefined {
    const first = this.parcels[0];
    if (first) this.latest ??= new Map([[keyOf(first.targets), first]]);
    return this.latest?.get(key);
  }
}

const keyOf = ({ partitions, queues }: Targets): number | QueueDefinition =>
  partitions[0]?.id ?? (queues[0] as QueueDefinition);
