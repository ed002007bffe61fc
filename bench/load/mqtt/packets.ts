/** The MQTT 3.1.1 packets that the loads send. Not for hot loops. */
import type { Login } from "../logins";
import { fields, int8, int16, string16 } from "../wire";

export type Qos = 0 | 1;

/** First bytes, with their flags. */
export const CONNACK = 0x20;
export const PUBACK = 0x40;
export const SUBACK = 0x90;
export const PINGRESP = 0xd0;
export const publishByte = (qos: Qos): number => 0x30 | (qos << 1);

const PROTOCOL_LEVEL = 4;
const CLEAN_SESSION = 0x02;
const NAME_AND_PASSWORD = 0xc0;
const KEEP_ALIVE_SECONDS = 600;

function packet(firstByte: number, body: Buffer): Buffer {
  const header = [firstByte];
  let rest = body.length;
  for (; rest > 0x7f; rest >>>= 7) header.push(0x80 | (rest & 0x7f));
  return fields(Buffer.from([...header, rest]), body);
}

export const PINGREQ = packet(0xc0, fields());

export function connectPacket(clientId: string, isPersistent: boolean, login?: Login): Buffer {
  const flags = Buffer.of((isPersistent ? 0 : CLEAN_SESSION) | (login ? NAME_AND_PASSWORD : 0));
  const header = fields(string16("MQTT"), int8(PROTOCOL_LEVEL), flags, int16(KEEP_ALIVE_SECONDS));
  const texts = login ? [clientId, login.user, login.password] : [clientId];
  return packet(0x10, fields(header, ...texts.map((text) => string16(text))));
}

export const subscribePacket = (filters: readonly string[], qos: Qos): Buffer =>
  packet(0x82, fields(int16(1), ...filters.flatMap((filter) => [string16(filter), int8(qos)])));

export const publishPacket = (topic: string, qos: Qos, packetId: number, payload: Buffer): Buffer =>
  packet(publishByte(qos), fields(string16(topic), qos === 0 ? fields() : int16(packetId), payload));
