/** A follower's first steps in a session: it cuts its logs until each is a prefix of the leader's. */

import { chunksOf } from "../../common/lists";
import { forEachConcurrently } from "../../common/serial";
import { CATALOG_GROUP } from "../group-ids";
import type { GroupContext } from "./context";
import type { Lineage } from "./lineage";
import { lastBatchUpTo, tipOf } from "./log-match";
import type { Divergence, Tip } from "./messages";
import type { Session } from "./session";
import type { Replica } from "./store";

const TIPS_PER_MESSAGE = 1_024;
const PARTITIONS_AT_ONCE = 16;

/** Damage in a follower's log, from which on it is to be copied again. */
export interface Repair {
  readonly replica: Replica;
  readonly offset: number;
  /** With false if the leader could not help. */
  done(repaired: boolean): void;
}

export async function shakeHands(
  context: GroupContext,
  session: Session,
  lineage: Lineage,
  repairs: readonly Repair[],
): Promise<void> {
  const { store } = context;
  const { number, state } = session;
  const { settled, reached } = lineage;
  const { partitions, catalogOffset } = await session.ask("suspects", {
    type: "follow",
    session: number,
    group: state.id,
    epoch: state.leaderEpoch,
    ...(lineage.isSpoilt ? { settled: undefined, reached: undefined } : { settled, reached }),
  });
  // It would be in sync at once in a group that is still empty, and could be elected to lead topics unknown to it.
  const isJoining = state.id !== CATALOG_GROUP && !session.isInSync;
  if (isJoining && store.catalogOffset < catalogOffset)
    await session.unlessEnded(store.whenCatalogReaches(catalogOffset));
  if (!lineage.isVetted) await discardRestored(context, session, lineage);
  for (const repair of repairs) await cutDamage(context, session, lineage, repair);

  const named = partitions?.flatMap((key) => store.find(key) ?? []) ?? store.partitionsOf(state.id);
  const suspects = new Map([...lineage.changed.values(), ...named].map((replica) => [replica.id, replica]));
  const all = [...suspects.values()];
  for (let page of chunksOf(all, TIPS_PER_MESSAGE)) {
    while (page.length > 0) {
      const tips: Tip[] = [];
      await forEachConcurrently(page, PARTITIONS_AT_ONCE, async (replica) => {
        if (!session.takes(replica) || (replica.endOffset === 0 && !lineage.changed.has(replica.id))) return;
        tips.push(await context.lookups.run(() => tipOf(replica)));
      });
      const request = { type: "compare", session: number, catalogOffset: store.catalogOffset, tips } as const;
      const { diverged } = tips.length > 0 ? await session.ask("compared", request) : { diverged: [] };
      page = [];
      await forEachConcurrently(diverged, PARTITIONS_AT_ONCE, async (divergence) => {
        const replica = store.find(divergence);
        if (!replica) return;
        page.push(replica);
        await cutBack(context, session, lineage, replica, divergence);
      });
    }
  }
}

/** Tombstones are kept for a replica that is away, but a backup may lack some that have gone since. */
async function discardRestored(
  { store, coordinator }: GroupContext,
  session: Session,
  lineage: Lineage,
): Promise<void> {
  const isNewFolder = coordinator.nodes.get(coordinator.nodeId)?.since === coordinator.incarnation;
  if (isNewFolder && !session.isInSync && !lineage.knowsCommitted) {
    const compacted = [...store.partitionsOf(session.state.id)].filter(({ isCompacted }) => isCompacted);
    await forEachConcurrently(compacted, PARTITIONS_AT_ONCE, async (replica) => {
      if (replica.endOffset === 0 || !session.takes(replica)) return;
      lineage.changed.set(replica.id, replica);
      await store.discard(replica);
    });
    // It throws if the session has ended, and then some may have been left out.
    await session.unlessEnded(Promise.resolve());
  }
  lineage.isVetted = true;
}

async function cutBack(
  { store, logger }: GroupContext,
  session: Session,
  lineage: Lineage,
  replica: Replica,
  divergence: Divergence,
): Promise<void> {
  const own = await lastBatchUpTo(replica, divergence.epoch);
  const last = await lastBatchUpTo(replica, Number.POSITIVE_INFINITY);
  if (!session.takes(replica)) return;
  const { topicId, index, endOffset, activeEngine, groupId } = replica;
  const offset = Math.min(divergence.endOffset, own?.endOffset ?? 0);
  logger.info(
    { topicId, partition: index, offset, endOffset },
    "Cutting a log back to where it matches its leader's",
  );
  lineage.changed.set(replica.id, replica);
  // Only offsets at which the two logs hold different batches were surely never committed. Where one holds
  // nothing, compaction or a restart may have taken a batch, whose offset this replica must not give again.
  const endsInBatch = last?.endOffset === endOffset;
  const usedUpTo = Math.max(
    endsInBatch ? Math.min(divergence.nextOffset, endOffset) : endOffset,
    activeEngine === "memory" && !endsInBatch ? store.ceilingOf(groupId) : 0,
  );
  if (usedUpTo > offset) await store.raiseFloor(replica, usedUpTo);
  if (session.takes(replica)) await store.truncate(replica, offset);
}

async function cutDamage(
  { store, logger }: GroupContext,
  session: Session,
  lineage: Lineage,
  { replica, offset, done }: Repair,
): Promise<void> {
  const { topicId, index } = replica;
  const request = { type: "verify", session: session.number, topicId, index, offset } as const;
  const { readable } = await session.ask("verified", request);
  if (!readable || !session.takes(replica)) return done(false);
  logger.warn({ topicId, partition: index, offset }, "Copying a damaged partition again from its leader");
  lineage.changed.set(replica.id, replica);
  await store.truncate(replica, offset);
  done(true);
}
