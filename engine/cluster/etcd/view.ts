import type { CoordinatorChange } from "../coordinator";
import type { GroupState, NodeState, Presence } from "../group-state";
import {
  CLUSTER_KEY,
  type ClusterRecord,
  COUNTERS_KEY,
  type Counters,
  FORMAT,
  lostWrites,
  type MemberRecord,
  memberKey,
  parseEntry,
  parseKey,
  presenceKey,
  type Versioned,
} from "./layout";
import type { Entry } from "./store";

export interface Self {
  readonly clusterId: string;
  readonly nodeId: number;
  readonly incarnation: number;
}

/** The cluster's keys, decoded. It never shows a step that ends this process's membership. */
export class View {
  readonly nodes = new Map<number, NodeState>();
  readonly groups = new Map<number, GroupState>();
  /** All but the groups. */
  private readonly records = new Map<string, Versioned<unknown>>();

  constructor(private readonly self: Self) {}

  get counters(): Versioned<Counters> {
    return this.records.get(COUNTERS_KEY) as Versioned<Counters>;
  }

  member(nodeId: number): Versioned<MemberRecord> | undefined {
    return this.records.get(memberKey(nodeId)) as Versioned<MemberRecord> | undefined;
  }

  presence(nodeId: number): Versioned<Presence> | undefined {
    return this.records.get(presenceKey(nodeId)) as Versioned<Presence> | undefined;
  }

  /** Throws, with nothing changed, why this process must stop. */
  apply(changes: readonly Entry[]): CoordinatorChange {
    const step = new Map<string, Versioned<object> | undefined>();
    for (const entry of changes) {
      const { key } = entry;
      if (key === CLUSTER_KEY || key === COUNTERS_KEY || parseKey(key)) step.set(key, parseEntry(entry));
    }
    this.checkMembership((key) => (step.has(key) ? step : this.records).get(key)?.value);

    const groupIds: number[] = [];
    const nodeIds = new Set<number>();
    for (const [key, stored] of step) {
      const { folder, id } = parseKey(key) ?? {};
      if (id !== undefined && folder === "groups") {
        groupIds.push(id);
        setOrDelete(this.groups, id, stored && ({ ...stored.value, version: stored.revision } as GroupState));
      } else {
        if (id !== undefined) nodeIds.add(id);
        setOrDelete(this.records, key, stored);
      }
    }
    for (const id of nodeIds) {
      const member = this.member(id)?.value;
      const presence = this.presence(id)?.value;
      setOrDelete(
        this.nodes,
        id,
        member && {
          id,
          status: member.status,
          since: member.since,
          lastIncarnation: member.incarnation,
          presence,
        },
      );
    }
    return { groupIds, nodesChanged: nodeIds.size > 0 };
  }

  private checkMembership(stored: (key: string) => unknown): void {
    const { clusterId, nodeId, incarnation } = this.self;
    const cluster = stored(CLUSTER_KEY) as ClusterRecord | undefined;
    const member = stored(memberKey(nodeId)) as MemberRecord | undefined;
    if (!cluster || !stored(COUNTERS_KEY)) throw new Error(lostWrites("the cluster's record is gone"));
    if (cluster.id !== clusterId) throw new Error(lostWrites(`it now holds cluster ${cluster.id}`));
    if (cluster.format !== FORMAT)
      throw new Error("The cluster has moved to a later format. Upgrade this node");
    if (!member) throw new Error(`Node ${nodeId} was removed from the cluster`);
    if (member.incarnation < incarnation)
      throw new Error(lostWrites("it does not know of this node's start"));
    if (member.incarnation > incarnation) {
      throw new Error(`Another process has started as node ${nodeId}. Give each node an id of its own`);
    }
  }
}

function setOrDelete<Key, Value>(map: Map<Key, Value>, key: Key, value: Value | undefined): void {
  if (value === undefined) map.delete(key);
  else map.set(key, value);
}
