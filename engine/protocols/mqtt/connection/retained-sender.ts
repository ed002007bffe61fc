/** Sends new subscriptions their retained messages, a page at a time, and drops none. */
import type { Identity } from "../../../access/types";
import { BatchBuilder } from "../../../records/batch-builder";
import { mqttAttributes } from "../../../records/writer";
import type { Connection } from "../../socket/connection";
import { publishTo } from "../publishing/parcel";
import { HEADER } from "../records/headers";
import { writeFields, writeHeader } from "../records/write-record";
import type { RetainedMessage } from "../retained/types";
import type { Session } from "../sessions/types";
import type { Member } from "../subscriptions/types";
import { PUBLISH_FLAG } from "../wire/constants";
import { contentOf } from "../wire/publish-packet";
import type { PublishWriter } from "../wire/publish-writer";
import { TopicName } from "../wire/topic-name";
import { FAIR_UNSENT_BYTES, type LiveSender } from "./live-sender";
import { Overtakers } from "./overtakers";
import type { Replay, Replays } from "./replays";
import type { Line, MqttNode } from "./types";

export interface RetainedSenderParts {
  readonly node: MqttNode;
  readonly socket: Connection;
  readonly line: Line;
  readonly identity: Identity;
  readonly session: Session;
  readonly writer: PublishWriter;
  readonly live: LiveSender;
  readonly replays: Replays;
}

export class RetainedSender {
  readonly overtakers = new Overtakers();
  private othersStored: Promise<void> | undefined;
  private resume: (() => void) | undefined;

  constructor(private readonly parts: RetainedSenderParts) {
    parts.live.overtakers = this.overtakers;
  }

  get replays(): Replays {
    return this.parts.replays;
  }

  /** Every node knows of their subscriptions by now. */
  add(replays: readonly Replay[]): void {
    if (replays.length === 0) return;
    const { node, line } = this.parts;
    const fail = (error: unknown): void => line.fail(error);
    this.othersStored = node.retained.whenOthersStored().catch(fail);
    for (const replay of replays) this.replays.add(replay);
    if (this.replays.count === replays.length) this.run().catch(fail);
  }

  /**
   * Whether the store has another value than a queued message that `overtakers` cannot judge, as after a reconnect.
   * That one has reached the session's queue too, unless it is of QoS 0. Then it is sent in place of the old one.
   */
  async isReplaced(topic: string, timestamp: number, payload: Buffer, filter: string): Promise<boolean> {
    const { node, session } = this.parts;
    const { overtakers } = this;
    overtakers.beginRead();
    try {
      this.othersStored ??= node.retained.whenOthersStored();
      await this.othersStored;
      for await (const page of node.retained.matching(topic)) {
        if (page[0]?.payload.equals(payload)) return overtakers.hasLater(topic, timestamp, payload);
        const member = node.subscriptions.find(session.id, filter);
        if (member && page[0]?.qos === 0) await this.sendPage(page, member);
      }
      return true;
    } finally {
      overtakers.endRead();
    }
  }

  /** Also when the connection ends. */
  onDrained(): void {
    this.resume?.();
    this.resume = undefined;
  }

  private async run(): Promise<void> {
    const { live, line, replays } = this.parts;
    // Clients take the first live message for the end of the retained ones.
    live.hold();
    this.overtakers.beginRead();
    for (let replay = replays.first; replay; replay = replays.first) {
      await this.sendAll(replay);
      if (line.isEnding) return;
      replays.finishFirst();
    }
    this.overtakers.endRead();
    live.letGo();
    line.wake();
  }

  private async sendAll(replay: Replay): Promise<void> {
    const { node, session, line } = this.parts;
    await this.othersStored;
    await this.whenRoom();
    for await (const page of node.retained.matching(replay.filter, replay.after)) {
      const member = node.subscriptions.find(session.id, replay.filter);
      if (!member || line.isEnding) return;
      const { after } = replay;
      // A page on its way to the queue gets there even if the connection ends meanwhile.
      replay.after = page.at(-1)?.topic;
      await this.sendPage(page, member).catch((error) => {
        replay.after = after;
        throw error;
      });
      await this.whenRoom();
    }
  }

  private async whenRoom(): Promise<void> {
    const { socket } = this.parts;
    while (socket.unsentBytes >= FAIR_UNSENT_BYTES && !socket.isEnding) {
      await new Promise<void>((resolve) => {
        this.resume = resolve;
      });
    }
  }

  /** Those at QoS 1 and 2 go through the session's queue. */
  private async sendPage(page: readonly RetainedMessage[], member: Member<unknown>): Promise<void> {
    const { node, identity, session, writer, line } = this.parts;
    const builder = new BatchBuilder();
    for (const message of page) {
      if (!identity.allows("read", "topic", message.topic)) continue;
      if (this.overtakers.hasLater(message.topic, message.timestamp, message.payload)) continue;
      const { payload, properties, timestamp, expiresAt } = message;
      const topic = TopicName.of(message.topic);
      const qos = Math.min(message.qos, member.qos);
      if (qos === 0) {
        const outgoing = {
          bytes: payload,
          payloadStart: 0,
          payloadEnd: payload.length,
          properties,
          propertyBytes: properties.length,
          expiresAt,
        };
        if (!writer.write(topic, outgoing, PUBLISH_FLAG.retain, 0, member.identifiers))
          line.countDrops("tooLarge", 1);
        continue;
      }
      builder.begin(timestamp, mqttAttributes(qos));
      writeFields(builder, topic, contentOf({ ...message, retain: false }));
      if (Number.isFinite(expiresAt))
        writeHeader(builder, HEADER.messageExpiry, `${Math.round((expiresAt - timestamp) / 1000)}`);
      writeHeader(builder, HEADER.retainedFor, member.filter);
      writeHeader(builder, HEADER.retainedMark, this.overtakers.nextMark());
      builder.end();
    }
    line.wake();
    if (builder.count === 0 || !session.queue) return builder.clear();
    await publishTo(node.broker.queues.outlet("mqtt"), builder.seal(), {
      partitions: [],
      queues: [session.queue],
    });
  }
}
