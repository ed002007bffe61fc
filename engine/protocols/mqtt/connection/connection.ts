/** One socket's life: its CONNECT, which packet goes where, its keep-alive and its end. */
import { within } from "../../../common/patience";
import type { RecordCursor } from "../../../records/record-cursor";
import type { Connection } from "../../socket/connection";
import type { Session as SocketSession } from "../../socket/types";
import { connectRefusalOf, logIn, withoutLogin } from "../access/login";
import { farewellOf } from "../publishing/refusals";
import type { LiveRun } from "../publishing/types";
import { ttlMsOf } from "../records/stored-message";
import type { Closure, EndReason } from "../sessions/types";
import type { Grant } from "../subscriptions/types";
import { PACKET, PUBLISH_FLAG, REASON } from "../wire/constants";
import { type Connect, readConnect, readDialect, readDisconnect } from "../wire/control-packets";
import { MqttError, malformed, violation } from "../wire/errors";
import { CONNECT_TIMEOUT_MS } from "../wire/limits";
import { allowedSizeAt, PacketReader } from "../wire/packet-reader";
import { Replies } from "../wire/replies";
import { TopicName } from "../wire/topic-name";
import { Client } from "./client";
import { clientIdOf, connackPropertiesOf, FAREWELLS, requestOf, VERSION_NAMES } from "./handshake";
import type { MqttClient, MqttNode } from "./types";

/** How often the listener calls `onTick`. */
export const TICK_MS = 250;

/** A publish can wait without end for a topic that is full, and neither a will nor a stop may wait for that. */
const DRAIN_MS = 3000;
const ABRUPT: Closure = { publishesWill: true };

const reader = new PacketReader();

export class MqttConnection implements SocketSession, MqttClient {
  /** Present from its CONNACK on. */
  client: Client | undefined;
  busy = false;
  private readonly replies: Replies;
  private opening: Promise<void> | undefined;
  private drained: Promise<void> | undefined;
  private farewell: MqttError | undefined;
  private closure = ABRUPT;
  private hasWill = false;
  private isLasting = false;
  /** A packet waits for the node, so the client's silence is not its own. */
  private isPaused = false;
  private silentTicks = 0;
  private bytesAtTick = 0;
  private slowedTicks = 0;

  constructor(
    private readonly node: MqttNode,
    private readonly socket: Connection,
    private readonly onClosed: (connection: MqttConnection) => void,
  ) {
    this.replies = new Replies(socket.output);
  }

  frameSize(bytes: Buffer, at: number, end: number): number {
    // What lies behind a CONNECT is neither gathered nor judged until that is answered: `onFrame` refuses it.
    if (this.opening && !this.client) return 1;
    try {
      if (!this.opening && bytes[at] !== PACKET.connect) throw violation("The first packet must be CONNECT");
      return allowedSizeAt(bytes, at, end);
    } catch (error) {
      this.fail(error);
      return 0;
    }
  }

  onFrame(bytes: Buffer, start: number, end: number): boolean {
    try {
      const { client } = this;
      if (client) this.isPaused = !this.dispatch(client, bytes, start, end);
      else if (this.opening) this.isPaused = true;
      else this.onConnect(reader.open(bytes, start, end));
    } catch (error) {
      this.fail(error);
    }
    return !this.isPaused;
  }

  onReadEnd(): void {
    this.client?.onReadEnd();
  }

  onDrained(): void {
    this.client?.onDrained();
  }

  /** Ticks are counted, not time, so a stall of this process is held against no client. */
  onTick(): void {
    const { client, socket } = this;
    if (socket.isEnding) return;
    if (client && socket.rate && this.isPaused) this.reassure(client);
    const { bytesIn } = socket.traffic;
    const isHeard = this.opening !== undefined && (bytesIn !== this.bytesAtTick || this.isPaused || !client);
    this.bytesAtTick = bytesIn;
    this.silentTicks = isHeard ? 0 : this.silentTicks + 1;
    const limitMs = client ? 1500 * client.keepAliveSeconds : CONNECT_TIMEOUT_MS;
    if (limitMs === 0 || this.silentTicks * TICK_MS < limitMs) return;
    this.node.logger.debug({ clientId: socket.client.id }, "An MQTT client fell silent");
    this.end(new MqttError(REASON.keepAliveTimeout, `No packet came for ${limitMs / 1000} s`));
  }

  sendLive(run: LiveRun, grant: Grant, isShared: boolean): void {
    this.client?.live.send(run, grant, isShared);
  }

  sendRelayed(mqttTopic: string, record: RecordCursor, grant: Grant): void {
    const { bytes, recordStart: start, recordEnd: end, timestamp } = record;
    if (record.headerCount > 0 && timestamp + ttlMsOf(record) <= Date.now())
      this.client?.countDrops("expired", 1);
    else
      this.sendLive({ topic: TopicName.of(mqttTopic), bytes, start, end, count: 1, timestamp }, grant, false);
  }

  async onSessionEnded(reason: EndReason): Promise<void> {
    this.end(new MqttError(...FAREWELLS[reason]));
    await this.drained;
  }

  /** Takes no more packets, answers those in flight, says why if it can, and closes. */
  end(farewell: MqttError): void {
    if (this.socket.isEnding) return;
    this.farewell = farewell;
    this.socket.end();
  }

  fail(error: unknown): void {
    if (this.socket.isEnding) return;
    const farewell = farewellOf(error);
    this.farewell = farewell ?? new MqttError(REASON.unspecifiedError, "The node met an internal error");
    this.socket.fail(farewell ?? error);
  }

  onDismissed(): void {
    this.end(new MqttError(REASON.administrativeAction, "An operator ended the connection"));
  }

  onRevoked(): void {
    this.end(new MqttError(REASON.notAuthorized, "The login has ended"));
  }

  onEnding(): void {
    if (!this.socket.isEnding || this.drained) return;
    this.busy = true;
    this.drained = this.drain();
    void this.close().finally(() => this.onClosed(this));
  }

  /** A PINGREQ may lie unread behind the publishes that wait for the user's rate, so it is answered unseen. */
  private reassure({ keepAliveSeconds }: Client): void {
    if (keepAliveSeconds === 0 || ++this.slowedTicks * TICK_MS < 500 * keepAliveSeconds) return;
    this.slowedTicks = 0;
    if (this.socket.isBackedUp) return;
    this.replies.pong();
    this.socket.wake();
  }

  private dispatch(client: Client, bytes: Buffer, start: number, end: number): boolean {
    let type = bytes[start] as number;
    if ((type & 0xf0) === PACKET.publish) return client.onPublish(bytes, start, end);
    // In 3.1, the packets that have the flags of QoS 1 are sent again with DUP.
    if (client.version === 3 && type & 2) type &= ~PUBLISH_FLAG.dup;
    reader.open(bytes, start, end);
    switch (type) {
      case PACKET.puback:
      case PACKET.pubrec:
      case PACKET.pubrel:
      case PACKET.pubcomp:
        return client.onAck(type, reader);
      case PACKET.subscribe:
      case PACKET.unsubscribe:
        return client.onSubscription(type, reader);
      case PACKET.pingreq:
        reader.expectEnd();
        this.replies.pong();
        this.socket.wake();
        return true;
      case PACKET.disconnect:
        if (client.isSubscribing) return false;
        this.onDisconnect(client);
        return true;
      case PACKET.connect:
        throw violation("A connection has one CONNECT");
      case PACKET.auth:
        throw violation("AUTH needs an authentication method");
      default:
        throw malformed(`No packet that a client may send starts with 0x${type.toString(16)}`);
    }
  }

  private onConnect(packet: PacketReader): void {
    const { socket, replies } = this;
    const dialect = readDialect(packet);
    replies.version = dialect.version;
    const connect = readConnect(packet, dialect);
    replies.follow(connect);
    socket.client.id = clientIdOf(connect);
    socket.client.softwareName = "MQTT";
    socket.client.softwareVersion = VERSION_NAMES[dialect.version];
    this.hasWill = connect.will !== undefined;
    this.opening = this.open(connect).catch((error) => this.fail(connectRefusalOf(error)));
  }

  private async open(connect: Connect): Promise<void> {
    const { node, socket, replies } = this;
    const { access } = node.broker;
    const login = withoutLogin(access, socket, connect) ?? (await logIn(access, socket, connect));
    // It gave up waiting, and may be back already on a connection that this one must not take over.
    if (socket.isEnding) return;
    const identity = login.withClientId(socket.client.id);
    const request = requestOf(connect, identity, node.router);
    if (!socket.signIn(identity)) throw new MqttError(REASON.quotaExceeded, socket.refusal);
    const isLasting = request.expirySeconds > 0;
    this.isLasting = isLasting;
    await node.subscriptions.whenCurrent();
    // A client that gave up waiting may be back by now, and must not lose its session to this attempt.
    if (socket.isEnding) return;
    const session = await node.sessions.open(request, this);
    this.client = new Client({ node, socket, replies, connect, identity, session, isLasting, owner: this });
    replies.accept(
      session.isResumed,
      connect.version === 5 ? connackPropertiesOf(connect, request, this.client) : undefined,
    );
    socket.wake();
  }

  private onDisconnect(client: Client): void {
    const { reason, expirySeconds } = readDisconnect(reader, client.version);
    if (expirySeconds && !this.isLasting)
      throw violation("A session with no expiry interval cannot get one in DISCONNECT");
    this.closure = { publishesWill: reason !== REASON.success, expirySeconds };
    this.socket.end();
  }

  private async drain(): Promise<void> {
    await this.opening;
    if (this.client) await within(DRAIN_MS, this.client.drain());
    const { farewell, replies, client } = this;
    if (farewell && client) replies.disconnect(farewell);
    else if (farewell) replies.refuseConnect(farewell);
    this.busy = false;
    this.socket.wake();
  }

  private async close(): Promise<void> {
    const { closure, hasWill } = this;
    // A will follows the client's last messages. But what a DISCONNECT changes must be known before it is back.
    const isUrgent = (hasWill && !closure.publishesWill) || closure.expirySeconds !== undefined;
    if (!isUrgent) await this.drained;
    await Promise.all([this.client?.leave(closure), this.drained]);
  }
}
