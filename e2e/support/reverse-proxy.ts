import { once } from "node:events";
import { createServer, request } from "node:http";
import type { AddressInfo } from "node:net";
import { pipeline } from "node:stream";

export interface ReverseProxy {
  readonly url: string;
  /** The node's port on loopback. The node needs the proxy's address first, so this is set later. */
  upstreamPort: number;
  close(): void;
}

/** Like nginx by default, it puts the node's address in `Host`. */
export async function startReverseProxy(): Promise<ReverseProxy> {
  const server = createServer((incoming, outgoing) => {
    const port = proxy.upstreamPort;
    const forwardedFor = incoming.socket.remoteAddress;
    const headers = { ...incoming.headers, host: `127.0.0.1:${port}`, "x-forwarded-for": forwardedFor };
    const upstream = request({
      host: "127.0.0.1",
      port,
      method: incoming.method,
      path: incoming.url,
      headers,
    });
    upstream.on("response", (answer) => {
      outgoing.writeHead(answer.statusCode ?? 502, answer.headers).flushHeaders();
      pipeline(answer, outgoing, () => {});
    });
    incoming.pipe(upstream.on("error", () => outgoing.destroy()));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const proxy: ReverseProxy = {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    upstreamPort: 0,
    close: () => server.close().closeAllConnections(),
  };
  return proxy;
}
