/** One process's view of the simulated etcd, which lags behind it, and its requests, which may time out. */
import { BrokerError } from "../../../common/errors";
import type { CoordinatorChange, GroupWrite, NodeRecord, SharedCoordinator } from "../../coordinator";
import type { GroupState, NodeState, NodeStatus, Presence } from "../../group-state";
import type { Actor, Scheduler } from "./scheduler";
import type { SimEtcd } from "./sim-etcd";

const TIMEOUT_MS = 3_000;
const POLL_MS = 500;
const USUAL_LATENCY_MS = 3;

export class SimCoordinator implements SharedCoordinator {
  readonly clusterId = "simulation";
  readonly incarnation: number;
  readonly nodes: Map<number, NodeState>;
  reachable = true;
  /** The watch brings nothing before this. */
  stalledUntilMs = 0;
  private readonly states: Map<number, GroupState>;
  private readonly listeners: ((change: CoordinatorChange) => void)[] = [];
  private waiting: { readonly revision: number; resolve(): void }[] = [];
  private revision: number;
  private isWatchDue = false;

  constructor(
    private readonly scheduler: Scheduler,
    private readonly etcd: SimEtcd,
    private readonly actor: Actor,
    readonly nodeId: number,
    private presence: Presence,
    private readonly onExpelled: () => void,
  ) {
    this.incarnation = presence.incarnation;
    this.nodes = new Map(etcd.nodes);
    this.states = new Map(etcd.groups);
    this.revision = etcd.history.length;
    etcd.watchers.add(this.watch);
    actor.every(POLL_MS, () => this.poll());
  }

  get record(): NodeRecord {
    return { clusterId: this.clusterId, nodeId: this.nodeId, epoch: this.incarnation, nextId: 0 };
  }

  get isCurrent(): boolean {
    return this.revision === this.etcd.history.length;
  }

  stateOf(groupId: number): GroupState | undefined {
    return this.states.get(groupId);
  }

  hasGroup(groupId: number): boolean {
    return this.states.has(groupId);
  }

  groups(): Iterable<GroupState> {
    return this.states.values();
  }

  allocateIds(): number {
    throw new Error("The simulated operator numbers its own topics");
  }

  catchUp(): Promise<void> {
    return this.request(() => {});
  }

  subscribe(listener: (change: CoordinatorChange) => void): void {
    this.listeners.push(listener);
  }

  writeGroup(write: GroupWrite): Promise<boolean> {
    return this.request(() => this.etcd.writeGroup(write));
  }

  async announce(change: Partial<Presence>): Promise<void> {
    this.presence = { ...this.presence, ...change };
    await this.request(() => {
      const node = this.etcd.nodes.get(this.nodeId);
      if (node && this.actor.isAlive && node.presence !== this.presence)
        this.etcd.putPresence({ ...node, presence: this.presence }, this.actor);
    });
  }

  setNodeStatus(nodeId: number, status: NodeStatus): Promise<void> {
    return this.request(() => {
      const node = this.etcd.nodes.get(nodeId);
      if (node) this.etcd.writeNode(nodeId, { ...node, status });
    });
  }

  forgetNode(nodeId: number): Promise<void> {
    return this.request(() => {
      if (this.etcd.nodes.get(nodeId)?.status === "leaving") this.etcd.writeNode(nodeId, undefined);
    });
  }

  async close(): Promise<void> {
    this.etcd.watchers.delete(this.watch);
    this.revision = Number.POSITIVE_INFINITY;
  }

  private request<Result>(apply: () => Result): Promise<Result> {
    const { scheduler, etcd, actor, nodeId } = this;
    const isSlow = etcd.slowdowns > 0 && scheduler.random.chance(0.5);
    const delayMs = isSlow ? scheduler.random.below(3 * TIMEOUT_MS) : scheduler.latency(USUAL_LATENCY_MS);
    return new Promise((resolve, reject) => {
      actor.after(TIMEOUT_MS, () =>
        reject(new BrokerError("COORDINATOR_UNAVAILABLE", "etcd does not answer")),
      );
      scheduler.outside.after(delayMs, () => {
        if (!etcd.hears(nodeId)) return;
        const result = apply();
        if (!etcd.answers(nodeId)) return;
        this.waiting.push({ revision: etcd.history.length, resolve: () => resolve(result) });
        this.watch();
      });
    });
  }

  private poll(): void {
    this.reachable = this.etcd.answers(this.nodeId);
    if (!this.reachable || this.revision > this.etcd.history.length) return;
    if (this.revision < this.etcd.history.length || this.waiting.length > 0) this.watch();
    else if (this.nodes.get(this.nodeId)?.presence !== this.presence) this.announce({}).catch(() => {});
  }

  private readonly watch = (): void => {
    if (this.isWatchDue) return;
    this.isWatchDue = true;
    const stallMs = Math.max(0, this.stalledUntilMs - this.scheduler.nowMs);
    this.actor.after(stallMs + this.scheduler.latency(USUAL_LATENCY_MS), () => {
      this.isWatchDue = false;
      if (this.etcd.answers(this.nodeId) && this.revision <= this.etcd.history.length) this.step();
    });
  };

  /** Shows one change, or several at once. */
  private step(): void {
    const { history } = this.etcd;
    const count = this.scheduler.random.pick([1, 4, history.length]);
    const revisions = history.slice(this.revision, this.revision + count);
    if (revisions.some((each) => "nodeId" in each && each.nodeId === this.nodeId && !each.node)) {
      this.onExpelled();
      return;
    }
    const groupIds = new Set<number>();
    for (const each of revisions) {
      if ("nodeId" in each) store(this.nodes, each.nodeId, each.node);
      else {
        store(this.states, each.groupId, each.state);
        groupIds.add(each.groupId);
      }
    }
    this.revision += revisions.length;
    const change = { groupIds: [...groupIds], nodesChanged: revisions.some((each) => "nodeId" in each) };
    if (revisions.length > 0) {
      this.scheduler.trace(() => `n${this.nodeId} sees revision ${this.revision}`);
      for (const listener of this.listeners) listener(change);
    }
    for (const { revision, resolve } of this.waiting) if (revision <= this.revision) resolve();
    this.waiting = this.waiting.filter(({ revision }) => revision > this.revision);
    if (this.revision < history.length) this.watch();
  }
}

function store<Value>(map: Map<number, Value>, key: number, value: Value | undefined): void {
  if (value) map.set(key, value);
  else map.delete(key);
}
