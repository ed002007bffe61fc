/** The coordinator's store: one order of changes, real compare-and-swap, and leases. */
import type { GroupWrite } from "../../coordinator";
import type { GroupState, NodeState, Presence } from "../../group-state";
import { ETCD, type Network } from "./network";
import type { Actor, Scheduler } from "./scheduler";

const LEASE_MS = 2_000;
const RENEW_MS = LEASE_MS / 4;

export type Revision =
  | { readonly groupId: number; readonly state: GroupState | undefined }
  | { readonly nodeId: number; readonly node: NodeState | undefined };

export interface EtcdObserver {
  onGroupWritten(before: GroupState | undefined, after: GroupState | undefined): void;
  onNodeWritten(): void;
}

export class SimEtcd {
  readonly groups = new Map<number, GroupState>();
  readonly nodes = new Map<number, NodeState>();
  readonly history: Revision[] = [];
  readonly watchers = new Set<() => void>();
  observer: EtcdObserver | undefined;
  outages = 0;
  /** While above 0, writes may outlast their callers' patience, and land later. */
  slowdowns = 0;
  private lastIncarnation = 0;
  private readonly leases = new Map<number, { readonly actor: Actor; expiresAtMs: number }>();

  constructor(
    private readonly scheduler: Scheduler,
    private readonly network: Network,
  ) {
    scheduler.outside.every(RENEW_MS, () => this.renewLeases());
  }

  hears(nodeId: number): boolean {
    return this.outages === 0 && !this.network.isCut(nodeId, ETCD);
  }

  answers(nodeId: number): boolean {
    return this.hears(nodeId) && !this.network.isCut(ETCD, nodeId);
  }

  writeGroup({ id, version, state, guard }: GroupWrite): boolean {
    const versionOf = (groupId: number): number => this.groups.get(groupId)?.version ?? 0;
    if (versionOf(id) !== version || (guard && versionOf(guard.id) !== guard.version)) return false;
    const before = this.groups.get(id);
    const stored: GroupState | undefined =
      state && JSON.parse(JSON.stringify({ ...state, version: this.history.length + 1 }));
    if (stored) this.groups.set(id, stored);
    else this.groups.delete(id);
    this.scheduler.trace(() => `etcd group ${id} ${stored ? describeGroup(stored) : "deleted"}`);
    this.publish({ groupId: id, state: stored });
    this.observer?.onGroupWritten(before, stored);
    return true;
  }

  writeNode(nodeId: number, node: NodeState | undefined): void {
    if (node) this.nodes.set(nodeId, node);
    else this.nodes.delete(nodeId);
    if (!node?.presence) this.leases.delete(nodeId);
    this.scheduler.trace(() => `etcd node ${nodeId} ${node ? describeNode(node) : "forgotten"}`);
    this.publish({ nodeId, node });
    this.observer?.onNodeWritten();
  }

  /** `since` is absent for a new data folder. */
  register(nodeId: number, since: number | undefined, damaged: boolean, actor: Actor): Presence {
    const incarnation = ++this.lastIncarnation;
    const presence = { incarnation, peer: { host: "", port: 0 }, addresses: {}, damaged, stopping: false };
    const status = this.nodes.get(nodeId)?.status ?? "active";
    this.putPresence({ id: nodeId, status, since: since ?? incarnation, presence }, actor);
    return presence;
  }

  putPresence(node: NodeState, actor: Actor): void {
    this.leases.set(node.id, { actor, expiresAtMs: this.scheduler.nowMs + LEASE_MS });
    this.writeNode(node.id, node);
  }

  endPresence(nodeId: number): void {
    const node = this.nodes.get(nodeId);
    if (node?.presence) this.writeNode(nodeId, { ...node, presence: undefined });
  }

  private publish(revision: Revision): void {
    this.history.push(revision);
    for (const wake of this.watchers) wake();
  }

  /** After an outage every lease has its full time again. */
  private renewLeases(): void {
    const { nowMs } = this.scheduler;
    for (const [nodeId, lease] of this.leases) {
      if (this.outages > 0 || (lease.actor.isRunning && this.hears(nodeId)))
        lease.expiresAtMs = nowMs + LEASE_MS;
      else if (lease.expiresAtMs <= nowMs) this.endPresence(nodeId);
    }
  }
}

export function describeGroup(state: GroupState): string {
  const { version, leader, leaderEpoch, isr, eligible, replicas, target, handTo, events } = state;
  const fields = { version, leader, leaderEpoch, isr, eligible, replicas, target, handTo };
  return `${JSON.stringify(fields).replaceAll('"', "")} ${events.at(-1)?.cause ?? ""}`;
}

function describeNode({ status, presence }: NodeState): string {
  if (!presence) return `${status}, absent`;
  return `${status}, incarnation ${presence.incarnation}${presence.stopping ? ", stopping" : ""}`;
}
