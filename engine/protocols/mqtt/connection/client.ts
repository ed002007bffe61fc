/** A connection from its CONNACK on. Each part is made when it is first needed, so an idle client costs little. */
import type { Identity } from "../../../access/types";
import type { Connection } from "../../socket/connection";
import { identityOf, ownerOf } from "../access/owner";
import { Permit } from "../access/permit";
import type { PublisherClient } from "../publishing/publisher";
import { type DropCounts, type DropReason, noDrops } from "../publishing/types";
import type { OncePublisher } from "../relay/types";
import type { Closure, Session } from "../sessions/types";
import { PACKET, REASON, type Version } from "../wire/constants";
import { type Connect, readAckReason, readSubscribe, readUnsubscribe } from "../wire/control-packets";
import type { MqttError } from "../wire/errors";
import type { PacketReader } from "../wire/packet-reader";
import { PublishWriter } from "../wire/publish-writer";
import type { Replies } from "../wire/replies";
import { Grants } from "./grants";
import { keepAliveOf } from "./handshake";
import { Inbound } from "./inbound";
import { LiveSender } from "./live-sender";
import type { Overtakers } from "./overtakers";
import { QueueSender } from "./queue-sender";
import { Receipts } from "./receipts";
import { inheritedReplays, Replays } from "./replays";
import { RetainedSender } from "./retained-sender";
import { Subscribing } from "./subscribing";
import type { ClientStatus, Line, MqttNode } from "./types";

const NO_DROPS = noDrops();
const NO_VALUES: ReadonlyMap<string, Buffer> = new Map();

export interface Acceptance {
  readonly node: MqttNode;
  readonly socket: Connection;
  readonly replies: Replies;
  readonly connect: Connect;
  readonly identity: Identity;
  readonly session: Session;
  /** The session may outlast the connection. */
  readonly isLasting: boolean;
  readonly owner: Pick<Line, "fail"> & { end(farewell: MqttError): void };
}

export class Client implements ClientStatus, Line, PublisherClient {
  readonly socket: Connection;
  readonly replies: Replies;
  readonly version: Version;
  readonly keepAliveSeconds: number;
  readonly userName: string | undefined;
  readonly live: LiveSender;
  drops: DropCounts = NO_DROPS;

  private readonly node: MqttNode;
  private readonly identity: Identity;
  private readonly session: Session;
  private readonly owner: Acceptance["owner"];
  private readonly writer: PublishWriter;
  private readonly grants: Grants;
  private readonly isBridge: boolean;
  private readonly isStored: boolean;
  private readonly receiveMaximum: number;
  private readonly values: ReadonlyMap<string, Buffer>;
  private inheritedSubscriptions = 0;
  private inbound: Inbound | undefined;
  private oncePublisher: OncePublisher | undefined;
  private subscribing: Subscribing | undefined;
  private retained: RetainedSender | undefined;
  private queue: QueueSender | undefined;

  constructor({ node, socket, replies, connect, identity, session, isLasting, owner }: Acceptance) {
    this.node = node;
    this.socket = socket;
    this.replies = replies;
    this.identity = identity;
    this.session = session;
    this.owner = owner;
    this.version = connect.version;
    this.isBridge = connect.isBridge;
    this.keepAliveSeconds = keepAliveOf(connect, node.maxKeepAliveSeconds);
    this.userName = identity.claim.user ?? connect.userName;
    this.receiveMaximum = connect.receiveMaximum;
    const values = session.takeValues();
    this.values = values.size > 0 ? values : NO_VALUES;
    this.isStored = isLasting || values.size > 0;
    this.writer = new PublishWriter(socket.output, connect);
    this.live = new LiveSender(node.laggards, socket, this.writer, this);
    this.grants = new Grants(node.subscriptions, session.id);
    for (const subscription of node.subscriptions.of(session.id)) {
      this.grants.note(subscription);
      this.inheritedSubscriptions++;
    }
    this.consume();
    const replays = inheritedReplays(values);
    if (replays.length > 0) this.retainedSender().add(replays);
  }

  get overtakers(): Overtakers | undefined {
    return this.retained?.overtakers;
  }

  get clientId(): string {
    return this.session.clientId;
  }

  get sessionId(): string {
    return this.session.id;
  }

  get isResumed(): boolean {
    return this.session.isResumed;
  }

  get inFlight(): number {
    return this.queue?.flights?.count ?? 0;
  }

  get isEnding(): boolean {
    return this.socket.isEnding;
  }

  get publisherId(): string | undefined {
    return this.grants.publisherId;
  }

  get once(): OncePublisher {
    if (this.oncePublisher) return this.oncePublisher;
    const { session } = this;
    const space = this.isStored ? { entries: this.values, write: session.write.bind(session) } : undefined;
    this.oncePublisher = this.node.relay.oncePublisher(space);
    return this.oncePublisher;
  }

  /** What follows a SUBSCRIBE or UNSUBSCRIBE must find it done. */
  get isSubscribing(): boolean {
    return this.subscribing?.isBusy === true;
  }

  /** These three return false if the packet must wait. */
  onPublish(bytes: Buffer, start: number, end: number): boolean {
    return !this.isSubscribing && this.publishes().onPublish(bytes, start, end);
  }

  onAck(type: number, reader: PacketReader): boolean {
    const packetId = reader.packetId();
    const reason = reader.isDone ? REASON.success : readAckReason(reader, this.version);
    if (type === PACKET.pubrel) return this.publishes().onRelease(packetId);
    this.queue?.flights?.onAck(type, packetId, reason);
    return true;
  }

  onSubscription(type: number, reader: PacketReader): boolean {
    if (this.inbound?.publisher.isBehind || this.subscribing?.isFull) return false;
    const { node, identity, session, live, grants, version, isBridge } = this;
    const request =
      type === PACKET.subscribe
        ? readSubscribe(reader, { version, isBridge })
        : readUnsubscribe(reader, version);
    this.subscribing ??= new Subscribing(
      {
        node,
        line: this,
        identity,
        session,
        grants,
        live,
        retained: this.retainedSender(),
        onSubscribed: () => this.consume(),
      },
      this.inheritedSubscriptions,
    );
    this.subscribing.add(request);
    return true;
  }

  onReadEnd(): void {
    this.inbound?.publisher.flush();
  }

  onDrained(): void {
    this.live.onDrained();
    this.retained?.onDrained();
    this.queue?.onRoom();
  }

  onAnswered(bytes: number): void {
    this.socket.release(bytes);
  }

  refuse(type: number, packetId: number, refusal: MqttError): void {
    if (type === PACKET.pubrec) this.inbound?.forget(packetId);
    this.replies.refusal(type, packetId, refusal);
  }

  wake(): void {
    this.socket.wake();
  }

  countDrops(reason: DropReason, count: number): void {
    if (this.drops === NO_DROPS) this.drops = noDrops();
    this.drops[reason] += count;
    this.node.drops[reason] += count;
  }

  fail(error: unknown): void {
    this.owner.fail(error);
  }

  /** Resolves when every publish that was taken has its answer, and every acknowledgement is stored. */
  async drain(): Promise<void> {
    this.retained?.replays.bequeath();
    this.onDrained();
    const answered = this.inbound?.publisher.whenIdle().then(() => this.oncePublisher?.close());
    await Promise.all([answered, this.queue?.close()]);
  }

  leave(closure: Closure): Promise<void> {
    this.retained?.replays.bequeath();
    return this.session.close(closure);
  }

  private publishes(): Inbound {
    this.inbound ??= new Inbound(this.node, this.socket, this.identity, this.version, this);
    return this.inbound;
  }

  retainedSender(): RetainedSender {
    if (this.retained) return this.retained;
    const { node, socket, identity, session, writer, live } = this;
    const replays = new Replays(this.isStored ? session : undefined);
    this.retained = new RetainedSender({
      node,
      socket,
      line: this,
      identity,
      session,
      writer,
      live,
      replays,
    });
    return this.retained;
  }

  private consume(): void {
    const { node, socket, session, writer, grants, receiveMaximum } = this;
    if (!session.queue || this.queue || this.isEnding) return;
    const receipts = new Receipts(this.isStored ? session : undefined, this.values, node.broker.topics);
    const { access } = node.broker;
    const user = ownerOf(this.identity);
    this.queue = new QueueSender(session.queue, {
      node,
      socket,
      line: this,
      writer,
      grants,
      receipts,
      permit: user && new Permit(access, identityOf(access, user, session.clientId), "read"),
      receiveMaximum,
      client: this,
    });
  }
}
