/**
 * The internal topic `audit`, which the first entry makes. A record has no key. Its value is an `AuditRecord` as
 * JSON, with a `version` of 1, and its timestamp is the event's time.
 */
import { AUTO_REPLICAS } from "../../cluster/group-state";
import { BrokerError, hasCode } from "../../common/errors";
import { asReadFailure, rideOutFailover } from "../../topics/routing/failover";
import { LeaderMethod } from "../../topics/routing/leader-method";
import type { SharedTableHost } from "../../topics/shared/protocol";
import type { Partition } from "../../topics/types";
import { searchLog } from "./search";
import type { AuditPage, AuditQuery, AuditRecord } from "./types";

const NAME = "audit";
const DEFAULT_RETENTION_MS = 90 * 24 * 3_600_000;
const RETENTION_BYTES = 1024 ** 3;
const SEARCH_PATIENCE_MS = 30_000;

export class AuditTopic {
  retentionMs = DEFAULT_RETENTION_MS;
  private readonly searchOnLeader: LeaderMethod<AuditQuery, AuditPage>;
  private hasSetRetention = false;

  constructor(private readonly host: SharedTableHost) {
    this.searchOnLeader = new LeaderMethod(host, "audit.search", SEARCH_PATIENCE_MS, searchLog);
  }

  async append(events: readonly AuditRecord[]): Promise<void> {
    const records = events.map((event) => {
      const value = Buffer.from(JSON.stringify({ version: 1, ...event }));
      return { key: null, value, headers: [], timestamp: event.time };
    });
    const partition = this.partition ?? (await this.create());
    await this.applyRetention();
    await this.host.topics.publish(partition, records, "http");
  }

  /** Once in a node's run, so that nodes with different settings do not undo each other for ever. */
  async applyRetention(): Promise<void> {
    const { partition, retentionMs } = this;
    if (!partition || this.hasSetRetention) return;
    if (partition.topic.settings.retentionMs !== retentionMs)
      await this.host.topics.change(partition.topic, { settings: { retentionMs } });
    this.hasSetRetention = true;
  }

  async search(query: AuditQuery): Promise<AuditPage> {
    if (!this.partition) await this.host.topics.catchUp();
    const { partition } = this;
    if (!partition) return { items: [], before: null };
    return rideOutFailover(this.host.cluster.failoverMs, () =>
      this.searchOnLeader.call(partition, query).catch((error) => {
        throw asReadFailure(partition, error);
      }),
    );
  }

  private get partition(): Partition | undefined {
    const topic = this.host.topics.find(NAME, "internal");
    return topic && this.host.topics.partition(topic, 0);
  }

  private async create(): Promise<Partition> {
    const settings = {
      replicas: AUTO_REPLICAS,
      retentionMs: this.retentionMs,
      retentionBytes: RETENTION_BYTES,
    };
    await this.host.topics
      .create({ name: NAME, namespace: "internal", partitions: 1, settings })
      .catch((error) => {
        if (!hasCode(error, "TOPIC_EXISTS")) throw error;
      });
    const { partition } = this;
    if (!partition) throw new BrokerError("LEADER_NOT_READY", "Another node is still making the audit log");
    return partition;
  }
}
