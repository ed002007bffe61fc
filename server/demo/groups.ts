/** The sample consumer groups: one that keeps up, one in which a member stalls and recovers, and one that has stopped. */
import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../../engine/common/errors";
import type { Logger } from "../../engine/common/logger";
import { GroupMember, type SampleGroup } from "./group-member";
import type { Endpoints } from "./topic-driver";

const TICK_MS = 500;
const CYCLE_SECONDS = 360;
const FIRST_STALL_SECONDS = 10;

const RUNNING: readonly SampleGroup[] = [
  { id: "fulfilment", topic: "orders", memberCount: 3, messagesPerSecond: 1_000, stalledSeconds: 0 },
  { id: "analytics", topic: "clickstream", memberCount: 3, messagesPerSecond: 900, stalledSeconds: 75 },
];
const STOPPED: SampleGroup = {
  id: "nightly-report",
  topic: "payments",
  memberCount: 1,
  messagesPerSecond: 60,
  stalledSeconds: 0,
};

async function keepConsuming(
  member: GroupMember,
  stalledSeconds: number,
  stopped: AbortSignal,
): Promise<void> {
  for (let second = CYCLE_SECONDS - FIRST_STALL_SECONDS; !stopped.aborted; second += TICK_MS / 1000) {
    await member.heartbeat();
    if (second % CYCLE_SECONDS >= stalledSeconds) await member.consume(TICK_MS / 1000);
    await sleep(TICK_MS);
  }
}

async function consumeOnce(member: GroupMember): Promise<void> {
  await member.heartbeat();
  await member.consume(1);
  await member.leave();
}

export async function runSampleGroups(
  { kafka }: Endpoints,
  logger: Logger,
  stopped: AbortSignal,
): Promise<void> {
  const runs = [...RUNNING, STOPPED].flatMap((group) =>
    Array.from({ length: group.memberCount }, (_, at) => {
      const member = new GroupMember(group, `${group.id}-${at + 1}`, kafka);
      const stalledSeconds = at === group.memberCount - 1 ? group.stalledSeconds : 0;
      const running =
        group === STOPPED ? consumeOnce(member) : keepConsuming(member, stalledSeconds, stopped);
      return running.catch((error) =>
        logger.warn({ group: group.id, reason: messageOf(error) }, "A sample consumer has stopped"),
      );
    }),
  );
  await Promise.all(runs);
}
