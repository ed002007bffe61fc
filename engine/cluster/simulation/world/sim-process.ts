/** One run of a node: the product's replication and topics, wired to simulated storage, links and etcd. */
import { BrokerError } from "../../../common/errors";
import type { Logger } from "../../../common/logger";
import { Semaphore, SerialByKey } from "../../../common/serial";
import { FIRST_LOCAL_ID } from "../../../topics/catalog/catalog-state";
import type { LocalPartition } from "../../../topics/local-partition";
import type { PartitionHost } from "../../../topics/partition-host";
import { CatalogFollower } from "../../../topics/replicas/catalog-follower";
import { LocalStore } from "../../../topics/replicas/local-store";
import { Repairs } from "../../../topics/replicas/repairs";
import { TopicGroups } from "../../../topics/replicas/topic-groups";
import { TopicLifecycle } from "../../../topics/topic-lifecycle";
import type { TrafficObserver } from "../../../topics/types";
import type { Upkeep } from "../../../topics/upkeep/upkeep";
import { Appender } from "../../../topics/writes/appender";
import { HighWatermarks } from "../../../topics/writes/high-watermarks";
import { OffsetCeilings } from "../../../topics/writes/offset-ceilings";
import { ProducerLedger } from "../../../topics/writes/producer-ledger";
import { newWriteRows } from "../../../topics/writes/write-rows";
import { CATALOG_GROUP } from "../../group-ids";
import type { Presence } from "../../group-state";
import { ReplicaGroups } from "../../replica-groups";
import { TICK_MS } from "../../replication/context";
import type { Actor } from "./scheduler";
import { SimCoordinator } from "./sim-coordinator";
import { type Folder, SimStorage } from "./sim-storage";
import type { World } from "./world";

const LOG_IDS_PER_START = 2 ** 20;
const ignore = (): void => {};
const NO_TRAFFIC = { onCommitted: ignore, onTopicDeleted: ignore } as unknown as TrafficObserver;
/** Its jobs go by real timers, so the workload does retention and compaction in its place. */
const NO_UPKEEP = {
  onCommitted: ignore,
  onTopicChanged: ignore,
  startOver: ignore,
  forget: ignore,
} as unknown as Upkeep;

export class SimProcess {
  readonly coordinator: SimCoordinator;
  readonly storage: SimStorage;
  readonly host: PartitionHost;
  readonly store = new LocalStore();
  readonly topicGroups: TopicGroups;
  /** What has been asked of it and not yet answered. */
  readonly waiters = new Set<{ readonly label: string }>();

  constructor(
    world: World,
    readonly nodeId: number,
    readonly actor: Actor,
    folder: Folder,
    presence: Presence,
    onExpelled: () => void,
  ) {
    const { scheduler, etcd, network, shape } = world;
    const { store } = this;
    const log = (fields: object, message: string): void =>
      scheduler.trace(() => `n${nodeId} ${message} ${JSON.stringify(fields)}`);
    const logger: Logger = { debug: log, info: log, warn: log, error: log };
    const coordinator = new SimCoordinator(scheduler, etcd, actor, nodeId, presence, onExpelled);
    this.coordinator = coordinator;
    this.storage = new SimStorage(scheduler, actor, folder, logger, shape.diskMs);
    const { storage, catalog } = this.storage.open();

    const defer = (task: () => void): void => actor.after(0, task);
    const context = {
      coordinator,
      shared: coordinator,
      store,
      logger,
      lookups: new Semaphore(2),
      maxLagTicks: shape.maxLagTicks,
      copyWindowBytes: shape.copyWindowBytes,
      now: this.storage.now,
      defer,
    };
    const links = network.linksFor({ nodeId, incarnation: presence.incarnation, actor });
    const writeRows = newWriteRows();
    const producers = new ProducerLedger(catalog, writeRows, context.now);
    let nextLogId = FIRST_LOCAL_ID + presence.incarnation * LOG_IDS_PER_START;
    const host: PartitionHost = {
      storage,
      catalog,
      coordinator,
      isClustered: true,
      groups: new ReplicaGroups(context, links),
      highWatermarks: new HighWatermarks(writeRows),
      offsetCeilings: new OffsetCeilings(),
      producers,
      appender: new Appender(storage, producers, NO_TRAFFIC),
      upkeep: new SerialByKey<number>(),
      cutting: new Set(),
      newLogId: () => nextLogId++,
    };
    this.host = store.host = host;
    store.onRoleChanged = () => defer(() => host.highWatermarks.notifyAll());
    store.lifecycle = new TopicLifecycle(host, NO_UPKEEP, NO_TRAFFIC);
    this.topicGroups = new TopicGroups(host, coordinator);
    store.catalog = new CatalogFollower(host, store.lifecycle, (topic) => this.topicGroups.onTopicPut(topic));
  }

  /** Whether it leads the catalog and shows all of it, so that it may change topics. */
  get isInCharge(): boolean {
    const leader = this.host.groups.leaderOf(CATALOG_GROUP);
    const catalog = this.store.find({ topicId: CATALOG_GROUP, index: 0 }) as LocalPartition;
    return leader?.isEstablished === true && !leader.refusal && this.store.hasCatalog(catalog.endOffset);
  }

  /** Resolves with nothing if the request fails in an expected way. */
  async ask<Result>(label: string, request: Promise<Result>): Promise<Result | undefined> {
    const waiter = { label };
    this.waiters.add(waiter);
    try {
      return await request;
    } catch (error) {
      if (error instanceof BrokerError) return undefined;
      throw error;
    } finally {
      this.waiters.delete(waiter);
    }
  }

  start(): void {
    const { actor, host, topicGroups } = this;
    const repairs = new Repairs(host, this.store.lifecycle.members);
    let isRepairing = false;
    host.groups.start();
    actor.every(TICK_MS, () => {
      host.groups.tick();
      topicGroups.settle();
    });
    actor.every(1_000, () => {
      if (this.isInCharge && this.coordinator.reachable) void topicGroups.sweep();
      this.storage.scrub();
      // In the place of its own timer, after a read that failed.
      this.store.catalog.onPartitionChanged();
      if (isRepairing) return;
      isRepairing = true;
      void Promise.allSettled([repairs.run()]).then(() => {
        isRepairing = false;
      });
    });
  }
}
