import { onTestFinished } from "vitest";
import type { NodeState } from "../../../cluster/group-state";
import type { Append } from "../../../cluster/replication/messages";
import { BATCH_HEADER_BYTES, sealBatch } from "../../../records/batch-header";
import { recordingLogger } from "../../../testing/log";
import { type PeerOptions, startPeers } from "../index";

/** Nodes on loopback that share one view of who runs where. They end with the test. */
export function network(defaults: Partial<PeerOptions> = {}) {
  const nodes = new Map<number, NodeState>();
  const place = (id: number, port: number, incarnation = id * 10, tls?: PeerOptions["tls"]) => {
    const presence = {
      incarnation,
      peer: { host: "127.0.0.1", port },
      peerTls: tls && ("optional" as const),
      addresses: {},
      damaged: false,
      stopping: false,
    };
    nodes.set(id, { id, status: "active", since: 0, presence });
  };
  async function start(
    nodeId: number,
    { clusterId = "one", secret = "secret", begun = true, tls = defaults.tls } = {},
  ) {
    const logger = recordingLogger();
    const peers = await startPeers({ bindHost: "127.0.0.1", port: 0, secret, logger, ...defaults, tls });
    onTestFinished(() => peers.close());
    place(nodeId, peers.port, undefined, tls);
    if (begun) peers.begin({ clusterId, nodeId, incarnation: nodeId * 10, nodes });
    return { ...peers, log: logger.lines };
  }
  return { nodes, place, start };
}

/** A link's handler that keeps what it gets. */
export function inbox<Message extends object>() {
  const box = {
    messages: [] as Message[],
    closedCount: 0,
    onMessage(message: Message) {
      box.messages.push(
        "batch" in message ? { ...message, batch: Buffer.from(message.batch as Buffer) } : message,
      );
    },
    onClosed: () => void box.closedCount++,
  };
  return box;
}

export const appendOf = (sequence: number, bodyBytes: number): Append => ({
  type: "append",
  session: 7,
  catalogOffset: 2 ** 40 + 1,
  topicId: 2 ** 33 + 2,
  index: 3,
  engine: sequence % 2 ? "kv" : "segment",
  flush: sequence % 3 ? "always" : "interval",
  sequence,
  baseOffset: Number.MAX_SAFE_INTEGER,
  epoch: 5,
  appendedAt: 1_800_000_000_000,
  refill: sequence % 5 === 0,
  batch: sealBatch(Buffer.alloc(BATCH_HEADER_BYTES + bodyBytes, sequence + 1)),
});
