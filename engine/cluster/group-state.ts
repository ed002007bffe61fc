/** What the coordinator stores of nodes and replica groups. All of it is plain JSON, and part of the stored format. */

export const NO_LEADER = -1;
/** As a replica count: three, or every node while there are fewer. */
export const AUTO_REPLICAS = 0;
export const MAX_AUTO_REPLICAS = 3;
/** As a replica count: the catalog's, which every node holds. */
export const EVERY_NODE = -1;
const KEPT_EVENTS = 12;

export interface Address {
  readonly host: string;
  readonly port: number;
}

/** What a running process says of itself. It goes when the process stops or its lease lapses. */
export interface Presence {
  /** Numbers the starts of all nodes, so it names one process and rises with each. */
  readonly incarnation: number;
  readonly peer: Address;
  /** Absent for a node without TLS. With `optional` it also talks to those. */
  readonly peerTls?: "optional" | "required" | undefined;
  /** By listener, as clients should dial them: `kafka`, `http`, and `kafka:N` for the Nth further one. */
  readonly addresses: Readonly<Record<string, Address>>;
  /** Its start found damaged or missing log files. */
  readonly damaged: boolean;
  readonly stopping: boolean;
  /** A slow hash of the cluster secret, so that a node with another one is refused before it is given work. */
  readonly secretDigest?: string | undefined;
}

/** A `draining` node gives up all that others can take. A `leaving` one gives up the rest too, and is forgotten. */
export type NodeStatus = "active" | "draining" | "leaving";

export interface NodeState {
  readonly id: number;
  readonly status: NodeStatus;
  /** The first incarnation on its present data folder. What earlier ones held is gone. */
  readonly since: number;
  /** Of its latest start, whether or not that process still runs. */
  readonly lastIncarnation?: number;
  readonly presence: Presence | undefined;
}

export type Nodes = ReadonlyMap<number, NodeState>;

/** Who holds a replica group. A new leader always has a higher epoch. */
export interface ReplicaState {
  readonly id: number;
  readonly leader: number;
  readonly leaderEpoch: number;
  /** The first is the preferred leader. */
  readonly replicas: readonly number[];
  /** While replicas move: what `replicas` becomes once its new members are in sync. */
  readonly target?: readonly number[] | undefined;
  readonly isr: readonly number[];
}

export interface GroupEvent {
  /** Epoch milliseconds. */
  readonly time: number;
  readonly kind: "created" | "election" | "offline" | "shrink" | "expand" | "move";
  /** A sentence without its full stop. */
  readonly cause: string;
  /** As the event left them. */
  readonly leader: number;
  readonly leaderEpoch: number;
  readonly isr: readonly number[];
}

export interface GroupState extends ReplicaState {
  /** Set by the coordinator at each write, and rising. 0 for a state that it has not stored. */
  readonly version: number;
  /** Left the ISR while it was too small to commit, so they too hold all that is committed. */
  readonly eligible: readonly number[];
  /** By node, for `isr` and `eligible`: the process that was in sync. A later one has lost its memory. */
  readonly incarnations: Readonly<Record<number, number>>;
  /** A count, AUTO_REPLICAS or EVERY_NODE. */
  readonly wanted: number;
  /** Lowers the minimum ISR. */
  readonly minIsr?: number | undefined;
  /** For a partition's own group. */
  readonly partition?: { readonly topicId: number; readonly index: number } | undefined;
  /** Asks the leader to hand over to this node. */
  readonly handTo?: number | undefined;
  /** The last election of a process that lacked the group's `memory` data. It skips the lost offsets. */
  readonly recovery?: { readonly epoch: number; readonly incarnation: number } | undefined;
  /** After an election forced on a replica that may lack data: partitions older than `time` go on from `offset`. */
  readonly floor?: { readonly offset: number; readonly time: number } | undefined;
  /** The latest, oldest first. */
  readonly events: readonly GroupEvent[];
}

export const defaultMinIsr = (replicaCount: number): number => (replicaCount >= 3 ? 2 : 1);

/** Nothing commits while the ISR is smaller. */
export const minIsrOf = ({ replicas, minIsr }: Pick<GroupState, "replicas" | "minIsr">): number =>
  Math.min(defaultMinIsr(replicas.length), minIsr ?? Number.POSITIVE_INFINITY);

/** The nodes that hold the group or are copying it. */
export const holdersOf = ({ replicas, target = [], isr }: ReplicaState): readonly number[] => [
  ...new Set([...replicas, ...target, ...isr]),
];

/** A group that holds nothing yet, so that every replica with a process is in sync. The first of those leads. */
export function newGroup(
  fields: Pick<GroupState, "id" | "replicas" | "wanted" | "leaderEpoch" | "minIsr" | "partition">,
  incarnationOf: (node: number) => number | undefined,
  event?: Pick<GroupEvent, "time" | "cause">,
): GroupState {
  const isr = fields.replicas.filter((node) => incarnationOf(node) !== undefined);
  const incarnations = Object.fromEntries(isr.map((node) => [node, incarnationOf(node) as number]));
  const state = {
    ...fields,
    version: 0,
    leader: isr[0] ?? NO_LEADER,
    isr,
    incarnations,
    eligible: [],
    events: [],
  };
  return changeGroup(state, {}, event && { ...event, kind: "created" });
}

/** Every change of a group passes through here, which keeps `eligible`, `incarnations` and `events` true. */
export function changeGroup(
  state: GroupState,
  change: Partial<Omit<GroupState, "id" | "version" | "events">>,
  event?: Pick<GroupEvent, "time" | "kind" | "cause">,
): GroupState {
  const next = { ...state, ...change };
  const { leader, leaderEpoch, isr } = next;
  const holders = holdersOf(next);
  const stillSafe =
    isr.length >= minIsrOf(next) ? [] : (change.eligible ?? [...state.isr, ...state.eligible]);
  const eligible = stillSafe.filter((node) => !isr.includes(node) && holders.includes(node));
  const known = { ...state.incarnations, ...change.incarnations };
  return {
    ...next,
    eligible,
    incarnations: Object.fromEntries([...isr, ...eligible].map((node) => [node, known[node] as number])),
    events: event
      ? [...state.events, { ...event, leader, leaderEpoch, isr }].slice(-KEPT_EVENTS)
      : state.events,
  };
}

export const isAlive = (nodes: Nodes, id: number): boolean => nodes.get(id)?.presence !== undefined;
