/**
 * Keeps the groups true to the nodes. The live node with the lowest id does it. Nothing breaks if two believe
 * so at once, or if one sees the past: each write is a compare-and-swap on the state that it was made from.
 */
import type { CoordinatorChange, SharedCoordinator } from "./coordinator";
import { describeAbsence, elect, isIntact, isWilling } from "./elections";
import { CATALOG_GROUP } from "./group-ids";
import { changeGroup, type GroupState, holdersOf, minIsrOf, NO_LEADER, type Nodes } from "./group-state";
import { planReplicas } from "./placement";
import { TICK_MS } from "./replication/context";

/** How long a restarted replica waits for one that may still have the `memory` data. */
const RESTART_GRACE_TICKS = 5_000 / TICK_MS;
/** A coordinator that was frozen may end every lease as it wakes. The nodes get this long to come back. */
const OUTAGE_GRACE_TICKS = 2_000 / TICK_MS;
const PREFERRED_LEADER_TICKS = (5 * 60_000) / TICK_MS;

const isSame = (a: readonly number[], b: readonly number[]): boolean => a.join() === b.join();

/** In order, so that the same move in many groups has the same cause. */
const listed = (ids: readonly number[]): string =>
  `node${ids.length === 1 ? "" : "s"} ${ids.toSorted((a, b) => a - b).join(", ")}`;

/** A newcomer counts too, since its admission may be on its way. Without a leader none is. */
export const holds = (state: GroupState, node: number): boolean =>
  (state.leader === NO_LEADER ? [...state.replicas, ...state.eligible] : holdersOf(state)).includes(node);

export function controllerOf(nodes: Nodes): number | undefined {
  const live = [...nodes.values()].filter(({ presence }) => presence).map(({ id }) => id);
  return live.length > 0 ? Math.min(...live) : undefined;
}

export class Controller {
  private readonly due = new Set<number>();
  private readonly writing = new Set<number>();
  private readonly offlineAtTick = new Map<number, number>();
  private ticks = 0;
  private patientUntilTick = 0;

  constructor(
    private readonly coordinator: SharedCoordinator,
    private readonly now: () => number,
  ) {}

  onChange({ groupIds, nodesChanged }: CoordinatorChange): void {
    if (!this.isInCharge) {
      this.offlineAtTick.clear();
      return;
    }
    for (const id of groupIds) this.due.add(id);
    if (nodesChanged) for (const { id } of this.coordinator.groups()) this.due.add(id);
    this.review();
  }

  tick(): void {
    const { coordinator } = this;
    this.ticks++;
    if (!coordinator.reachable) this.patientUntilTick = this.ticks + OUTAGE_GRACE_TICKS;
    if (!this.isInCharge || !coordinator.reachable) return;
    this.review();
    this.forgetEmptyNodes();
    if (this.ticks % PREFERRED_LEADER_TICKS !== 0) return;
    for (const state of coordinator.groups()) {
      const handTo = state.replicas[0] as number;
      if (canTakeOver(state, coordinator.nodes, handTo)) this.write(state, changeGroup(state, { handTo }));
    }
  }

  private get isInCharge(): boolean {
    return controllerOf(this.coordinator.nodes) === this.coordinator.nodeId;
  }

  private review(): void {
    const { coordinator, offlineAtTick } = this;
    if (this.ticks < this.patientUntilTick) return;
    for (const id of this.due) {
      if (this.writing.has(id)) continue;
      const state = coordinator.stateOf(id);
      if (state?.leader !== NO_LEADER) {
        this.due.delete(id);
        offlineAtTick.delete(id);
      } else if (!offlineAtTick.has(id)) offlineAtTick.set(id, this.ticks);
      if (!state) continue;
      const waitedEnough = this.ticks - (offlineAtTick.get(id) ?? this.ticks) >= RESTART_GRACE_TICKS;
      const nodes = id === CATALOG_GROUP ? this.nodesForCatalog() : coordinator.nodes;
      const next = planGroup(state, nodes, this.now(), waitedEnough);
      if (next) this.write(state, next);
    }
  }

  /** A leaving node that is up gives up the catalog last: it cannot serve a group without knowing its topics. */
  private nodesForCatalog(): Nodes {
    const { coordinator } = this;
    const nodes = new Map(coordinator.nodes);
    for (const node of nodes.values()) {
      if (node.status !== "leaving" || !node.presence) continue;
      if ([...coordinator.groups()].some((state) => state.id !== CATALOG_GROUP && holds(state, node.id)))
        nodes.set(node.id, { ...node, status: "draining" });
    }
    return nodes;
  }

  private write({ id, version }: GroupState, state: GroupState): void {
    this.writing.add(id);
    const again = (): void => {
      this.writing.delete(id);
      this.due.add(id);
    };
    this.coordinator.writeGroup({ id, version, state }).then(() => {
      again();
      if (this.writing.size === 0 && this.isInCharge) this.review();
    }, again);
  }

  private forgetEmptyNodes(): void {
    const { coordinator } = this;
    for (const { id, status } of coordinator.nodes.values()) {
      if (status !== "leaving") continue;
      this.due.add(CATALOG_GROUP);
      // A failure is tried again at the next tick.
      if (![...coordinator.groups()].some((state) => holds(state, id)))
        coordinator.forgetNode(id).catch(() => {});
    }
  }
}

/** The next step for one group, if it needs one. */
export function planGroup(
  state: GroupState,
  nodes: Nodes,
  time: number,
  waitedEnough: boolean,
): GroupState | undefined {
  if (!isIntact(state, nodes, state.leader)) return elect(state, nodes, time, waitedEnough);

  const gone = state.isr.filter((node) => !isIntact(state, nodes, node));
  if (gone.length > 0) {
    const cause = gone.map((node) => describeAbsence(state, nodes, node)).join(". ");
    const isr = state.isr.filter((node) => !gone.includes(node));
    return changeGroup(state, { isr }, { kind: "shrink", cause, time });
  }

  const replicas = planReplicas(state, nodes);
  if (!isSame(replicas, state.target ?? state.replicas)) {
    const cause = `The replicas move from ${listed(state.replicas)} to ${listed(replicas)}`;
    return changeGroup(state, { target: replicas }, { kind: "move", cause, time });
  }
  if (state.handTo !== undefined && !canTakeOver(state, nodes, state.handTo)) {
    return changeGroup(state, { handTo: undefined });
  }
  return finishMove(state, nodes, time);
}

function canTakeOver(state: GroupState, nodes: Nodes, node: number): boolean {
  const isInSync = state.isr.includes(node) && isIntact(state, nodes, node);
  return node !== state.leader && isInSync && isWilling(nodes.get(node));
}

/** The old replicas go only when the new ones are in sync, and enough to commit. */
function finishMove(state: GroupState, nodes: Nodes, time: number): GroupState | undefined {
  const replicas = state.target ?? state.replicas;
  const isr = state.isr.filter((node) => replicas.includes(node));
  if (!state.target && isr.length === state.isr.length) return undefined;
  const isCopied = replicas.every((node) => isr.includes(node) || state.replicas.includes(node));
  if (!isCopied || isr.length < minIsrOf({ ...state, replicas })) return undefined;

  const first = [...replicas].find((node) => node === state.leader || canTakeOver(state, nodes, node));
  const handTo = first === state.leader ? undefined : first;
  if (!isr.includes(state.leader)) {
    return handTo === undefined || state.handTo !== undefined ? undefined : changeGroup(state, { handTo });
  }
  const cause = `The replicas are on ${listed(replicas)}`;
  return changeGroup(state, { replicas, target: undefined, isr, handTo }, { kind: "move", cause, time });
}
