import { BrokerError, messageOf } from "../../common/errors";
import type { Logger } from "../../common/logger";
import { Repeater } from "../../common/repeater";
import type {
  Coordinator,
  CoordinatorChange,
  GroupWrite,
  NodeRecord,
  SharedCoordinator,
} from "../coordinator";
import type { GroupState, NodeStatus, Nodes, Presence } from "../group-state";
import { failedAs, unavailable } from "./etcd-error";
import { GroupWriter } from "./group-writer";
import { type History, TRIM_PAUSE_MS } from "./history";
import {
  CLUSTER_KEY,
  COUNTERS_KEY,
  type MemberRecord,
  memberKey,
  presenceKey,
  put,
  type Versioned,
} from "./layout";
import type { Lease } from "./lease";
import { Mirror } from "./mirror";
import type { Entry, Store, Swap } from "./store";
import { View } from "./view";

const ID_BLOCK = 4_096;
const PRESENCE_RETRY_MS = 250;

/** A process that etcd has accepted as a node. */
export interface Registration {
  readonly record: Required<NodeRecord>;
  readonly presence: Presence;
}

export interface CoordinatorParts {
  readonly store: Store;
  readonly lease: Lease;
  /** Absent with a login, which may see only the prefix. */
  readonly history: History | undefined;
  readonly logger: Logger;
  onExpelled(reason: string): void;
}

export class EtcdCoordinator implements SharedCoordinator {
  readonly clusterId: string;
  readonly nodeId: number;
  readonly incarnation: number;
  readonly nodes: Nodes;

  private readonly view: View;
  private readonly mirror: Mirror;
  private readonly writer: GroupWriter;
  private readonly listeners: ((change: CoordinatorChange) => void)[] = [];
  private readonly runs = new Map<"ids" | "presence", Promise<void>>();
  private presence: Presence;
  private repeaters: Repeater[] = [];
  private nextId: number;
  private blockEnd: number;
  private closing: Promise<void> | undefined;

  constructor(
    private readonly registration: Registration,
    private readonly parts: CoordinatorParts,
  ) {
    const { record, presence } = registration;
    this.clusterId = record.clusterId;
    this.nodeId = record.nodeId;
    this.incarnation = record.epoch;
    this.presence = presence;
    this.nextId = this.blockEnd = record.nextId;
    this.view = new View(this);
    this.nodes = this.view.nodes;
    const owner = { onStep: this.onStep.bind(this), onLostWrites: this.expel.bind(this) };
    this.mirror = new Mirror(parts.store, owner, parts.logger);
    this.writer = new GroupWriter(parts.store, this.mirror, parts.logger);
  }

  async start(): Promise<void> {
    await this.mirror.start();
    if (this.closing) return;
    const { logger, history } = this.parts;
    this.repeaters = [
      new Repeater({ name: "presence", pauseMs: PRESENCE_RETRY_MS, logger, job: () => this.keepPresence() }),
      new Repeater({
        name: "etcd history",
        pauseMs: TRIM_PAUSE_MS,
        logger,
        job: async () => history?.trim(),
      }),
    ];
  }

  get record(): NodeRecord {
    const { record } = this.registration;
    return {
      ...record,
      nextId: this.nextId,
      membership: { ...record.membership, revision: this.mirror.revision },
    };
  }

  /** As etcd granted it, which may be longer than was asked. */
  get leaseMs(): number {
    return this.parts.lease.seconds * 1000;
  }

  get reachable(): boolean {
    return this.mirror.reachable;
  }

  stateOf(groupId: number): GroupState | undefined {
    return this.view.groups.get(groupId);
  }

  hasGroup(groupId: number): boolean {
    return this.view.groups.has(groupId);
  }

  groups(): Iterable<GroupState> {
    return this.view.groups.values();
  }

  async catchUp(): Promise<void> {
    try {
      await this.mirror.reach((await this.parts.store.get([CLUSTER_KEY])).revision);
    } catch (error) {
      throw unavailable(error);
    }
  }

  subscribe(listener: (change: CoordinatorChange) => void): void {
    this.listeners.push(listener);
  }

  writeGroup(write: GroupWrite): Promise<boolean> {
    return this.writer.write(write);
  }

  allocateIds(count: number): number | Promise<number> {
    if (this.nextId + count <= this.blockEnd) {
      this.nextId += count;
      return this.nextId - count;
    }
    return this.shareRun("ids", () => this.takeIdBlock(count)).then(() => this.allocateIds(count));
  }

  /** If it rejects, the change is still made, once etcd answers. */
  async announce(change: Parameters<Coordinator["announce"]>[0]): Promise<void> {
    this.presence = { ...this.presence, ...change };
    while (!this.showsPresence) await this.shareRun("presence", () => this.putPresence());
  }

  async setNodeStatus(nodeId: number, status: NodeStatus): Promise<void> {
    const key = memberKey(nodeId);
    for (let applied = false; !applied; ) {
      const { value, revision } = this.memberOf(nodeId);
      applied = await this.swap({ expect: { [key]: revision }, apply: [put(key, { ...value, status })] });
    }
  }

  async forgetNode(nodeId: number): Promise<void> {
    const key = memberKey(nodeId);
    while (this.nodes.has(nodeId)) {
      const { value, revision } = this.memberOf(nodeId);
      if (value.status !== "leaving")
        throw new BrokerError("INVALID_ARGUMENT", `Node ${nodeId} is not leaving`);
      const swap = { expect: { [key]: revision }, apply: [{ delete: key }, { delete: presenceKey(nodeId) }] };
      // The view of a node that forgets itself stops short of that moment.
      if (await this.swap(swap, { waitIfApplied: nodeId !== this.nodeId })) return;
    }
  }

  close(): Promise<void> {
    this.mirror.stop();
    for (const repeater of this.repeaters) void repeater.stop();
    this.closing ??= this.parts.lease.revoke().then(() => this.parts.store.gateway.close());
    return this.closing;
  }

  private onStep(changes: readonly Entry[]): void {
    const wasPresent = this.view.presence(this.nodeId) !== undefined;
    let change: CoordinatorChange;
    try {
      change = this.view.apply(changes);
    } catch (error) {
      this.expel(messageOf(error));
      return;
    }
    if (wasPresent && !this.view.presence(this.nodeId)) {
      this.parts.logger.warn({}, "This node's lease lapsed, so others may have taken over its work");
      void this.keepPresence();
    }
    if (change.groupIds.length === 0 && !change.nodesChanged) return;
    for (const listener of this.listeners) {
      try {
        listener(change);
      } catch (error) {
        this.parts.logger.error({ err: error }, "Cannot act on a change of the cluster");
      }
    }
  }

  private expel(reason: string): void {
    if (this.closing) return;
    void this.close();
    this.parts.onExpelled(reason);
  }

  private get showsPresence(): boolean {
    return JSON.stringify(this.view.presence(this.nodeId)?.value) === JSON.stringify(this.presence);
  }

  private keepPresence(): Promise<void> {
    return this.announce({}).catch((error) =>
      this.parts.logger.debug({ reason: messageOf(error) }, "Cannot register this node's presence"),
    );
  }

  /** Both revisions are compared, so a put that lands late undoes neither a later one nor another process's. */
  private async putPresence(): Promise<void> {
    const { nodeId, view, parts } = this;
    const lease = await parts.lease.current().catch((error) => Promise.reject(unavailable(error)));
    const key = presenceKey(nodeId);
    const expect = {
      [memberKey(nodeId)]: this.memberOf(nodeId).revision,
      [key]: view.presence(nodeId)?.revision ?? 0,
    };
    await this.swap({ expect, apply: [{ ...put(key, this.presence), lease }] }).catch((error: Error) => {
      if (!failedAs(error.cause, "leaseGone")) throw error;
      parts.lease.forget(lease);
    });
  }

  private async takeIdBlock(count: number): Promise<void> {
    const { value, revision } = this.view.counters;
    const nextId = value.nextId + Math.max(ID_BLOCK, count);
    const swap = { expect: { [COUNTERS_KEY]: revision }, apply: [put(COUNTERS_KEY, { ...value, nextId })] };
    if (await this.swap(swap)) [this.nextId, this.blockEnd] = [value.nextId, nextId];
  }

  /** Callers that come during a run share its outcome, so none queues behind another's timeout. */
  private shareRun(name: "ids" | "presence", task: () => Promise<void>): Promise<void> {
    const run = this.runs.get(name) ?? task().finally(() => this.runs.delete(name));
    this.runs.set(name, run);
    return run;
  }

  private memberOf(nodeId: number): Versioned<MemberRecord> {
    const member = this.view.member(nodeId);
    if (!member) throw new BrokerError("NODE_NOT_FOUND", `Node ${nodeId} is no member of the cluster`);
    return member;
  }

  private async swap(swap: Swap, { waitIfApplied = true } = {}): Promise<boolean> {
    try {
      const { revision, applied } = await this.parts.store.swap([swap]);
      if (waitIfApplied || !applied[0]) await this.mirror.reach(revision);
      return applied[0] as boolean;
    } catch (error) {
      throw unavailable(error);
    }
  }
}
