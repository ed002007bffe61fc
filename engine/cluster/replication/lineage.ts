import type { Position } from "./messages";
import type { Replica } from "./store";

type Positions = Pick<Lineage, "settled" | "reached">;

const covers = (reached: Position | undefined, settled: Position | undefined): boolean =>
  reached !== undefined &&
  settled !== undefined &&
  (reached[0] === settled[0] ? reached[1] >= settled[1] : reached[0] > settled[0]);

/**
 * What a process knows of its copy of a group. If each of two replicas has reached what the other has settled,
 * they differ only in partitions that one of them changed since. So a failover compares those, not all.
 */
export class Lineage {
  /** A committed point. Every partition but the `changed` ones is as it was there. Unknown after a start. */
  settled: Position | undefined;
  /** The furthest point up to which it once had the whole stream. */
  reached: Position | undefined;
  /** Between roles. A role takes these over, and gives back what it has not seen committed. */
  readonly changed = new Map<number, Replica>();
  /** Until then no high watermark of the group means anything. */
  knowsCommitted = false;
  /** A write of its own failed, so the positions vouch for nothing. */
  isSpoilt = false;
  /** A handshake has dealt with the chance that the copy comes from a backup. */
  isVetted = false;

  agreesBeyondChanges(other: Positions): boolean {
    return !this.isSpoilt && covers(this.reached, other.settled) && covers(other.reached, this.settled);
  }

  /** Without those that have split off, whose commits are another group's to tell. */
  takeChanged(groupId: number): Replica[] {
    const replicas = [...this.changed.values()].filter((each) => !each.isDeleted && each.groupId === groupId);
    this.changed.clear();
    return replicas;
  }
}
