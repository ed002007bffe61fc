/** A client that does nothing by itself, so that a test sees and decides every packet. */
import { once } from "node:events";
import { connect, type Socket } from "node:net";
import {
  generate,
  type IConnackPacket,
  type IConnectPacket,
  type IPublishPacket,
  type ISubscribePacket,
  type ISubscription,
  type Packet,
  parser,
} from "mqtt-packet";
import { expect, onTestFinished } from "vitest";
import { Fifo } from "../../../common/fifo";

export type ConnectOptions = Partial<Omit<IConnectPacket, "cmd">>;
export type PublishOptions = Partial<Omit<IPublishPacket, "cmd" | "topic" | "payload">>;
type PacketOf<Command> = Extract<Packet, { cmd: Command }>;

let clientCount = 0;

export class RawClient {
  readonly socket: Socket;
  readonly closed: Promise<unknown>;
  connack: IConnackPacket | undefined;
  private readonly packets = new Fifo<Packet>();
  private onChange: (() => void) | undefined;
  private lastId = 0;

  constructor(
    port: number,
    readonly version: 3 | 4 | 5 = 5,
  ) {
    const packets = parser({ protocolVersion: version }).on("packet", (packet) => this.packets.push(packet));
    this.socket = connect({ host: "127.0.0.1", port, noDelay: true });
    this.socket.on("error", () => {});
    this.socket.on("data", (chunk: Buffer) => {
      packets.parse(chunk);
      this.onChange?.();
    });
    this.closed = new Promise((resolve) => this.socket.on("close", resolve)).then(() => this.onChange?.());
    onTestFinished(() => void this.socket.destroy());
  }

  encode(packet: Packet | Buffer): Buffer {
    return Buffer.isBuffer(packet) ? packet : generate(packet, { protocolVersion: this.version });
  }

  /** In one write. */
  send(...packets: (Packet | Buffer)[]): void {
    this.socket.write(Buffer.concat(packets.map((packet) => this.encode(packet))));
  }

  connectPacket(options: ConnectOptions = {}): IConnectPacket {
    const protocolId = this.version === 3 ? "MQIsdp" : "MQTT";
    const clientId = `client-${++clientCount}`;
    return { cmd: "connect", protocolId, protocolVersion: this.version, clientId, keepalive: 0, ...options };
  }

  publishPacket(topic: string, payload: string | Buffer, options: PublishOptions = {}): IPublishPacket {
    const id = options.qos ? { messageId: this.nextId() } : {};
    return { cmd: "publish", topic, payload, qos: 0, dup: false, retain: false, ...id, ...options };
  }

  async connect(options?: ConnectOptions): Promise<IConnackPacket> {
    this.send(this.connectPacket(options));
    this.connack = await this.next("connack");
    return this.connack;
  }

  /** The next packet, or undefined once the connection has closed. */
  async take(): Promise<Packet | undefined> {
    while (this.packets.length === 0 && !this.socket.closed) {
      await new Promise<void>((resolve) => {
        this.onChange = resolve;
      });
    }
    return this.packets.shift();
  }

  async next<Command extends Packet["cmd"]>(command: Command): Promise<PacketOf<Command>> {
    const packet = await this.take();
    if (packet?.cmd !== command) throw new Error(`Expected ${command}, and got ${JSON.stringify(packet)}`);
    return packet as PacketOf<Command>;
  }

  /** All that comes until the node closes the connection. */
  async rest(): Promise<Packet[]> {
    const packets: Packet[] = [];
    for (let packet = await this.take(); packet; packet = await this.take()) packets.push(packet);
    return packets;
  }

  /** Resolves with the reason codes. */
  async subscribe(
    topic: string,
    options: Partial<ISubscription> = {},
    properties?: ISubscribePacket["properties"],
  ): Promise<unknown[]> {
    const subscriptions = [{ topic, qos: 0 as const, ...options }];
    this.send({
      cmd: "subscribe",
      messageId: this.nextId(),
      subscriptions,
      ...(properties && { properties }),
    });
    return (await this.next("suback")).granted;
  }

  /** Goes through the whole exchange of its QoS. Nothing else may come meanwhile. */
  async publish(topic: string, payload: string | Buffer, options: PublishOptions = {}): Promise<void> {
    const packet = this.publishPacket(topic, payload, options);
    const { qos, messageId } = packet;
    this.send(packet);
    if (qos === 0) return;
    const answer = await this.next(qos === 1 ? "puback" : "pubrec");
    expect([answer.messageId, answer.reasonCode ?? 0]).toEqual([messageId, 0]);
    if (qos === 1) return;
    this.send({ cmd: "pubrel", messageId: messageId as number });
    await this.next("pubcomp");
  }

  /** The next message, with its payload as text, and not acknowledged. */
  async message(): Promise<IPublishPacket & { payload: string; messageId: number }> {
    const packet = await this.next("publish");
    return { ...packet, payload: packet.payload.toString(), messageId: packet.messageId ?? 0 };
  }

  /** The payloads of the next messages. Those at QoS 1 are acknowledged. */
  async payloads(count: number): Promise<string[]> {
    const payloads: string[] = [];
    while (payloads.length < count) {
      const { payload, qos, messageId } = await this.message();
      if (qos === 1) this.send({ cmd: "puback", messageId });
      payloads.push(payload);
    }
    return payloads;
  }

  /** Fails if any other packet comes before the answer. */
  async ping(): Promise<void> {
    this.send({ cmd: "pingreq" });
    await this.next("pingresp");
  }

  async disconnect(): Promise<void> {
    this.send({ cmd: "disconnect" });
    await this.closed;
  }

  /** With no DISCONNECT. */
  async vanish(): Promise<void> {
    this.socket.end();
    if (!this.socket.closed) await once(this.socket, "close");
  }

  private nextId(): number {
    this.lastId = (this.lastId % 0xffff) + 1;
    return this.lastId;
  }
}
