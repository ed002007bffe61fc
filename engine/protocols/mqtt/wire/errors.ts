import { ProtocolError } from "../../socket/types";
import { REASON } from "./constants";

/** Ends a connection. An MQTT 5 client is told the code and the message. */
export class MqttError extends ProtocolError {
  constructor(
    readonly reasonCode: number,
    message: string,
  ) {
    super(message);
  }
}

export const malformed = (message: string): MqttError => new MqttError(REASON.malformedPacket, message);
export const violation = (message: string): MqttError => new MqttError(REASON.protocolError, message);
