import { messageOf } from "../../common/errors";
import type { Logger } from "../../common/logger";
import type { Store } from "./store";

export const TRIM_PAUSE_MS = 5 * 60_000;

/**
 * By default etcd keeps every revision, until its quota stops all writes and with them all elections. Compaction
 * covers every key of an etcd, so one that others use too is left to its operator.
 */
export class History {
  private lastRevision = 0;
  private compactedRevision = 0;

  constructor(
    private readonly store: Store,
    private readonly logger: Logger,
  ) {}

  /** Drops what was replaced before the last call. */
  async trim(): Promise<void> {
    const { store, lastRevision } = this;
    try {
      const { revision, foreignKeyCount } = await store.census();
      this.lastRevision = revision;
      if (foreignKeyCount > 0 || lastRevision <= this.compactedRevision) return;
      this.compactedRevision = lastRevision;
      await store.compact(lastRevision);
    } catch (error) {
      // As a rule another node, or etcd itself, has come first.
      this.logger.debug({ reason: messageOf(error) }, "Cannot compact etcd");
    }
  }
}
