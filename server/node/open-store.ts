/** Opens the broker as the settings say, in the engine's thread. No client can reach it yet. */
import { openBroker } from "../../engine/broker";
import type { Logger } from "../../engine/common/logger";
import type { Repeater } from "../../engine/common/repeater";
import { Metrics } from "../../engine/metrics/metrics";
import { timingSyncs } from "../../engine/metrics/sync-times";
import { clientMemory } from "../../engine/protocols/socket/client-memory";
import type { Pems, TransportPolicies, Transports } from "../../engine/protocols/transport/certificate";
import { realDisk } from "../../engine/storage/files/disk";
import type { Broker } from "../../engine/types";
import { followResetRequests } from "../accounts/reset-request";
import { listenCauseOf, listenFailure } from "../address";
import type { ClusterPlan } from "../config/cluster";
import type { MirrorPlan } from "../config/mirror";
import type { Settings } from "../config/settings";
import { lakeEncoder } from "../lake/encoder-thread";
import { createLogger } from "../logger";
import type { StartingSetup } from "../setup/at-start";
import { openThreadBucket } from "../threads/thread-bucket";

export interface StoreOptions {
  readonly settings: Settings;
  readonly cluster: ClusterPlan["options"] | undefined;
  readonly mirror: MirrorPlan | undefined;
  readonly policies: TransportPolicies;
  readonly pems: Pems;
}

export interface StoreEvents {
  onExpelled(reason: string): void;
  /** The node is to stop, so that its standby can take over. */
  onHandOver(reason: string): void;
}

export interface Store {
  readonly broker: Broker;
  readonly metrics: Metrics;
  readonly logger: Logger;
  readonly transports: Transports;
  readonly resets: Repeater;
  readonly setup: StartingSetup | undefined;
}

export async function openStore(
  { settings, cluster, mirror }: StoreOptions,
  transports: Transports,
  events: StoreEvents,
): Promise<Store> {
  const setup = settings.apply
    ? await (await import("../setup/at-start")).loadSetup(settings.apply)
    : undefined;
  const logger = createLogger(settings.logLevel);
  const metrics = new Metrics();
  clientMemory.limitBytes = settings.clientMemory;
  const expel =
    (why: string) =>
    (reason: string): void => {
      logger.fatal({ reason }, why);
      void events.onExpelled(reason);
    };
  const broker = await openBroker({
    dataDir: settings.dataDir,
    nodeId: settings.nodeId,
    memoryBudgetBytes: settings.memoryBudget,
    minFreeDiskBytes: settings.minFreeDisk,
    defaultPartitions: settings.defaultPartitions,
    logger,
    traffic: metrics,
    disk: timingSyncs(realDisk, metrics.syncs),
    lake: { encode: lakeEncoder() },
    peerTls: transports.of("peer").tls,
    coldCacheBytes: settings.coldCache,
    openBucket: openThreadBucket,
    mirror: mirror && {
      ...mirror,
      onHandOver: (reason) => void events.onHandOver(reason),
      onFenced: expel("This node can no longer write its mirror"),
    },
    cluster: cluster && { ...cluster, onExpelled: expel("This node can no longer be part of the cluster") },
  }).catch((error: unknown) => {
    const cause = listenCauseOf(error);
    throw cluster && cause
      ? listenFailure("peer", { host: cluster.bindHost, port: cluster.peer.port }, cause)
      : error;
  });
  broker.access.audit.keepFor(settings.auditRetention);
  const resets = await followResetRequests(broker, settings.dataDir, logger);
  return { broker, metrics, logger, transports, resets, setup };
}
