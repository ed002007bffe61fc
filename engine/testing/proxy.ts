import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";
import { onTestFinished } from "vitest";

export interface ProxiedConnection {
  /** All that the client has sent. */
  sent: string;
  /** Loses what the server sends, and keeps the connection open. */
  muted: boolean;
}

/** A TCP proxy on loopback that can lose what passes through it. It ends with the test. */
export async function startProxy(targetPort: number) {
  const sockets = new Set<Socket>();
  const server = createServer({ noDelay: true }, (client) => {
    const upstream = connect({ host: "127.0.0.1", port: targetPort, noDelay: true });
    const connection: ProxiedConnection = { sent: "", muted: false };
    proxy.connections.push(connection);
    client.on("data", (bytes) => {
      connection.sent += bytes.toString("latin1");
      if (proxy.mutes(bytes.toString("latin1"))) connection.muted = true;
      if (!proxy.blocked) upstream.write(bytes);
    });
    upstream.on("data", (bytes) => proxy.blocked || connection.muted || client.write(bytes));
    for (const [socket, other] of [
      [client, upstream],
      [upstream, client],
    ] as const) {
      sockets.add(socket);
      socket.on("error", () => {}).on("close", () => other.end());
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address() as AddressInfo;
  const proxy = {
    port,
    url: `http://127.0.0.1:${port}`,
    connections: [] as ProxiedConnection[],
    /** Loses everything, in both directions. */
    blocked: false,
    /** Picks connections to mute by what their client sends. */
    mutes: (_sent: string) => false,
    cut() {
      for (const socket of sockets) socket.destroy();
    },
  };
  onTestFinished(() => {
    server.close();
    proxy.cut();
  });
  return proxy;
}
