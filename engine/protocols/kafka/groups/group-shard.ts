import { Pacer } from "../../../common/pacer";
import type { ShardState, ShardWriter } from "../../../topics/internal-table";
import type { TopicSource } from "./consumer/subscriptions";
import { Group } from "./group";
import { NOT_COORDINATOR } from "./refusals";

/** The longest delay that a timer takes. */
const MAX_DELAY_MS = 2 ** 31 - 1;

/** The groups of one shard, on its coordinator. It gives their state machines their clock and their log. */
export class GroupShard implements ShardState {
  readonly groups = new Map<string, Group>();
  private readonly alarms = new Map<Group, { readonly dueAt: number; readonly timer: NodeJS.Timeout }>();
  private isClosed = false;

  constructor(
    readonly writer: ShardWriter,
    private readonly topics: TopicSource,
  ) {}

  /**
   * Runs `act` on the group, which is made if need be, and writes what it changes as one. `now` is monotonic.
   * The result must not leave the node before `writer.settled()`.
   */
  change<Result>(groupId: string, act: (group: Group, now: number) => Result): Result {
    if (this.isClosed) throw NOT_COORDINATOR;
    const known = this.groups.get(groupId);
    const group = known ?? new Group(groupId, this.topics);
    try {
      return act(group, performance.now());
    } finally {
      void this.writer.write(group.takeChanges(Date.now()));
      if (group.isBlank) this.groups.delete(groupId);
      else if (!known) this.groups.set(groupId, group);
      this.setAlarm(group);
    }
  }

  async expire(wallTime: number): Promise<void> {
    const pacer = new Pacer();
    for (const groupId of this.groups.keys()) {
      if (this.isClosed) return;
      this.change(groupId, (group) => group.expire(wallTime));
      if (pacer.due) await pacer.rest();
    }
  }

  close(): void {
    this.isClosed = true;
    for (const { timer } of this.alarms.values()) clearTimeout(timer);
    for (const group of this.groups.values()) group.membership.close();
  }

  /** A heartbeat only moves a deadline later, so it costs no timer: the alarm rings early, and is set again. */
  private setAlarm(group: Group): void {
    const { dueAt } = group.membership;
    const alarm = this.alarms.get(group);
    if (dueAt >= (alarm?.dueAt ?? Number.POSITIVE_INFINITY)) return;
    clearTimeout(alarm?.timer);
    const ring = (): void => {
      this.alarms.delete(group);
      if (this.groups.get(group.id) === group) this.change(group.id, (_, now) => group.membership.tick(now));
    };
    const delayMs = Math.min(MAX_DELAY_MS, Math.max(1, Math.ceil(dueAt - performance.now())));
    this.alarms.set(group, { dueAt, timer: setTimeout(ring, delayMs).unref() });
  }
}
