/** Makes the node a member of its cluster, or a cluster of one. */
import { scryptSync } from "node:crypto";
import { EmbeddedCoordinator } from "./cluster/embedded-coordinator";
import { joinCluster } from "./cluster/etcd/join";
import { CATALOG_GROUP } from "./cluster/group-ids";
import { OwnCalls } from "./cluster/own-calls";
import { startPeers } from "./protocols/peer";
import type { Storage } from "./storage/storage";
import { CATALOG_DIRECTORY, type Catalog } from "./topics/catalog/catalog";
import type { Membership } from "./topics/open-topics";
import { foundCluster, resetCatalogLog } from "./topics/replicas/founding";
import type { BrokerOptions } from "./types";

/** From the end of a dead leader's lease until its successor serves, on a loaded machine. */
const TAKEOVER_MS = 4_000;

/** Adds to `closers` what must be undone. The node's record is on disk when it resolves. */
export async function joinOrStandAlone(
  storage: Storage,
  catalog: Catalog,
  { nodeId, logger, cluster, peerTls }: BrokerOptions,
  closers: (() => unknown)[],
): Promise<Membership> {
  const stored = catalog.recordOf();
  const { topics, highestId } = catalog.state;
  if (!cluster) {
    const coordinator = new EmbeddedCoordinator(nodeId, stored, highestId);
    catalog.recordOf = () => coordinator.record;
    await catalog.saveNode();
    return { coordinator, calls: new OwnCalls(nodeId) };
  }

  const peers = await startPeers({
    bindHost: cluster.bindHost,
    port: cluster.peer.port,
    secret: cluster.secret,
    tls: peerTls,
    logger,
  });
  closers.push(() => peers.close());
  const hasTopics = topics.size > Number(topics.has(CATALOG_GROUP));
  if (!stored.membership && !hasTopics) await resetCatalogLog(storage, catalog);
  const coordinator = await joinCluster(
    cluster.etcd,
    {
      nodeId,
      stored,
      hasTopics,
      highestIdSeen: highestId,
      presence: {
        peer: { host: cluster.peer.host, port: peers.port },
        peerTls: peerTls && (peerTls.allowsPlaintext ? "optional" : "required"),
        damaged: storage.context.health.damage.some(({ file }) => !file.startsWith(CATALOG_DIRECTORY)),
        secretDigest: scryptSync(cluster.secret, cluster.etcd.prefix, 16).toString("base64url"),
      },
      save(record) {
        catalog.recordOf = () => record;
        return catalog.saveNode();
      },
      found: (incarnation) => foundCluster(storage, catalog, nodeId, incarnation),
      onExpelled: cluster.onExpelled,
    },
    logger,
  );
  closers.push(() => coordinator.close());
  catalog.recordOf = () => coordinator.record;
  peers.begin(coordinator);
  const { failoverMs = coordinator.leaseMs + TAKEOVER_MS } = cluster;
  const calls = { call: peers.call.bind(peers), serve: peers.serve.bind(peers), failoverMs };
  return { coordinator, calls, cluster: { coordinator, links: peers, maxLagMs: cluster.maxLagMs } };
}
