import type { IncomingMessage } from "node:http";
import { BlockList, isIP, isIPv6 } from "node:net";

export type AddressOf = (request: Pick<IncomingMessage, "headers" | "socket">) => string;

const familyOf = (address: string): "ipv4" | "ipv6" => (isIPv6(address) ? "ipv6" : "ipv4");

/** Each proxy appends whom it heard from, so the client is the last entry that no trusted proxy has. */
export function clientAddresses(trustedProxies: readonly string[]): AddressOf {
  const trusted = new BlockList();
  for (const [address = "", bits] of trustedProxies.map((range) => range.split("/"))) {
    if (bits === undefined) trusted.addAddress(address, familyOf(address));
    else trusted.addSubnet(address, Number(bits), familyOf(address));
  }
  return ({ headers, socket }) => {
    let address = socket.remoteAddress ?? "";
    const hops = trustedProxies.length > 0 ? String(headers["x-forwarded-for"] ?? "").split(",") : [];
    while (hops.length > 0 && isIP(address) && trusted.check(address, familyOf(address))) {
      // Some proxies add the port.
      const hop = (hops.pop() as string).trim().replace(/^\[(.*)\](:\d+)?$|^([\d.]+):\d+$/, "$1$3");
      if (!isIP(hop)) break;
      address = hop;
    }
    return address;
  };
}
