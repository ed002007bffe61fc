/** One MQTT connection, which publishes a flow, receives one, or idles. */
import type { Socket } from "node:net";
import type { Scope } from "../../harness/scope";
import type { Flow, Receipt } from "../flow";
import { type Login, loginByPort } from "../logins";
import { type Address, connectStream, Replies } from "../stream-socket";
import {
  CONNACK,
  connectPacket,
  PINGREQ,
  PINGRESP,
  PUBACK,
  publishByte,
  type Qos,
  SUBACK,
  subscribePacket,
} from "./packets";

const PUBACK_BYTES = 4;

export interface ClientOptions {
  readonly isPersistent?: boolean;
  readonly bufferBytes?: number;
  readonly login?: Login;
}

export class MqttClient {
  readonly #socket: Socket;
  readonly #replies = new Replies();
  #flow: Flow | undefined;
  #receipt: Receipt | undefined;
  /** The first byte of the deliveries that it expects. */
  #deliveryByte = -1;
  #awaited: { readonly firstByte: number; resolve(body: Buffer): void } | undefined;

  private constructor(scope: Scope, address: Address, bufferBytes: number | undefined) {
    this.#socket = connectStream(
      scope,
      address,
      (bytes, filled) => this.#consume(bytes, filled),
      bufferBytes,
    );
  }

  /** Its waits end only with an answer, so race them with the scope. */
  static async connect(
    scope: Scope,
    address: Address,
    clientId: string,
    { isPersistent = false, bufferBytes, login = loginByPort.get(address.port) }: ClientOptions = {},
  ): Promise<MqttClient> {
    const client = new MqttClient(scope, address, bufferBytes);
    const [, code] = await client.#ask(connectPacket(clientId, isPersistent, login), CONNACK);
    if (code !== 0) throw new Error(`The broker refused a connection with code ${code}`);
    return client;
  }

  /** With no receipt, any delivery is an error. */
  async subscribe(filters: readonly string[], qos: Qos, receipt?: Receipt): Promise<void> {
    if (receipt) this.#deliveryByte = publishByte(qos);
    this.#receipt = receipt;
    this.#flow = receipt?.flow;
    const granted = (await this.#ask(subscribePacket(filters, qos), SUBACK)).subarray(2);
    if (granted.length !== filters.length || granted.some((code) => code !== qos)) {
      throw new Error(`The broker did not grant QoS ${qos} to every filter`);
    }
  }

  publish(flow: Flow): void {
    this.#flow = flow;
    flow.start(this.#socket);
  }

  async ping(): Promise<void> {
    await this.#ask(PINGREQ, PINGRESP);
  }

  #ask(packet: Buffer, firstByte: number): Promise<Buffer> {
    this.#socket.write(packet);
    return new Promise((resolve) => {
      this.#awaited = { firstByte, resolve };
    });
  }

  #consume(bytes: Buffer, filled: number): number {
    let at = 0;
    while (at + 2 <= filled) {
      let body = at + 1;
      let sizeBytes = 0;
      let digit = 0x80;
      for (let shift = 0; digit > 0x7f && body < filled; shift += 7) {
        digit = bytes[body++] as number;
        sizeBytes |= (digit & 0x7f) << shift;
      }
      const end = body + sizeBytes;
      if (digit > 0x7f || end > filled) break;

      const firstByte = bytes[at];
      if (firstByte === this.#deliveryByte) {
        (this.#receipt as Receipt).add(bytes, end);
        if (firstByte === publishByte(1)) this.#acknowledge(bytes, body + 2 + bytes.readUInt16BE(body));
      } else if (firstByte === PUBACK && this.#flow) {
        this.#flow.confirmed++;
      } else if (this.#awaited && firstByte === this.#awaited.firstByte) {
        this.#awaited.resolve(Buffer.from(bytes.subarray(body, end)));
        this.#awaited = undefined;
      } else {
        throw new Error(`The broker sent a packet that was not due: 0x${firstByte?.toString(16)}`);
      }
      at = end;
    }
    this.#replies.writeTo(this.#socket);
    this.#flow?.advance();
    return at;
  }

  #acknowledge(delivery: Buffer, packetIdAt: number): void {
    const at = this.#replies.reserve(PUBACK_BYTES);
    const { bytes } = this.#replies;
    bytes[at] = PUBACK;
    bytes[at + 1] = 2;
    bytes[at + 2] = delivery[packetIdAt] as number;
    bytes[at + 3] = delivery[packetIdAt + 1] as number;
  }
}
