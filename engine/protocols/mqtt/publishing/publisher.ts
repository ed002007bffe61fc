/** One connection's publishes: in as they are read, and answered after their commit, in the order they came. */
import { Fifo } from "../../../common/fifo";
import type { Outlet } from "../../../queues/types";
import type { Partition } from "../../../topics/types";
import type { MqttError } from "../wire/errors";
import { type Content, copyOf } from "../wire/publish-packet";
import type { Replies } from "../wire/replies";
import type { Publishing } from "./context";
import { Load, type LoadOwner, type Run } from "./load";
import { type Author, Packer } from "./packer";
import { finalRefusalOf } from "./refusals";
import type { Destination, Router } from "./router";
import type { DropReason } from "./types";

/** Each open batch holds a draft, so a read that names many topics goes in several loads. */
const MAX_PARCELS = 64;
const MAX_WAITING = 4096;

export interface PublisherClient extends Author {
  readonly replies: Replies;
  readonly isEnding: boolean;
  /** The answers for `bytes` of packets are written. */
  onAnswered(bytes: number): void;
  refuse(type: number, packetId: number, refusal: MqttError): void;
  countDrops(reason: DropReason, count: number): void;
  fail(error: unknown): void;
}

/** A publish whose topic is being made, or that is behind one. */
interface Waiting {
  readonly destination: Destination;
  readonly content: Content;
  readonly packetId: number;
  readonly reservedBytes: number;
  /** Resolves with the error, if there is one. */
  readonly prepared?: Promise<unknown> | undefined;
  /** Its publisher may not write there. */
  readonly refusal?: MqttError;
}

export class Publisher implements LoadOwner {
  readonly router: Router;
  private readonly packer: Packer;
  private packing: Load | undefined;
  private readonly sent = new Fifo<Load>();
  private readonly waiting = new Fifo<Waiting>();
  /** A message went unanswered, so an answer to a later one would be out of order. */
  private isBroken = false;
  private onIdle: (() => void) | undefined;

  constructor(
    private readonly publishing: Publishing,
    readonly outlet: Outlet,
    private readonly client: PublisherClient,
  ) {
    this.router = publishing.router;
    this.packer = new Packer(publishing, client);
  }

  /** Some publish has not been routed yet. */
  get isBehind(): boolean {
    return this.waiting.length > 0;
  }

  get isFull(): boolean {
    return this.waiting.length >= MAX_WAITING;
  }

  /** `content` is not used after the call. Nothing is sent before `flush`. */
  publish(destination: Destination, content: Content, packetId: number, reservedBytes: number): void {
    const { packing, router } = this;
    if (packing && !this.isBehind && this.packer.extend(packing, destination.name, content, packetId)) {
      packing.reservedBytes += reservedBytes;
      return;
    }
    let partition = router.partitionOf(destination);
    const prepared = partition ? undefined : this.prepare(destination, content);
    partition ??= router.partitionOf(destination);
    if (partition && !this.isBehind) {
      this.packer.add(this.loadFor(reservedBytes), destination, partition, content, packetId);
      return;
    }
    this.waiting.push({ destination, content: copyOf(content), packetId, reservedBytes, prepared });
    if (this.waiting.length === 1) this.catchUp().catch((error) => this.client.fail(error));
  }

  /** In place of `publish`: nothing is made or stored, and the answer takes its turn. */
  forbid(
    destination: Destination,
    content: Content,
    packetId: number,
    reservedBytes: number,
    refusal: MqttError,
  ): void {
    if (this.isBehind)
      this.waiting.push({ destination, content: copyOf(content), packetId, reservedBytes, refusal });
    else this.packer.forbid(this.loadFor(reservedBytes), content.qos, packetId, refusal);
  }

  /** For PUBREL. Not while it `isBehind`. */
  release(packetId: number, reservedBytes: number): void {
    this.packer.release(this.loadFor(reservedBytes), packetId);
  }

  flush(): void {
    const load = this.packing;
    if (!load) return;
    this.packing = undefined;
    this.packer.endRun();
    this.sent.push(load);
    load.send();
  }

  /** Resolves when all that was taken is answered. For one caller. */
  async whenIdle(): Promise<void> {
    this.flush();
    if (this.sent.length === 0 && !this.isBehind) return;
    await new Promise<void>((resolve) => {
      this.onIdle = resolve;
    });
  }

  onLoadSettled(): void {
    const { sent } = this;
    while (sent.at(0)?.isSettled) {
      const load = sent.shift() as Load;
      let idIndex = 0;
      for (const run of load.runs) {
        this.finish(run, load.packetIds, idIndex);
        run.dropPackets();
        if (run.answer !== 0) idIndex += run.count;
      }
      this.client.onAnswered(load.reservedBytes);
    }
    if (sent.length === 0 && !this.isBehind && !this.packing) this.onIdle?.();
  }

  private finish(run: Run, packetIds: readonly number[], idIndex: number): void {
    const { client } = this;
    const { answer, count, failure, plan } = run;
    if (failure) {
      const refusal = finalRefusalOf(failure);
      if (answer === 0) client.countDrops("notStored", count);
      if (answer !== 0 && refusal && client.version === 5) {
        for (let at = idIndex; at < idIndex + count && !this.isBroken; at++)
          client.refuse(answer, packetIds[at] as number, refusal);
      } else if (answer !== 0 || refusal) {
        this.isBroken = true;
        client.fail(failure);
      }
      return;
    }
    if (plan) {
      const { topic } = plan.partitions[0] as Partition;
      this.publishing.live.deliver(run, topic, plan, run.qos as 0 | 1);
      if (run.picks)
        for (const member of run.picks.members) this.publishing.live.deliverTo(member, run, topic);
    }
    if (answer === 0 || this.isBroken) return;
    for (let at = idIndex; at < idIndex + count; at++) client.replies.ack(answer, packetIds[at] as number);
  }

  private loadFor(reservedBytes: number): Load {
    if (this.packing && this.packing.parcels.length >= MAX_PARCELS) this.flush();
    this.packing ??= new Load(this);
    this.packing.reservedBytes += reservedBytes;
    return this.packing;
  }

  private prepare(destination: Destination, { qos }: Content): Promise<unknown> {
    return this.router.prepare(destination, qos).then(
      () => undefined,
      (error: unknown) => error,
    );
  }

  private async catchUp(): Promise<void> {
    const { waiting, router } = this;
    /** It ends the connection, so nothing may pass the message that met it, or wait again. */
    let outage: unknown;
    for (let next = waiting.at(0); next; next = waiting.at(0)) {
      const { destination, content, packetId, refusal } = next;
      if (refusal) {
        this.packer.forbid(this.loadFor(next.reservedBytes), content.qos, packetId, refusal);
        waiting.shift();
        continue;
      }
      let { prepared } = next;
      let error = outage;
      let partition = outage ? undefined : router.partitionOf(destination);
      for (; !partition && !error; partition = router.partitionOf(destination)) {
        this.flush();
        error = await (prepared ?? this.prepare(destination, content));
        prepared = undefined;
      }
      if (!partition && !finalRefusalOf(error) && (content.qos > 0 || this.client.isEnding)) outage = error;
      const load = this.loadFor(next.reservedBytes);
      if (partition) this.packer.add(load, destination, partition, content, packetId);
      else this.packer.refuse(load, content.qos, packetId, error);
      waiting.shift();
    }
    this.flush();
  }
}
