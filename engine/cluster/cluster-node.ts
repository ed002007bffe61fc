/** This node's part in the cluster, as protocols and the admin interface see it. */
import { setTimeout as sleep } from "node:timers/promises";
import { BrokerError } from "../common/errors";
import { confirmLeader, EPOCH_METHOD } from "./confirm-leader";
import type { SharedCoordinator } from "./coordinator";
import { isIntact, keepsItsDisk } from "./elections";
import { CATALOG_GROUP } from "./group-ids";
import {
  type Address,
  type GroupState,
  holdersOf,
  NO_LEADER,
  type NodeStatus,
  type Nodes,
} from "./group-state";
import type { LeaderCalls, PeerCalls } from "./peers";
import type { ReplicaGroup } from "./replica-group";
import type { ReplicaGroups } from "./replica-groups";
import { type GroupContext, TICK_MS } from "./replication/context";
import type { Feed } from "./replication/feed";
import { findHandover } from "./replication/succession";
import type { Cluster, FollowerLag } from "./types";

const HANDOVER_MS = 5_000;
const HANDOVER_POLL_MS = 10;
const MAX_CONFLICTS = 20;

export class ClusterNode implements Cluster {
  readonly call: PeerCalls["call"];
  readonly serve: PeerCalls["serve"];
  readonly failoverMs: number;
  private readonly context: GroupContext;
  private wasReady = false;
  private hadCatalog = false;

  constructor(
    private readonly replicas: ReplicaGroups,
    peers: LeaderCalls,
  ) {
    this.context = replicas.context;
    this.call = peers.call.bind(peers);
    this.serve = peers.serve.bind(peers);
    this.failoverMs = peers.failoverMs;
    this.serve(EPOCH_METHOD, (groupId: number) => this.stateOf(groupId)?.leaderEpoch ?? -1);
  }

  get nodeId(): number {
    return this.context.coordinator.nodeId;
  }
  get incarnation(): number {
    return this.context.coordinator.incarnation;
  }
  get isClustered(): boolean {
    return this.context.shared !== undefined;
  }
  get coordinatorReachable(): boolean {
    return this.context.shared?.reachable ?? true;
  }
  get nodes(): Nodes {
    return this.context.coordinator.nodes;
  }

  get knowsTopics(): boolean {
    const { coordinator, shared, store } = this.context;
    if (!shared) return true;
    if (!this.replicas.find(CATALOG_GROUP)?.state.isr.includes(coordinator.nodeId)) return false;
    this.hadCatalog ||= store.hasCatalog(store.catalogOffset);
    return this.hadCatalog;
  }

  groups(): Iterable<GroupState> {
    return this.context.shared?.groups() ?? [];
  }

  stateOf(groupId: number): GroupState | undefined {
    return this.context.coordinator.stateOf(groupId);
  }

  async confirmLeader(groupId: number): Promise<number> {
    const { shared } = this.context;
    return shared ? confirmLeader(shared, this, groupId) : this.nodeId;
  }

  lagsOf(groupId: number): FollowerLag[] {
    const leader = this.isClustered ? this.replicas.leaderOf(groupId) : undefined;
    if (!leader) return [];
    const { state } = leader.isr;
    return holdersOf(state)
      .filter((nodeId) => nodeId !== state.leader)
      .map((nodeId) => {
        const feed = leader.feeds.find(({ link }) => link.peer.nodeId === nodeId);
        const ticks = feed && leader.isr.lagTicksOf(feed.link.peer);
        const leftAt = state.events.findLast(
          ({ isr }, at) => !isr.includes(nodeId) && (state.events[at - 1]?.isr.includes(nodeId) ?? true),
        );
        const ms =
          state.isr.includes(nodeId) || !leftAt ? (ticks ?? 0) * TICK_MS : this.context.now() - leftAt.time;
        return { nodeId, connected: feed !== undefined, bytes: feed ? bytesBehind(feed) : 0, ms };
      });
  }

  partitionLagsOf(groupId: number, nodeId: number): ReadonlyMap<number, number> {
    const feeds = this.isClustered ? this.replicas.leaderOf(groupId)?.feeds : undefined;
    const behind = feeds?.find(({ link }) => link.peer.nodeId === nodeId)?.behind ?? [];
    const lags = Array.from(behind, ([id, { remainingOffsets }]) => [id, remainingOffsets] as const);
    return new Map(lags.filter(([, offsets]) => offsets > 0));
  }

  unreadyReasons(): string[] {
    const { coordinator, shared } = this.context;
    if (!shared) return [];
    const self = this.nodes.get(coordinator.nodeId);
    const reasons: string[] = [];
    if (self?.presence?.stopping) reasons.push("The node is stopping");
    if (self && self.status !== "active") reasons.push("The node is being drained");
    if (!this.knowsTopics) reasons.push("The node is catching up with the list of topics");
    const behind = [...this.replicas.all()].filter((group) => this.isCatchingUp(group)).length;
    if (behind > 0)
      reasons.push(`The node is catching up in ${behind} replica group${behind === 1 ? "" : "s"}`);
    this.wasReady ||= reasons.length === 0;
    return reasons;
  }

  advertise(addresses: Readonly<Record<string, Address>>): Promise<void> {
    const { coordinator } = this.context;
    const known = this.nodes.get(coordinator.nodeId)?.presence?.addresses;
    return coordinator.announce({ addresses: { ...known, ...addresses } });
  }

  async handOver(): Promise<void> {
    const { shared } = this.context;
    if (!shared) return;
    const deadline = performance.now() + HANDOVER_MS;
    // Without etcd nobody can take over, and the node just stops.
    await shared.announce({ stopping: true }).catch(() => {});
    const canHandOver = ({ state }: ReplicaGroup): boolean =>
      state.leader === shared.nodeId && findHandover(state, shared.nodes, "it is stopping") !== undefined;
    while (shared.reachable && performance.now() < deadline && [...this.replicas.all()].some(canHandOver)) {
      await sleep(HANDOVER_POLL_MS);
    }
  }

  async setNodeStatus(nodeId: number, status: NodeStatus): Promise<void> {
    await this.shared.setNodeStatus(nodeId, status);
  }

  async updateGroup(id: number, change: (state: GroupState) => GroupState | undefined): Promise<void> {
    const { shared } = this;
    for (let conflicts = 0; conflicts < MAX_CONFLICTS; conflicts++) {
      const current = shared.stateOf(id);
      const state = current && change(current);
      if (!state || (await shared.writeGroup({ id, version: current.version, state }))) return;
    }
    throw new BrokerError("COORDINATOR_UNAVAILABLE", `Replica group ${id} keeps changing. Try again.`);
  }

  private get shared(): SharedCoordinator {
    if (this.context.shared) return this.context.shared;
    throw new BrokerError("INVALID_ARGUMENT", "This is a single node, not a cluster");
  }

  /** A copy that moves to a node which already serves is no reason to send its traffic away. */
  private isCatchingUp({ state, lineage }: ReplicaGroup): boolean {
    const { nodeId } = this.context.coordinator;
    if (!(this.wasReady ? state.replicas : holdersOf(state)).includes(nodeId)) return false;
    // Nothing can be caught up with in a group that is waiting for other nodes.
    if (state.leader === NO_LEADER) return keepsItsDisk(state, this.nodes, nodeId);
    return !state.isr.includes(nodeId) || !isIntact(state, this.nodes, nodeId) || !lineage.knowsCommitted;
  }
}

function bytesBehind(feed: Feed): number {
  let bytes = feed.sentBytes - feed.heldBytes;
  for (const { replica, remainingOffsets } of feed.behind.values()) {
    bytes += (replica.sizeBytes * remainingOffsets) / Math.max(1, replica.endOffset - replica.startOffset);
  }
  return Math.round(bytes);
}
