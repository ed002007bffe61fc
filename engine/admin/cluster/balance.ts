/**
 * Plans that even out leaders and replicas, with no I/O. Each step makes the counts more even, so a plan
 * ends, and a second run changes nothing.
 */
import type { GroupState } from "../../cluster/group-state";
import { Pacer } from "../../common/pacer";

class Loads {
  private readonly counts = new Map<number, number>();

  of(node: number): number {
    return this.counts.get(node) ?? 0;
  }

  add(node: number, count = 1): void {
    this.counts.set(node, this.of(node) + count);
  }

  shift(from: number, to: number): void {
    this.add(from, -1);
    this.add(to);
  }

  /** The first among equals. */
  lightest(nodes: readonly number[]): number | undefined {
    return nodes.length > 0 ? nodes.reduce((a, b) => (this.of(b) < this.of(a) ? b : a)) : undefined;
  }

  /** The last among equals, which is the least preferred. */
  heaviest(nodes: readonly number[]): number {
    return nodes.reduce((a, b) => (this.of(b) >= this.of(a) ? b : a));
  }
}

/** Runs the step over all the items until it changes nothing. */
async function settle<Item>(items: readonly Item[], step: (item: Item) => boolean): Promise<void> {
  const pacer = new Pacer();
  for (let changed = true; changed; ) {
    changed = false;
    for (const item of items) {
      if (pacer.due) await pacer.rest();
      if (step(item)) changed = true;
    }
  }
}

export interface Leadership {
  readonly leader: number;
  /** The controller returns a group to its first replica now and then, so a lasting choice is put first. */
  readonly replicas: readonly number[];
}

/**
 * By group id, for those that change. Each group starts from its preferred leader. One that is away keeps its
 * place, and takes the group back later. A group that moves only adds to the counts.
 */
export async function planLeaders(
  groups: readonly GroupState[],
  working: readonly number[],
): Promise<Map<number, Leadership>> {
  const loads = new Loads();
  const plans = groups.map((state) => {
    const { replicas, target, isr } = state;
    const candidates = target ? [] : replicas.filter((node) => isr.includes(node) && working.includes(node));
    const canPrefer = candidates[0] === replicas[0];
    const leader = !canPrefer && candidates.includes(state.leader) ? state.leader : candidates[0];
    const plan = { state, candidates, canPrefer, leader: leader ?? target?.[0] ?? state.leader };
    loads.add(plan.leader);
    return plan;
  });
  await settle(plans, (plan) => {
    const to = loads.lightest(plan.candidates);
    if (to === undefined || loads.of(plan.leader) - loads.of(to) < 2) return false;
    loads.shift(plan.leader, to);
    plan.leader = to;
    return true;
  });

  const changes = new Map<number, Leadership>();
  for (const { state, candidates, canPrefer, leader } of plans) {
    if (candidates.length === 0) continue;
    const replicas = canPrefer ? [...new Set([leader, ...state.replicas])] : state.replicas;
    if (leader !== state.leader || replicas[0] !== state.replicas[0])
      changes.set(state.id, { leader, replicas });
  }
  return changes;
}

/** By group id, the new replicas of each group that should move. The others only add to the counts. */
export async function planReplicas(
  groups: readonly GroupState[],
  working: readonly number[],
): Promise<Map<number, number[]>> {
  const loads = new Loads();
  for (const state of groups) for (const node of state.target ?? state.replicas) loads.add(node);
  const plans = groups
    .filter(
      ({ target, replicas, isr }) => !target && replicas.every((n) => working.includes(n) && isr.includes(n)),
    )
    .map((state) => ({ state, replicas: [...state.replicas] }));

  await settle(plans, ({ replicas }) => {
    const from = loads.heaviest(replicas);
    const to = loads.lightest(working.filter((node) => !replicas.includes(node)));
    if (to === undefined || loads.of(from) - loads.of(to) < 2) return false;
    loads.shift(from, to);
    replicas[replicas.indexOf(from)] = to;
    return true;
  });
  const moved = plans.filter(({ state, replicas }) =>
    replicas.some((node) => !state.replicas.includes(node)),
  );
  return new Map(moved.map(({ state, replicas }) => [state.id, replicas]));
}
