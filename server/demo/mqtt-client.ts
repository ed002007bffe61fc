/** Just enough of an MQTT 5 client for the demo, over a real socket. It waits for no acknowledgement of a publish. */
import { EventEmitter, once } from "node:events";
import type { Socket } from "node:net";
import { generate, type IConnectPacket, type IPublishPacket, type Packet, parser } from "mqtt-packet";
import { connectToOwn, type OwnAddress } from "../own-clients";

const VERSION = { protocolVersion: 5 } as const;

export class MqttClient {
  private readonly socket: Socket;
  private readonly packets = new EventEmitter();
  private lastId = 0;

  constructor(address: OwnAddress) {
    const reader = parser(VERSION).on("packet", (packet) => {
      if (packet.cmd === "publish" && packet.qos > 0)
        this.send({ cmd: "puback", messageId: packet.messageId });
      this.packets.emit(packet.cmd);
    });
    this.socket = connectToOwn(address)
      .on("data", (chunk: Buffer) => reader.parse(chunk))
      .on("error", () => {})
      .on("close", () => {
        if (this.packets.listenerCount("error") > 0)
          this.packets.emit("error", new Error("The MQTT connection closed"));
      });
  }

  get isOpen(): boolean {
    return this.socket.writable;
  }

  async connect(request: Omit<IConnectPacket, "cmd">): Promise<void> {
    this.send({ cmd: "connect", ...VERSION, ...request });
    await once(this.packets, "connack");
  }

  async subscribe(filters: Readonly<Record<string, 0 | 1>>): Promise<void> {
    const subscriptions = Object.entries(filters).map(([topic, qos]) => ({ topic, qos }));
    this.send({ cmd: "subscribe", messageId: this.nextId(), subscriptions });
    await once(this.packets, "suback");
  }

  publish(message: Pick<IPublishPacket, "topic" | "payload"> & Partial<IPublishPacket>): void {
    this.send({ qos: 0, retain: false, dup: false, ...message, cmd: "publish", messageId: this.nextId() });
  }

  /** With no DISCONNECT, so its will is published. */
  hangUp(): void {
    this.socket.end();
  }

  private nextId(): number {
    this.lastId = (this.lastId % 0xffff) + 1;
    return this.lastId;
  }

  private send(packet: Packet): void {
    if (this.isOpen) this.socket.write(generate(packet, VERSION));
  }
}
