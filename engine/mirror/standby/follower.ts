/** Keeps a standby's folder close behind the mirror, and makes it the mirror's owner at a takeover. */
import { setTimeout as sleep } from "node:timers/promises";
import { hasCode, messageOf } from "../../common/errors";
import type { Logger } from "../../common/logger";
import type { Bucket } from "../bucket/types";
import { manifestNumbers, readCut, type StoredCut } from "../read/manifests";
import { type FolderCopy, isRestorable } from "../restore/folder-copy";
import { Fenced, ManifestLog } from "../write/manifest-log";

/** A takeover waits for the step that is under way. */
const FILL_BYTES = 32 * 1024 * 1024;

export class Follower {
  /** The newest cut that the folder has held. */
  held: StoredCut | undefined;
  failure: string | undefined;
  private newest: StoredCut | undefined;
  private isFull = false;

  constructor(
    private readonly bucket: Bucket,
    readonly copy: FolderCopy,
    private readonly logger: Logger,
  ) {}

  /** The folder holds the newest cut that was seen, and the last look for another worked. */
  get isCaughtUp(): boolean {
    return this.held !== undefined && this.held === this.newest;
  }

  /** Rejects only if no retry can help. */
  async run(pauseMs: () => number, signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      try {
        await this.catchUp();
        if (this.held && !this.isFull && !signal.aborted) this.isFull = !(await this.copy.fillIn(FILL_BYTES));
        if (this.failure) this.logger.info({}, "The standby follows the mirror again");
        this.failure = undefined;
        if (this.held && !this.isFull) continue;
      } catch (error) {
        if (hasCode(error, "CANNOT_START")) throw error;
        if (signal.aborted) return;
        const message = messageOf(error);
        if (!this.failure)
          this.logger.warn({ error: message }, "The standby cannot follow the mirror, and tries again");
        this.failure = message;
      }
      await sleep(pauseMs(), undefined, { signal }).catch(() => {});
    }
  }

  async catchUp(): Promise<void> {
    const newest = await this.readNewest(this.newest).catch((error) => {
      // The mirror may be another by the time that it can be read again.
      this.newest = undefined;
      throw error;
    });
    this.newest = newest;
    if (newest === this.held) return;
    this.isFull = false;
    const cut = newest && isRestorable(newest) ? newest : undefined;
    if (cut) await this.copy.follow(cut);
    this.held = cut;
  }

  /**
   * Takes the number of the next manifest, which the old primary may still have in flight, for one that changes
   * nothing but the owner. Resolves with false if that came first.
   */
  async claim(owner: string, signal: AbortSignal): Promise<boolean> {
    const cut = this.held as StoredCut;
    const { number, base: _base, ...head } = cut.head;
    const log = new ManifestLog(this.bucket, signal, number, cut);
    const terms = [...head.terms, number + 1];
    try {
      await log.append(cut.files, { ...head, terms, owner, writtenAt: Date.now() }, true);
      return true;
    } catch (error) {
      if (error instanceof Fenced) return false;
      throw error;
    }
  }

  /** A mirror that was deleted and made again has neither `known` nor a later manifest. */
  private async readNewest(known: StoredCut | undefined): Promise<StoredCut | undefined> {
    const number = (await manifestNumbers(this.bucket, known && known.head.number - 1)).at(-1);
    if (number !== undefined) return readCut(this.bucket, number, known);
    return known && this.readNewest(undefined);
  }
}
