import type { Partition } from "../../../topics/types";
import type { Handler } from "../context";
import { ERROR } from "../errors";
import { Gathering } from "./gathering";
import { PartitionFetch } from "./partition-fetch";

/** Larger answers leave the CPU's cache between the read and the send, and hold up other clients. */
const MAX_RESPONSE_BYTES = 4 * 1024 * 1024;
/** A paused socket cannot tell that its client has left, so no wait is longer than this. */
const MAX_WAIT_MS = 30_000;

/** Declines fetch sessions, by always answering with session id 0. */
export const fetch: Handler<"Fetch"> = async (request, { node, version, longPoll }) => {
  if (request.sessionId !== 0) return { errorCode: ERROR.FETCH_SESSION_ID_NOT_FOUND };
  const deadline = performance.now() + Math.min(request.maxWaitMs, MAX_WAIT_MS);
  const fetches: PartitionFetch[] = [];
  const watched: Partition[] = [];
  const topics = request.topics.map(({ name, partitions }) => ({
    name,
    fetches: partitions.map((asked) => {
      const each = new PartitionFetch(node, name, asked);
      fetches.push(each);
      if (each.partition) watched.push(each.partition);
      return each;
    }),
  }));
  const gathering = new Gathering(Math.min(request.maxBytes, MAX_RESPONSE_BYTES), version);

  for (let mayWait = true; ; ) {
    const ready = fetches.filter((each) => each.check());
    if (ready.length > 0) await gathering.read(ready);
    if (gathering.isFull || gathering.bytes >= request.minBytes) break;
    const waitMs = deadline - performance.now();
    if (!mayWait || waitMs <= 0 || longPoll.cancelled) break;
    // A change during the reads above woke nobody, so look again before waiting.
    const hasMore = ready.length > 0 && fetches.some((each) => each.check());
    if (fetches.some((each) => each.errorCode !== ERROR.NONE)) break;
    if (!hasMore) mayWait = await longPoll.wait(watched, waitMs);
  }
  return {
    topics: topics.map(({ name, fetches }) => ({ name, partitions: fetches.map((each) => each.finish()) })),
  };
};
