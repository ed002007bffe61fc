import { formatAddress } from "../../../common/address";
import type { Connection } from "../../socket/connection";
import { ProtocolError, type Session } from "../../socket/types";
import { GuardedHost } from "../access/guarded-host";
import { GUEST } from "../access/login";
import { uint16At, uint32At } from "../wire/bytes";
import { AmqpError } from "../wire/errors";
import {
  badFrame,
  FRAME,
  FRAME_END,
  FRAME_HEAD_BYTES,
  FRAME_OVERHEAD_BYTES,
  frameTooLarge,
  HEARTBEAT_FRAME,
  PROTOCOL_HEADER,
} from "../wire/frames";
import { decodeMethod, idOf, type Method, methodIdAt, NO_METHOD } from "../wire/methods";
import { Channels } from "./channels";
import { shuttingDown } from "./closing";
import type { AmqpNode } from "./context";
import { Heartbeat } from "./heartbeat";
import { Lifetime } from "./lifetime";
import { type Agreement, Opening } from "./opening";
import { Sender } from "./sender";

const CLOSE = idOf("connection.close");
const CLOSE_OK = idOf("connection.close-ok");

/** One connection: cuts its frames, and passes each to the handshake, a channel or the close. */
export class AmqpSession implements Session {
  readonly busy = false;
  readonly lifetime: Lifetime;

  private readonly sender: Sender;
  private readonly opening: Opening;
  private readonly label: string;
  private heartbeat: Heartbeat | undefined;
  /** The login is being checked, or the virtual host looked up. */
  private isJoining = false;

  constructor(
    private readonly node: AmqpNode,
    private readonly connection: Connection,
  ) {
    const { host, port } = connection.client.address;
    this.label = formatAddress(host, port);
    this.sender = new Sender(connection);
    this.opening = new Opening(node, connection, this.sender);
    this.lifetime = new Lifetime(connection, this.sender, node.logger, this.label);
  }

  frameSize(bytes: Buffer, at: number, end: number): number {
    if (this.opening.phase === "greeting") return PROTOCOL_HEADER.length;
    if (this.lifetime.isDeaf) return end - at;
    if (end - at < FRAME_HEAD_BYTES) return 0;
    const size = uint32At(bytes, at + 3);
    const { frameMaxBytes } = this.sender;
    // As in RabbitMQ, a client may leave the overhead out of its count.
    if (size <= frameMaxBytes) return size + FRAME_OVERHEAD_BYTES;
    this.loseFraming(frameTooLarge(bytes[at] as number, size, frameMaxBytes));
    return end - at;
  }

  onFrame(bytes: Buffer, start: number, end: number): boolean {
    const { lifetime } = this;
    const type = bytes[start] as number;
    if (this.isJoining) return false;
    if (this.opening.phase === "greeting") this.greet(bytes.subarray(start, end));
    else if (lifetime.isDeaf) return true;
    else if (bytes[end - 1] !== FRAME_END) this.loseFraming(badFrame(bytes.subarray(start, end)));
    else {
      const channel = uint16At(bytes, start + 1);
      const payloadStart = start + FRAME_HEAD_BYTES;
      if (channel === 0 && type === FRAME.method) this.onMethod(bytes, payloadStart, end - 1);
      else if (lifetime.isClosing || (channel === 0 && type === FRAME.heartbeat)) return true;
      else if (channel !== 0 && lifetime.channels && type >= FRAME.method && type <= FRAME.body) {
        return lifetime.channels.onFrame(type, channel, bytes, payloadStart, end - 1);
      } else lifetime.fail(badFrame(bytes.subarray(start, end)), NO_METHOD);
    }
    return true;
  }

  onReadEnd(): void {
    this.lifetime.channels?.flush();
  }

  onTurn(): void {
    this.lifetime.channels?.resume();
  }

  onDrained(): void {
    if (this.sender.hasRoom) this.sender.waiters.wakeAll();
  }

  onEnding(): void {
    this.sender.delivers = false;
    if (this.connection.isEnding) void this.lifetime.onEnded();
  }

  /** The listener's one timer calls this. Counting ticks, not time, forgives what a stalled event loop missed. */
  tick(elapsedMs: number): void {
    const { heartbeat, connection, lifetime } = this;
    lifetime.channels?.tick(elapsedMs);
    lifetime.tick(elapsedMs);
    if (!heartbeat || connection.isEnding) return;
    const due = heartbeat.tick(elapsedMs, !connection.isPaused);
    if (due === "send" && connection.unsentBytes === 0) this.sender.raw(HEARTBEAT_FRAME);
    if (due === "dead") {
      connection.fail(
        new ProtocolError(`Missed heartbeats, with a timeout of ${heartbeat.timeoutMs / 1000} s`),
      );
    }
  }

  onDismissed(): void {
    this.stop(new AmqpError("CONNECTION_FORCED", "an operator closed the connection"));
  }

  onRevoked(): void {
    this.stop(new AmqpError("CONNECTION_FORCED", "the login has ended"));
  }

  onAccessChanged(): void {
    const { channels } = this.lifetime;
    const { login } = this.opening;
    // A name that nobody checked must not go on vouching for `user-id` once there are users.
    const isUnchecked = login?.identity.claim.user === null && login.user !== GUEST;
    if (isUnchecked && !this.node.broker.access.store.isUnclaimed) this.onRevoked();
    else if (channels) {
      const { allowed, reason } = channels.login.identity.decide({
        action: "describe",
        resource: "vhost",
        name: channels.host.vhost,
      });
      if (allowed) channels.onAccessChanged();
      else this.stop(new AmqpError("ACCESS_REFUSED", reason));
    }
  }

  stop(reason = shuttingDown()): void {
    if (this.opening.phase === "greeting") this.connection.end();
    else this.lifetime.fail(reason, NO_METHOD);
  }

  private greet(header: Buffer): void {
    if (!this.opening.greet(header))
      this.connection.fail(new ProtocolError("The client does not speak AMQP 0-9-1"));
  }

  private onMethod(bytes: Buffer, start: number, end: number): void {
    const { lifetime } = this;
    const id = methodIdAt(bytes, start, end);
    try {
      if (id === CLOSE) void lifetime.onClientClose();
      else if (!lifetime.isClosing) this.take(decodeMethod(bytes, start, end));
      else if (id === CLOSE_OK) this.connection.end();
    } catch (error) {
      this.refuse(error, id);
    }
  }

  private refuse(error: unknown, methodId: number): void {
    const { phase, takesRefusals } = this.opening;
    if (takesRefusals) this.lifetime.fail(error, phase === "starting" ? NO_METHOD : methodId);
    else this.connection.fail(error);
  }

  private pauseFor(step: Promise<void>, methodId: number): void {
    this.isJoining = true;
    void step
      .catch((error: unknown) => this.refuse(error, methodId))
      .finally(() => {
        this.isJoining = false;
        this.connection.wake();
      });
  }

  private take(method: Method): void {
    if (!this.lifetime.channels) {
      const step = this.opening.take(method);
      if (step) this.pauseFor(step instanceof Promise ? step : this.join(step), idOf(method.name));
    } else if (method.name === "connection.update-secret")
      this.sender.method(0, "connection.update-secret-ok", {});
    else throw new AmqpError("CHANNEL_ERROR", "unexpected method in connection state running");
  }

  private async join({ login, tuning, vhost }: Agreement): Promise<void> {
    const { node, connection, sender, lifetime, label } = this;
    const fail = (error: unknown, methodId: number): void => lifetime.fail(error, methodId);
    if (tuning.heartbeat > 0) this.heartbeat = new Heartbeat(connection.traffic, tuning.heartbeat * 1000);
    const { identity } = login;
    identity.require("describe", "vhost", vhost);
    const opened = await node.hosts.open(vhost, () =>
      fail(new AmqpError("CONNECTION_FORCED", `vhost '${vhost}' is deleted`), NO_METHOD),
    );
    if (!opened) throw new AmqpError("NOT_ALLOWED", `vhost ${vhost} not found`);
    if (lifetime.isClosing) return opened.close();
    const host = new GuardedHost(node.broker, opened, identity, connection.client.address.host);
    lifetime.onOpened(
      new Channels({ node, connection, login, label, host, sender, maxChannels: tuning.channelMax, fail }),
    );
    sender.method(0, "connection.open-ok", { knownHosts: "" });
    // The rules may have changed during the lookup.
    this.onAccessChanged();
  }

  private loseFraming(error: AmqpError): void {
    this.lifetime.isDeaf = true;
    this.lifetime.fail(error, NO_METHOD);
  }
}
