import { clientMemory } from "../../socket/client-memory";
import type { Handler } from "../context";
import { Refusal } from "../errors";
import { Gathering } from "./gathering";
import { wholeRequest } from "./scope";

/** Larger answers leave the CPU's cache between the read and the send, and hold up other clients. */
const MAX_RESPONSE_BYTES = 4 * 1024 * 1024;
const MAX_RESPONSE_BYTES_WHEN_SHORT = 128 * 1024;
/** A paused socket cannot tell that its client has left, so no wait is longer than this. */
const MAX_WAIT_MS = 30_000;

export const fetch: Handler<"Fetch"> = async (request, context) => {
  const { node, version, longPoll } = context;
  const deadline = performance.now() + Math.min(request.maxWaitMs, MAX_WAIT_MS);
  const session = node.fetchSessions.sessionFor(request, longPoll);
  if (session instanceof Refusal) return session;
  const scope = session ? session.scope(context, request.isolationLevel) : wholeRequest(request, context);
  const maxBytes = clientMemory.isShort ? MAX_RESPONSE_BYTES_WHEN_SHORT : MAX_RESPONSE_BYTES;
  const gathering = new Gathering(Math.min(request.maxBytes, maxBytes), version);

  for (let mayWait = true; ; ) {
    const ready = scope.candidates().filter((each) => each.check());
    if (ready.length > 0) await gathering.read(ready);
    if (gathering.isFull || gathering.bytes >= request.minBytes) break;
    const waitMs = deadline - performance.now();
    if (!mayWait || waitMs <= 0 || longPoll.cancelled) break;
    // A change during the reads above woke nobody, so look again before waiting.
    const hasMore = ready.length > 0 && scope.candidates().some((each) => each.check());
    if (scope.candidates().some((each) => each.isUrgent)) break;
    if (!hasMore) mayWait = await scope.wait(waitMs);
  }
  return scope.finish();
};
