/**
 * Gives back the space of the shared log: it logs again what is still live in a mostly dead file, syncs the
 * copies, syncs the index, and only then deletes the file. Appends and reads go on throughout.
 */
import { borrowBuffer, giveBack } from "../../common/buffer-pool";
import { placeBatch } from "../../records/batch-header";
import { FILE_HEADER_BYTES, type FrameFile } from "../files/frame-file";
import { FrameScan } from "../files/frame-scan";
import { IndexDamaged } from "../index-damaged";
import type { Stamp } from "../types";
import { YieldingPacer } from "../yielding-pacer";
import { type Bounds, decodeBounds, entryOfTarget, type KvEntry } from "./changes";
import { FILE, LOG } from "./index-store";
import type { SharedLog } from "./shared-log";

/** A busy active file is closed for collection at this share of its full size; an idle one at far less. */
const BUSY_DEAD_SHARE = 1 / 4;
const IDLE_DEAD_BYTES = 64 * 1024;
const STEP_ENTRIES = 128;
const STEP_BYTES = 128 * 1024;
/** After this much copying, the disk and the index get to catch up. */
const PAUSE_AFTER_BYTES = 1024 * 1024;

interface Candidate {
  readonly batch: Buffer;
  readonly entries: (KvEntry & { readonly stamp: Stamp })[];
}

export class Collector {
  stopped = false;
  /** Damaged files, with what was live in them: they stay until that changes. */
  private readonly stuck = new Map<number, number>();
  private lastSeenTicket = -1;
  private copiedBytes = 0;
  private freedBytes = 0;

  constructor(private readonly shared: SharedLog) {}

  /** Collects every file that is worth it now, the deadest first, and the `condemned` ones whatever they hold. */
  async run(condemned: ReadonlySet<string> = new Set()): Promise<void> {
    const { frames, indexer } = this.shared;
    if (frames.failure) return;
    const isIdle = frames.appended === this.lastSeenTicket;
    const { active } = frames;
    const minDeadBytes = Math.min(
      this.shared.fileBytes * BUSY_DEAD_SHARE,
      isIdle ? IDLE_DEAD_BYTES : Infinity,
    );
    const isMostlyDead =
      active && this.deadShare(active) > 0.5 && this.deadShare(active) * active.size >= minDeadBytes;
    if (isMostlyDead || (active && condemned.has(active.name))) {
      this.shared.roll();
      await indexer.catchUp();
    }
    const sealed = frames.files.filter(({ number }) => number < indexer.store.applied.file);
    const worthIt = sealed.filter((file) => this.deadShare(file) >= 0.5 || condemned.has(file.name));
    // One that needs the mirror comes last, since it ends the run if that is down.
    const rankOf = (file: FrameFile): number => (file.remoteBytes > 0 ? -1 : this.deadShare(file));
    for (const file of worthIt.sort((a, b) => rankOf(b) - rankOf(a))) {
      if (this.stopped) return;
      if (this.stuck.get(file.number) !== this.liveCount(file))
        await indexer.withRepair(() => this.collect(file));
    }
    if (isIdle && this.freedBytes > frames.usedBytes) {
      this.freedBytes = 0;
      await indexer.withRepair((store) => store.compact());
    }
    this.lastSeenTicket = frames.appended;
  }

  private liveCount(file: FrameFile): number {
    return this.shared.indexer.store.files.get(file.number, FILE.liveCount);
  }

  /** Of the part that the index has applied. */
  private deadShare(file: FrameFile): number {
    const { files, applied } = this.shared.indexer.store;
    if (file.number > applied.file) return 0;
    const indexedBytes = (file.number === applied.file ? applied.position : file.size) - FILE_HEADER_BYTES;
    const cutsMatter = file !== this.shared.frames.files[0];
    const liveBytes =
      files.get(file.number, FILE.liveBytes) + (cutsMatter ? files.get(file.number, FILE.cutBytes) : 0);
    if (file.size === FILE_HEADER_BYTES) return file.number < applied.file ? 1 : 0;
    return (indexedBytes - liveBytes) / (file.size - FILE_HEADER_BYTES);
  }

  private async collect(file: FrameFile): Promise<void> {
    const { frames, indexer, context } = this.shared;
    let isDamaged = false;
    const needsScan = this.liveCount(file) > 0 || file !== frames.files[0];
    if (needsScan) await this.carryForward(file, () => (isDamaged = true));
    if (this.stopped) return;
    await indexer.catchUp();
    if (this.liveCount(file) > 0) {
      if (!isDamaged) throw new IndexDamaged(`${file.name} has live frames that the index does not list`);
      this.stuck.set(file.number, this.liveCount(file));
      return;
    }
    await indexer.exclusively(async (store) => {
      store.files.delete(file.number);
      store.files.touchUrgently(file.number);
      if (store.checkpoint.file <= file.number) await store.saveCheckpoint();
      else await store.commit(store.begin(), store.applied, true);
      frames.files.splice(frames.files.indexOf(file), 1);
    });
    await file.remove();
    // A later collection drops a cut once the files that it guards are gone, so they must stay gone.
    await context.disk.syncDirectory(file.directory);
    this.stuck.delete(file.number);
    this.freedBytes += file.size;
  }

  private async carryForward(file: FrameFile, onDamage: () => void): Promise<void> {
    const { store } = this.shared.indexer;
    const scan = new FrameScan(file, { checkBodies: this.liveCount(file) > 0, onDamage });
    const pacer = new YieldingPacer(this.shared.context.backlog);
    let candidates: Candidate[] = [];
    let stepBytes = 0;
    while (!this.stopped && (scan.next() || (await scan.refill()))) {
      const { frame } = scan;
      if (!frame.holdsBatch) {
        this.carryBounds(file, decodeBounds(frame.payload));
      } else if (this.liveCount(file) > 0) {
        const entries = Array.from({ length: frame.targetCount }, (_, index) =>
          Object.assign(entryOfTarget(frame, index, file.number, scan.position), {
            stamp: frame.stamp(index),
          }),
        ).filter(
          ({ logId, endOffset }) =>
            store.logs.get(logId, LOG.sizeBytes) > 0 && endOffset > store.logs.get(logId, LOG.startOffset),
        );
        if (entries.length > 0) {
          const batch = borrowBuffer(frame.payloadSize);
          batch.set(frame.payload);
          candidates.push({ batch, entries });
          stepBytes += frame.size;
        }
      }
      if (candidates.length >= STEP_ENTRIES || stepBytes >= STEP_BYTES) {
        await this.moveLive(candidates);
        candidates = [];
        stepBytes = 0;
      }
      if (pacer.due) await pacer.rest();
    }
    await this.moveLive(candidates);
  }

  /** The look-up and the copy are one step to the indexer, and the tails show what it has yet to apply. */
  private async moveLive(candidates: readonly Candidate[]): Promise<void> {
    const { indexer } = this.shared;
    await indexer.exclusively(async (store) => {
      const stored = await store.lookUp(candidates.flatMap(({ entries }) => entries));
      let next = 0;
      for (const { batch, entries } of candidates) {
        const live = entries.filter((entry) => {
          const current = stored[next++];
          const isCurrent = current?.segmentId === entry.segmentId && current.position === entry.position;
          return isCurrent && !indexer.tails.get(entry.logId)?.supersedes(entry);
        });
        if (!live[0]) continue;
        // With one target left, the batch's own header is what tells its epoch.
        placeBatch(batch, 0, live[0].baseOffset, live[0].epoch as number);
        this.shared.copy(
          batch,
          live,
          live.map(({ stamp }) => stamp),
          live[0].appendedAt,
        );
        this.copiedBytes += batch.length;
      }
    });
    for (const { batch } of candidates) giveBack(batch);
    if (this.copiedBytes < PAUSE_AFTER_BYTES) return;
    this.copiedBytes = 0;
    await indexer.catchUp();
  }

  /** Keeps a cut while a file is left that it guards, and a log's state while this frame is its latest. */
  private carryBounds(file: FrameFile, bounds: Bounds): void {
    const { shared } = this;
    const { logId } = bounds;
    const cut = { ...bounds.cut, sparesFromFile: bounds.cut.sparesFromFile || file.number };
    const guardsAFile =
      cut.to > cut.from &&
      shared.frames.files.some(({ number }) => number >= cut.oldestFile && number < cut.sparesFromFile);
    // Even after its removal: a start removes a log whose topic was lost, and a cluster brings that back.
    if (shared.exists(logId)) {
      if (guardsAFile) shared.setBounds(logId, { cut });
      else if (this.holdsLatestBounds(file, logId)) shared.setBounds(logId);
    } else if (bounds.removed && guardsAFile) shared.setBounds(logId, { removed: true, cut });
  }

  private holdsLatestBounds(file: FrameFile, logId: number): boolean {
    const { store, tails } = this.shared.indexer;
    return store.logs.get(logId, LOG.boundsFile) === file.number && !tails.get(logId)?.pendingBounds;
  }
}
