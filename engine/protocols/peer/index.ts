import { createServer } from "node:net";
import type { Peers } from "../../cluster/peers";
import type { Logger } from "../../common/logger";
import { listen } from "../socket/listener";
import { Entrance } from "../transport/entrance";
import type { Transport } from "../transport/types";
import { PeerNode } from "./peer-node";
import { Wires } from "./wires";

export interface PeerOptions {
  readonly bindHost: string;
  /** 0 takes any free port. */
  readonly port: number;
  readonly secret: string;
  readonly tls?: Transport["tls"];
  readonly logger: Logger;
  /** Between heartbeats. A connection closes after six of these in silence. */
  readonly heartbeatMs?: number;
}

export async function startPeers(options: PeerOptions): Promise<Peers> {
  const { bindHost, secret, tls, logger, heartbeatMs = 1_000 } = options;
  const server = createServer({ pauseOnConnect: true, noDelay: true });
  const port = await listen(server, { protocol: "peers", host: bindHost, port: options.port, logger });
  const wires = new Wires(logger, heartbeatMs, tls);
  const node = new PeerNode(wires, secret, logger);
  const entrance = new Entrance({
    protocol: "peers",
    transport: { tls },
    logger,
    serve: (socket) => node.onConnection(socket),
  });
  server.on("connection", entrance.take);
  return {
    port,
    begin: node.begin.bind(node),
    call: node.call.bind(node),
    serve: node.serve.bind(node),
    connect: node.connect.bind(node),
    accept: node.accept.bind(node),
    async close() {
      node.end();
      server.close();
      entrance.close();
      await wires.close();
    },
  };
}
