/** Folds the same event in many groups into one, so that a node's death is a few rows and not thousands. */
import type { GroupEvent, GroupState } from "../../cluster/group-state";
import { Pacer } from "../../common/pacer";
import { sameNodes } from "./rules";

/** Events further apart than this are separate, however alike. */
const MAX_GAP_MS = 5000;
const CELL_MS = 250;

export interface FoldedEvent extends Pick<GroupEvent, "kind" | "cause"> {
  time: number;
  lastTime: number;
  readonly groupIds: Set<number>;
  readonly leaders: Set<number>;
  isr: readonly number[] | null;
}

function begin({ time, kind, cause, isr }: GroupEvent): FoldedEvent {
  return { time, lastTime: time, kind, cause, isr, groupIds: new Set(), leaders: new Set() };
}

function widen(fold: FoldedEvent, time: number, lastTime: number, isr: readonly number[] | null): void {
  fold.time = Math.min(fold.time, time);
  fold.lastTime = Math.max(fold.lastTime, lastTime);
  if (fold.isr && !(isr && sameNodes(fold.isr, isr))) fold.isr = null;
}

/** The same event twice in one group is a second incident. */
function continues(fold: FoldedEvent, cell: FoldedEvent): boolean {
  if (cell.time - fold.lastTime > MAX_GAP_MS) return false;
  for (const id of cell.groupIds) if (fold.groupIds.has(id)) return false;
  return true;
}

/** Newest first. Events are gathered in short cells of time, so that only the cells need sorting. */
export async function foldEvents(groups: readonly GroupState[], since = 0): Promise<FoldedEvent[]> {
  const pacer = new Pacer();
  const cells = new Map<string, FoldedEvent>();
  for (const { id, events } of groups) {
    if (pacer.due) await pacer.rest();
    for (const event of events) {
      if (event.kind === "created" || event.time < since) continue;
      const key = `${Math.floor(event.time / CELL_MS)} ${event.kind} ${event.cause}`;
      const cell = cells.get(key) ?? begin(event);
      cells.set(key, cell);
      widen(cell, event.time, event.time, event.isr);
      cell.groupIds.add(id);
      cell.leaders.add(event.leader);
    }
  }

  const folds: FoldedEvent[] = [];
  const latest = new Map<string, FoldedEvent>();
  for (const cell of [...cells.values()].sort((a, b) => a.time - b.time)) {
    if (pacer.due) await pacer.rest();
    const key = `${cell.kind} ${cell.cause}`;
    const fold = latest.get(key);
    if (fold && continues(fold, cell)) {
      widen(fold, cell.time, cell.lastTime, cell.isr);
      for (const id of cell.groupIds) fold.groupIds.add(id);
      for (const leader of cell.leaders) fold.leaders.add(leader);
    } else {
      latest.set(key, cell);
      folds.push(cell);
    }
  }
  return folds.reverse();
}
