/**
 * HAProxy's PROXY protocol, by which a load balancer says whom a connection is from.
 *
 *   version 1   "PROXY TCP4|TCP6 source destination sourcePort destinationPort\r\n", or "PROXY UNKNOWN ...\r\n"
 *   version 2   0  signature
 *               12 0x20 for the proxy's own connection, 0x21 for a client's
 *               13 0x11 for TCP over IPv4, 0x21 over IPv6
 *               14 the size of the rest, in 16 bits
 *               16 source, destination, source port, destination port; then extensions, which are skipped
 */
import { isIP, SocketAddress } from "node:net";
import type { Address } from "../../cluster/group-state";
import { ProtocolError } from "../socket/types";

const V1_SIGNATURE = Buffer.from("PROXY ");
const V1_MAX_BYTES = 107;
const V1_LINE = /^PROXY (?:UNKNOWN(?: .*)?|TCP([46]) ([\da-fA-F:.]+) ([\da-fA-F:.]+) (\d{1,5}) (\d{1,5}))$/;
const V2_SIGNATURE = Buffer.from("\r\n\r\n\0\r\nQUIT\n");
const V2_HEAD_BYTES = 16;
const V2_LOCAL = 0x20;
const V2_PROXY = 0x21;
const V2_HOST_BYTES: Readonly<Record<number, number>> = { 17: 4, 33: 16 };
const MAX_PROXY_HEADER_BYTES = 4096;

export interface ProxyHeader {
  readonly sizeBytes: number;
  /** Absent where the proxy names none, as for its own health checks. */
  readonly client: Address | undefined;
}

const malformed = (): ProtocolError => new ProtocolError("Its PROXY header is malformed");

const agrees = (bytes: Buffer, signature: Buffer): boolean =>
  bytes.subarray(0, signature.length).equals(signature.subarray(0, bytes.length));

export const startsWithProxyHeader = (bytes: Buffer): boolean =>
  [V1_SIGNATURE, V2_SIGNATURE].some(
    (signature) => bytes.length >= signature.length && agrees(bytes, signature),
  );

/** Logins are throttled by address, so each has one spelling. */
const canonical = (address: string): string =>
  new SocketAddress({ address, family: isIP(address) === 6 ? "ipv6" : "ipv4" }).address;

function parseV1(bytes: Buffer): ProxyHeader | number {
  const end = bytes.subarray(0, V1_MAX_BYTES).indexOf("\r\n");
  if (end === -1 && bytes.length < V1_MAX_BYTES) return bytes.length + 1;
  const line = end !== -1 && V1_LINE.exec(bytes.toString("latin1", 0, end));
  if (!line) throw malformed();
  const [, family, source = "", destination = "", sourcePort, destinationPort] = line;
  if (!family) return { sizeBytes: end + 2, client: undefined };
  if ([source, destination].some((host) => isIP(host) !== Number(family))) throw malformed();
  if ([sourcePort, destinationPort].some((port) => Number(port) > 0xffff)) throw malformed();
  return { sizeBytes: end + 2, client: { host: canonical(source), port: Number(sourcePort) } };
}

function parseV2(bytes: Buffer): ProxyHeader | number {
  if (bytes.length < V2_HEAD_BYTES) return V2_HEAD_BYTES;
  const command = bytes[12];
  if (command !== V2_LOCAL && command !== V2_PROXY) throw malformed();
  const sizeBytes = V2_HEAD_BYTES + bytes.readUInt16BE(14);
  if (sizeBytes > MAX_PROXY_HEADER_BYTES) {
    throw new ProtocolError(`Its PROXY header has more than ${MAX_PROXY_HEADER_BYTES} bytes`);
  }
  if (bytes.length < sizeBytes) return sizeBytes;
  const hostBytes = V2_HOST_BYTES[bytes[13] as number];
  if (command === V2_LOCAL || !hostBytes) return { sizeBytes, client: undefined };
  const portAt = V2_HEAD_BYTES + 2 * hostBytes;
  if (sizeBytes < portAt + 4) throw malformed();
  const source = bytes.subarray(V2_HEAD_BYTES, V2_HEAD_BYTES + hostBytes);
  const host =
    hostBytes === 4 ? source.join(".") : canonical(source.toString("hex").replace(/.{4}(?!$)/g, "$&:"));
  return { sizeBytes, client: { host, port: bytes.readUInt16BE(portAt) } };
}

/** Gives the header that `bytes` start with, or how many bytes it takes to tell more. */
export function parseProxyHeader(bytes: Buffer): ProxyHeader | number {
  if (agrees(bytes, V1_SIGNATURE)) return parseV1(bytes);
  if (agrees(bytes, V2_SIGNATURE)) return parseV2(bytes);
  throw new ProtocolError("It sent no PROXY header, which --proxy-protocol demands of --trusted-proxies");
}
