import type { IncomingMessage } from "node:http";
import { isIP } from "node:net";
import { addressMatcher } from "../../engine/common/address";

export type AddressOf = (request: Pick<IncomingMessage, "headers" | "socket">) => string;

/** Each proxy appends whom it heard from, so the client is the last entry that no trusted proxy has. */
export function clientAddresses(trustedProxies: readonly string[]): AddressOf {
  const isTrusted = addressMatcher(trustedProxies);
  return ({ headers, socket }) => {
    let address = socket.remoteAddress ?? "";
    const hops = trustedProxies.length > 0 ? String(headers["x-forwarded-for"] ?? "").split(",") : [];
    while (hops.length > 0 && isTrusted(address)) {
      // Some proxies add the port.
      const hop = (hops.pop() as string).trim().replace(/^\[(.*)\](:\d+)?$|^([\d.]+):\d+$/, "$1$3");
      if (!isIP(hop)) break;
      address = hop;
    }
    return address;
  };
}
