/** What a node sends besides PUBLISH. */
import { generate, type IConnackPacket, type Packet, writeToStream } from "mqtt-packet";
import type { Output } from "../../socket/output";
import { MAX_ENCODABLE_PACKET_BYTES, PACKET, REASON, type Version } from "./constants";
import type { Connect } from "./control-packets";
import type { MqttError } from "./errors";

// It would otherwise keep a buffer for each of the 65,536 numbers.
writeToStream.cacheNumbers = false;

const MAX_REASON_LENGTH = 512;
const ACK_NAMES: Readonly<Record<number, "puback" | "pubrec" | "pubcomp">> = {
  [PACKET.puback]: "puback",
  [PACKET.pubrec]: "pubrec",
  [PACKET.pubcomp]: "pubcomp",
};
/** MQTT 3 refuses a CONNECT for any other reason by closing. */
const RETURN_CODES: Readonly<Record<number, number>> = {
  [REASON.unsupportedProtocolVersion]: 1,
  [REASON.clientIdentifierNotValid]: 2,
  [REASON.serverUnavailable]: 3,
  [REASON.serverShuttingDown]: 3,
  [REASON.quotaExceeded]: 3,
  [REASON.connectionRateExceeded]: 3,
  [REASON.badUserNameOrPassword]: 4,
  [REASON.notAuthorized]: 5,
};

export class Replies {
  /** Until a CONNECT says otherwise. */
  version: Version = 4;
  private maxPacketBytes = MAX_ENCODABLE_PACKET_BYTES;
  private wantsProblemInformation = true;

  constructor(private readonly output: Output) {}

  follow({ maxPacketBytes, wantsProblemInformation }: Connect): void {
    this.maxPacketBytes = maxPacketBytes;
    this.wantsProblemInformation = wantsProblemInformation;
  }

  /** PUBACK, PUBREC, PUBREL or PUBCOMP, with success. */
  ack(type: number, packetId: number): void {
    this.output.int32((type << 24) | (2 << 16) | packetId);
  }

  /** Only MQTT 5 has it. */
  refusal(type: number, messageId: number, { reasonCode, message }: MqttError): void {
    const packet = { cmd: ACK_NAMES[type], messageId, reasonCode } as Packet;
    this.send(packet, this.wantsProblemInformation ? message : undefined);
  }

  pong(): void {
    this.output.int16(PACKET.pingresp << 8);
  }

  accept(isResumed: boolean, properties: IConnackPacket["properties"]): void {
    const sessionPresent = isResumed && this.version > 3;
    this.send({
      cmd: "connack",
      sessionPresent,
      returnCode: 0,
      reasonCode: 0,
      ...(properties && { properties }),
    });
  }

  refuseConnect({ reasonCode, message }: MqttError): void {
    const packet = { cmd: "connack", sessionPresent: false } as const;
    const returnCode = RETURN_CODES[reasonCode];
    if (this.version === 5) {
      const isStopping = reasonCode === REASON.serverShuttingDown;
      this.send({ ...packet, reasonCode: isStopping ? REASON.serverUnavailable : reasonCode }, message);
    } else if (returnCode) this.send({ ...packet, returnCode });
  }

  suback(messageId: number, codes: readonly number[], reason?: string): void {
    const granted = codes.map((code) => (this.version < 5 ? Math.min(code, REASON.unspecifiedError) : code));
    const tellsWhy = this.version === 5 && this.wantsProblemInformation;
    this.send({ cmd: "suback", messageId, granted }, tellsWhy ? reason : undefined);
  }

  unsuback(messageId: number, granted: number[]): void {
    this.send({ cmd: "unsuback", messageId, granted });
  }

  disconnect({ reasonCode, message }: MqttError): void {
    if (this.version === 5) this.send({ cmd: "disconnect", reasonCode }, message);
  }

  /** The reason is left out if the packet would be too large with it. */
  private send(packet: Packet, reason?: string): void {
    const properties = reason && { reasonString: reason.slice(0, MAX_REASON_LENGTH) };
    const bytes = generate(properties ? ({ ...packet, properties } as Packet) : packet, {
      protocolVersion: this.version,
    });
    if (bytes.length <= this.maxPacketBytes) this.output.sharedBytes(bytes);
    else if (reason) this.send(packet);
  }
}
