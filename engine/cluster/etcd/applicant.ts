/**
 * The steps by which a process becomes a node. A crash after any of them leaves a state from which the next
 * start goes on, because the folder always learns a fact before etcd relies on it:
 *
 *   1. take an incarnation (a founder also claims the cluster's record)
 *   2. save it in the folder, with the folder's id
 *   3. a founder stores the first groups
 *   4. register the member and its presence (a founder also opens the cluster)
 *
 * Each write compares what was read before step 1, and an attempt that loses a race starts over.
 */
import { randomBytes } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { JoinRequest, NodeRecord } from "../coordinator";
import { FIRST_ID } from "../group-ids";
import type { Presence } from "../group-state";
import { type Admission, admit, refusal, type Standing, UNCONFIRMED } from "./admission";
import type { CoordinatorParts, Registration } from "./etcd-coordinator";
import { failedAs } from "./etcd-error";
import { inRequests } from "./group-writer";
import {
  CLUSTER_KEY,
  type ClusterRecord,
  COUNTERS_KEY,
  type Counters,
  FOLDERS,
  FORMAT,
  type MemberRecord,
  memberKey,
  PRESENCE_FOLDER,
  parseEntry,
  presenceKey,
  put,
  putGroup,
} from "./layout";
import { obstacleBetween } from "./obstacles";
import type { Operation, Swap } from "./store";

const RETRY_PAUSE_MS = 100;
/** etcd looks for lapsed leases twice a second, and lengthens all of them when it elects a leader. */
const LEASE_MARGIN_MS = 2_000;

const randomId = (): string => randomBytes(16).toString("base64url");

export class Applicant {
  private stored: NodeRecord | undefined;
  private readonly logged = new Set<string>();
  /** What is in the way, and since when etcd has shown it. */
  private obstacle: { readonly name: string; readonly since: number } | undefined;

  constructor(
    private readonly request: JoinRequest,
    private readonly parts: CoordinatorParts,
  ) {
    this.stored = request.stored;
  }

  async register(): Promise<Registration> {
    for (;;) {
      const registration = await this.patiently(() => this.attempt());
      if (registration) return registration;
      await sleep(RETRY_PAUSE_MS * Math.random());
    }
  }

  /** Repeats `step` for as long as etcd cannot serve it. */
  async patiently<Result>(step: () => Promise<Result>): Promise<Result> {
    for (;;) {
      try {
        return await step();
      } catch (error) {
        if (!failedAs(error, "unsent", "unanswered", "refused", "leaseGone", "loggedOut")) throw error;
        this.logOnce({ reason: error.message }, "Waiting for etcd");
        this.obstacle = undefined;
        await sleep(2 * RETRY_PAUSE_MS);
      }
    }
  }

  private async attempt(): Promise<Registration | undefined> {
    const { nodeId, hasTopics } = this.request;
    const standing = await this.read();
    const { cluster, presence } = standing;
    const admission = admit({ nodeId, hasTopics, stored: this.stored }, standing);
    // Taken early, since the waits below must know how long a lease etcd grants.
    await this.parts.lease.current();
    if (admission === "found") return this.found(standing);
    if (admission === "awaitFounder") {
      const { founder } = cluster?.value ?? {};
      // A founder with topics could not join a cluster that another had founded, so only its own id displaces it.
      const mayDisplace = !founder?.hasTopics || founder.nodeId === nodeId;
      if (mayDisplace && this.hasOutlastedLease(`claim ${cluster?.revision}`)) return this.found(standing);
      this.logOnce(
        { founder: founder?.nodeId },
        "Waiting for another node to finish founding the cluster. If it has stopped, start it again",
      );
    } else if (presence) {
      const { host, port } = presence.value.peer;
      if (this.hasOutlastedLease(`process ${presence.value.incarnation}`)) {
        throw refusal(
          `Node ${nodeId} is already running, at ${host}:${port}. Give each node an id of its own`,
        );
      }
      this.logOnce({ nodeId }, "Waiting for the lease of this node's last process to lapse");
    } else if (await this.canTalkToAll()) return this.join(standing, admission);
    await sleep(RETRY_PAUSE_MS);
    return undefined;
  }

  /** Only live nodes count, so the secret changes with a stop of all. One that was killed may linger for a lease. */
  private async canTalkToAll(): Promise<boolean> {
    const { entries } = await this.parts.store.list(PRESENCE_FOLDER);
    for (const other of entries.flatMap((entry) => parseEntry<Presence>(entry)?.value ?? [])) {
      const obstacle = obstacleBetween(this.request.presence, other);
      if (!obstacle) continue;
      if (!this.hasOutlastedLease(`obstacle ${other.incarnation}`)) return false;
      throw refusal(`The node at ${other.peer.host}:${other.peer.port} ${obstacle}`);
    }
    return true;
  }

  private async found(standing: Standing): Promise<Registration | undefined> {
    const { nodeId, hasTopics } = this.request;
    const counters = this.nextCounters(standing);
    const { incarnation, nextId } = counters;
    const clusterId = this.stored?.clusterId ?? randomId();
    const cluster: ClusterRecord = { format: FORMAT, id: clusterId };
    // Saved first here, so that the folder can tell the claim for its own.
    await this.save({ ...this.stored, clusterId, nodeId, epoch: incarnation, nextId });
    const claimedAt = await this.swap({
      expect: { [CLUSTER_KEY]: standing.cluster?.revision ?? 0 },
      apply: [
        put(CLUSTER_KEY, { ...cluster, founder: { nodeId, hasTopics } }),
        put(COUNTERS_KEY, counters),
        ...FOLDERS.map((deleteUnder) => ({ deleteUnder })),
      ],
    });
    if (!claimedAt) return undefined;

    const groups = await this.request.found(incarnation);
    const record = await this.saveAsMember(clusterId, counters, undefined);
    const expect = { [CLUSTER_KEY]: claimedAt };
    const writes = groups.map((state) => ({ swap: { expect, apply: [putGroup(state.id, state)] } }));
    for (const request of inRequests(writes)) {
      await this.patiently(() => this.parts.store.swap(request.map(({ swap }) => swap)));
    }
    const member = { status: "active", since: incarnation } as const;
    return this.enter(record, member, { expect, apply: [put(CLUSTER_KEY, cluster)] });
  }

  private async join(standing: Standing, admission: Admission): Promise<Registration | undefined> {
    const { nodeId } = this.request;
    const cluster = standing.cluster as NonNullable<Standing["cluster"]>;
    const known = standing.member?.value;
    const counters = this.nextCounters(standing);
    const since = known && admission === "sameFolder" ? known.since : counters.incarnation;
    const key = memberKey(nodeId);
    const expect = {
      [CLUSTER_KEY]: cluster.revision,
      [key]: standing.member?.revision ?? 0,
      [presenceKey(nodeId)]: 0,
    };
    const apply: Operation[] = [put(COUNTERS_KEY, counters)];
    // Once the folder has saved the new incarnation, nothing else would show that it is stale.
    const isStale = admission === "staleFolder";
    if (isStale) apply.push(put(key, { ...known, since }));
    const takenAt = await this.swap({
      expect: { ...expect, [COUNTERS_KEY]: standing.counters?.revision ?? 0 },
      apply,
    });
    if (!takenAt) return undefined;
    if (isStale) {
      expect[key] = takenAt;
      this.parts.logger.warn(
        { nodeId },
        "The data folder is older than this node's last start, and counts as empty",
      );
    }

    const membership = admission === "newFolder" ? undefined : this.stored?.membership;
    const record = await this.saveAsMember(cluster.value.id, counters, membership);
    return this.enter(record, { status: known?.status ?? "active", since }, { expect, apply: [] });
  }

  private enter(
    record: Required<NodeRecord>,
    { status, since }: Pick<MemberRecord, "status" | "since">,
    { expect, apply }: Swap,
  ): Promise<Registration | undefined> {
    const { nodeId, epoch: incarnation, membership } = record;
    const member: MemberRecord = { status, folderId: membership.folderId, since, incarnation };
    const presence = { ...this.request.presence, incarnation, addresses: {}, stopping: false };
    return this.patiently(async () => {
      const lease = await this.parts.lease.current();
      const puts = [put(memberKey(nodeId), member), { ...put(presenceKey(nodeId), presence), lease }];
      await this.swap({ expect, apply: [...apply, ...puts] }).catch((error) => {
        if (failedAs(error, "leaseGone")) this.parts.lease.forget(lease);
        throw error;
      });
      // A refusal may be that of a repeat, after a try that landed unseen.
      const stored = (await this.read()).member?.value;
      const isOurs = stored?.incarnation === incarnation && stored.folderId === member.folderId;
      return isOurs ? { record, presence } : undefined;
    });
  }

  private nextCounters({ counters }: Standing): Counters {
    const { stored, request } = this;
    return {
      incarnation: Math.max(counters?.value.incarnation ?? 0, stored?.epoch ?? 0) + 1,
      nextId: Math.max(counters?.value.nextId ?? FIRST_ID, stored?.nextId ?? 0, request.highestIdSeen + 1),
    };
  }

  private async saveAsMember(
    clusterId: string,
    { incarnation, nextId }: Counters,
    membership: NodeRecord["membership"] = { folderId: randomId(), revision: UNCONFIRMED },
  ): Promise<Required<NodeRecord>> {
    const record = { clusterId, nodeId: this.request.nodeId, epoch: incarnation, nextId, membership };
    await this.save(record);
    return record;
  }

  private async save(record: NodeRecord): Promise<void> {
    await this.request.save(record);
    this.stored = record;
  }

  private async read(): Promise<Standing> {
    const { nodeId } = this.request;
    const keys = [CLUSTER_KEY, COUNTERS_KEY, memberKey(nodeId), presenceKey(nodeId)];
    const { revision, entries } = await this.parts.store.get(keys);
    const [cluster, counters, member, presence] = keys.map((key) =>
      parseEntry(entries.find((entry) => entry.key === key)),
    );
    return { revision, cluster, counters, member, presence } as Standing;
  }

  /** Resolves with its revision, if it was applied. */
  private async swap(swap: Swap): Promise<number | undefined> {
    const { revision, applied } = await this.parts.store.swap([swap]);
    return applied[0] ? revision : undefined;
  }

  private hasOutlastedLease(name: string): boolean {
    if (this.obstacle?.name !== name) this.obstacle = { name, since: performance.now() };
    return performance.now() - this.obstacle.since > this.parts.lease.seconds * 1000 + LEASE_MARGIN_MS;
  }

  private logOnce(fields: object, message: string): void {
    if (!this.logged.has(message)) this.parts.logger.warn(fields, message);
    this.logged.add(message);
  }
}
