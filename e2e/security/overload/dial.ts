/** Sockets that have been through their protocol's opening, with no client library to pace them. */
import { connect, type Socket } from "node:net";
import { generate } from "mqtt-packet";
import { onTestFinished } from "vitest";
import { method, RawClient } from "../../../engine/protocols/amqp/testing/raw-client";
import { PROTOCOL_HEADER } from "../../../engine/protocols/amqp/wire/frames";

/** The node may drop it at any time. */
export function dial(port: number, ...opening: Buffer[]): Socket {
  const socket = connect({ host: "127.0.0.1", port }).on("error", () => {});
  onTestFinished(() => void socket.destroy());
  for (const bytes of opening) socket.write(bytes);
  return socket;
}

export const mqttOpening = (clientId: string): Buffer => generate({ cmd: "connect", clientId, keepalive: 0 });

/** With channel 1 open. */
export const AMQP_OPENING = Buffer.concat([
  PROTOCOL_HEADER,
  ...RawClient.handshake(),
  method(1, "channel.open"),
]);
