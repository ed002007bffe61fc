/** A follower's side of one batch for many partitions. */
import { messageOf } from "../../common/errors";
import type { Append } from "./messages";
import type { Session } from "./session";
import type { Replica } from "./store";

/** Stores the batch once for those that can take it now, whatever their groups. Returns the others, in order. */
export function appendTogether(
  appends: readonly Append[],
  sessionOf: (append: Append) => Session | undefined,
): Append[] {
  const ready: Append[] = [];
  const replicas: Replica[] = [];
  const sessions: Session[] = [];
  const others = appends.filter((append) => {
    const session = sessionOf(append);
    const replica = session?.continuedBy(append);
    if (!session || !replica) return true;
    session.noteChanged(replica);
    ready.push(append);
    replicas.push(replica);
    sessions.push(session);
    return false;
  });
  try {
    sessions[0]?.store.appendToMany(replicas, ready);
    for (const [at, session] of sessions.entries())
      session.noteAppended(replicas[at] as Replica, ready[at] as Append);
  } catch (error) {
    for (const session of sessions) session.end(messageOf(error));
  }
  return others;
}
