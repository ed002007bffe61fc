import type { QueueDefinition, Queues } from "../../../queues/types";

/** How large a batch of several messages may be, up to `maxBytes`, if all these queues are to take it. */
export function maxBatchBytesFor(
  queues: Queues,
  targets: readonly QueueDefinition[],
  maxBytes: number,
): number {
  let limit = maxBytes;
  for (const queue of targets) {
    // Such a queue takes or refuses a batch whole.
    if (queue.rules.refusesWhenFull) return 0;
    limit = Math.min(limit, queues.topicOf(queue)?.settings.maxMessageBytes ?? limit);
  }
  return limit;
}
