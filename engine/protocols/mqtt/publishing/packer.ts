/** Turns one connection's publishes, whose topics exist, into loads. */
import type { BatchBuilder } from "../../../records/batch-builder";
import { mqttAttributes } from "../../../records/writer";
import type { Partition } from "../../../topics/types";
import { MIN_ATTACHED_BYTES } from "../../socket/output";
import { HEADER } from "../records/headers";
import { recordOf, writeFields, writeHeader } from "../records/write-record";
import type { OncePublisher } from "../relay/types";
import type { QoS } from "../subscriptions/types";
import { PACKET, REASON, type Version } from "../wire/constants";
import { MqttError } from "../wire/errors";
import type { Content } from "../wire/publish-packet";
import { TopicName } from "../wire/topic-name";
import { checkSize, type Publishing, rewriteAfter, sizeBoundOf } from "./context";
import { type Load, Run } from "./load";
import type { Parcel } from "./parcel";
import { retainedOf } from "./retaining";
import type { Destination } from "./router";
import type { Plan } from "./types";

const ANSWERS = [0, PACKET.puback, PACKET.pubrec] as const;
const NO_TOPIC = TopicName.of("");

export interface Author {
  /** The session's id, while it has a No Local subscription. */
  readonly publisherId: string | undefined;
  readonly version: Version;
  readonly isResumed: boolean;
  readonly once: OncePublisher;
}

export class Packer {
  /** The run that the next message may simply extend. */
  private open: Run | undefined;

  constructor(
    private readonly publishing: Publishing,
    private readonly author: Author,
  ) {}

  /** Nothing more joins the last run. Call it before a load is sent. */
  endRun(): void {
    this.open?.keepPackets(this.author.version === 5);
    this.open = undefined;
  }

  /** The hot path. False if the message is not like the one before it. */
  extend(load: Load, topic: TopicName, content: Content, packetId: number): boolean {
    const run = this.open;
    if (run?.topic !== topic || run.qos !== content.qos || content.retain) return false;
    if (run.copy || !(run.parcel as Parcel).fits(sizeBoundOf(topic, content))) return false;
    if (run.source) {
      if (run.source !== content.bytes || run.sourceEnd !== content.plainStart) return false;
      run.sourceEnd = content.end;
    }
    this.append(load, run, content, packetId);
    return true;
  }

  add(load: Load, destination: Destination, partition: Partition, content: Content, packetId: number): void {
    const { name } = destination;
    const { qos } = content;
    try {
      checkSize(partition, name, content, this.author.publisherId);
    } catch (error) {
      this.refuse(load, qos, packetId, error);
      return;
    }
    const run = this.begin(load, name, qos);
    if (content.retain) load.waitFor(this.publishing.retained.store(retainedOf(name, content)), run);
    if (qos === 2) {
      count(load, run, packetId);
      load.waitFor(this.publishOnce(destination, partition, content, packetId), run);
      return;
    }
    const plan = this.publishing.router.planOf(destination, qos, this.author.publisherId);
    run.start = load.place(run, plan, destination, sizeBoundOf(name, content)).builder.sizeBytes;
    this.append(load, run, content, packetId);
    if (plan.route.shares.length > 0) {
      this.share(load, run, plan, destination, content);
      return;
    }
    this.open = run;
    // Large payloads are sent from their batch, with no copy at all.
    if (
      content.plainStart < 0 ||
      content.end - content.plainStart >= MIN_ATTACHED_BYTES ||
      plan.route.local.length === 0
    )
      return;
    run.source = content.bytes;
    run.sourceStart = content.plainStart;
    run.sourceEnd = content.end;
  }

  refuse(load: Load, qos: QoS, packetId: number, error: unknown): void {
    const run = this.begin(load, NO_TOPIC, qos);
    run.error = error;
    count(load, run, packetId);
  }

  forbid(load: Load, qos: QoS, packetId: number, refusal: MqttError): void {
    this.refuse(load, qos, packetId, refusal);
    if (qos < 2 || this.author.version < 5 || !this.author.isResumed) return;
    // It may repeat one that was taken. No PUBREL follows now, and the id's next message would pass for a repeat.
    const released = this.author.once.release(packetId).then(() => {});
    load.waitFor(released, load.runs.at(-1) as Run);
  }

  /** For PUBREL. */
  release(load: Load, packetId: number): void {
    const run = this.begin(load, NO_TOPIC, 2, PACKET.pubcomp);
    count(load, run, packetId);
    const released = this.author.once.release(packetId).then((wasInUse) => {
      // A resumed session repeats a PUBREL whose answer was lost, and MQTT.js would call its publish failed.
      if (!wasInUse && this.author.version === 5 && !this.author.isResumed)
        throw new MqttError(REASON.packetIdentifierNotFound, "No message has this packet identifier");
    });
    load.waitFor(released, run);
  }

  private begin(load: Load, topic: TopicName, qos: QoS, answer: number = ANSWERS[qos]): Run {
    const run = new Run(topic, qos, answer, load.timestamp);
    this.endRun();
    load.runs.push(run);
    return run;
  }

  private append(load: Load, run: Run, content: Content, packetId: number): void {
    const { builder } = run.parcel as Parcel;
    this.write(builder, run, content, undefined);
    if (run.copy) this.write(run.copy.builder, run, content, undefined);
    run.end = builder.sizeBytes;
    count(load, run, packetId);
  }

  private write(builder: BatchBuilder, run: Run, content: Content, share: string | undefined): void {
    builder.begin(run.timestamp, mqttAttributes(run.qos));
    writeFields(builder, run.topic, content);
    writeHeader(builder, HEADER.publisher, (run.plan as Plan).publisher);
    writeHeader(builder, HEADER.share, share);
    builder.end();
  }

  private publishOnce(
    destination: Destination,
    first: Partition,
    content: Content,
    packetId: number,
  ): Promise<void> {
    const { once, publisherId } = this.author;
    const record = recordOf(destination.name, content, publisherId);
    const write = (partition: Partition): Promise<void> => once.publish({ packetId, partition, record });
    return write(first).catch((error) => rewriteAfter(error, this.publishing.router, destination, 2, write));
  }

  private share(load: Load, run: Run, { route }: Plan, destination: Destination, content: Content): void {
    run.picks = { copies: [], members: [] };
    const { copies, members } = run.picks;
    for (const share of route.shares) {
      const member = share.pick(run.qos);
      if (!member) continue;
      const { queue } = member.subscriber;
      if (queue && run.qos > 0 && member.qos > 0) {
        const bytes = sizeBoundOf(run.topic, content) + share.filter.length;
        const parcel = load.parcelFor({ partitions: [], queues: [queue] }, destination, false, bytes);
        this.write(parcel.builder, run, content, share.filter);
        copies.push(parcel);
      } else {
        members.push(member);
      }
    }
  }
}

function count(load: Load, run: Run, packetId: number): void {
  run.count++;
  if (packetId > 0) load.packetIds.push(packetId);
}
