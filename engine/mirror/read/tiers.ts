/** Moves log files to where they belong: those past a topic's local retention off the disk, all others onto it. */
import { statSync } from "node:fs";
import { hasCode, messageOf } from "../../common/errors";
import type { RemotePart } from "../../storage/files/disk-file";
import { FILE_HEADER_BYTES, type FrameFile } from "../../storage/files/frame-file";
import { bringHome } from "../../storage/files/remote-moves";
import type { Segment } from "../../storage/segment/segment";
import type { SegmentLog } from "../../storage/segment/segment-log";
import type { Storage } from "../../storage/storage";
import type { LocalPartition } from "../../topics/local-partition";
import { hasLocalRetention } from "../../topics/mirror-settings";
import type { Partition, Topic, Topics } from "../../topics/types";

/** A quiet topic's last file is closed, so that it can go too, unless that would make many small ones. */
const MIN_QUIET_MS = 60_000;
const MIN_SEALED_BYTES = 1024 * 1024;
/** Then it looks again at what is to leave. */
const FETCH_TURN_MS = 2_000;
const RETRY_MS = 5_000;
const DAMAGE_RETRY_MS = 10 * 60_000;

/** What a mirror that is being written says of a file. */
export interface ColdStore {
  holds(file: FrameFile): boolean;
  /** Asks the bucket whether its objects are still there. */
  confirm(file: FrameFile): Promise<boolean>;
}

interface ColdSegment {
  readonly partition: LocalPartition;
  readonly log: SegmentLog;
  readonly segment: Segment;
}

export class Tiers {
  private cold = new Set<FrameFile>();
  private readonly emptied = new WeakSet<RemotePart>();
  private readonly retryAt = new WeakMap<FrameFile, number>();

  /** With no `store`, everything belongs on the disk. */
  constructor(
    private readonly storage: Storage,
    private readonly topics: Topics,
    private readonly store: ColdStore | undefined,
    private readonly signal: AbortSignal,
  ) {
    this.findCold();
  }

  /** Of what only the mirror holds. */
  tally(): { coldBytes: number; arrivingBytes: number } {
    const tally = { coldBytes: 0, arrivingBytes: 0 };
    for (const file of this.remoteFiles())
      tally[this.cold.has(file) ? "coldBytes" : "arrivingBytes"] += file.remoteBytes;
    return tally;
  }

  async run(): Promise<void> {
    // A start may take a while to come to a log's topic, and until then nobody knows where its files belong.
    const unknown = new Set<number | undefined>();
    for (const { id, owner } of this.storage.engines.segment.logs.values()) if (!owner) unknown.add(id);
    for (const each of this.findCold()) {
      const { file } = each.segment;
      if (!this.hasLeft(file)) await this.attempt(file, () => this.evict(each));
    }
    const until = performance.now() + FETCH_TURN_MS;
    const { diskGuard } = this.storage;
    for (const file of this.remoteFiles()) {
      if (performance.now() > until) return;
      // What is left over is read from the mirror, and producers keep the space.
      const hasRoom = diskGuard.hasSpare(file.remoteBytes);
      const isWanted = !this.cold.has(file) && !unknown.has(file.logId);
      if (isWanted && hasRoom) await this.attempt(file, () => bringHome(file, this.signal));
    }
  }

  /** A crash can leave a file marked as remote, and its blocks still on the disk. */
  private hasLeft(file: FrameFile): boolean {
    const { remote, path } = file.handle;
    if (!remote || remote.below < file.size) return false;
    if (!this.emptied.has(remote) && statSync(path, { throwIfNoEntry: false })?.size === FILE_HEADER_BYTES)
      this.emptied.add(remote);
    return this.emptied.has(remote);
  }

  /** The shared log's first, and the newest first. */
  private remoteFiles(): FrameFile[] {
    const { kv, segment } = this.storage.engines;
    return [...segment.allFiles(), ...kv.allFiles()].filter(({ handle }) => handle.remote).reverse();
  }

  private findCold(): ColdSegment[] {
    const found: ColdSegment[] = [];
    const seen = new Set<object>();
    for (const { owner } of this.store ? this.storage.engines.segment.logs.values() : []) {
      if (!owner) continue;
      const { topic, index } = "index" in owner ? (owner as Partition) : { topic: owner as Topic, index: 0 };
      const partition = hasLocalRetention(topic.settings) ? this.topics.partition(topic, index) : undefined;
      const active = partition?.spans.at(-1)?.log;
      if (!partition || !active || seen.has(active)) continue;
      seen.add(active);
      for (const each of this.coldSegmentsOf(partition as LocalPartition)) found.push(each);
    }
    this.cold = new Set(found.map(({ segment }) => segment.file));
    return found;
  }

  private *coldSegmentsOf(partition: LocalPartition): Generator<ColdSegment> {
    const { spans, topic, host } = partition;
    const { localRetentionMs, localRetentionBytes } = topic.settings;
    const { context, engines } = this.storage;
    let newerBytes = 0;
    for (const span of spans.toReversed()) {
      const log = span.engine === "segment" ? engines.segment.logs.get(span.log.id) : undefined;
      if (!log) newerBytes += span.log.sizeBytes;
      for (const segment of log?.list.all.toReversed() ?? []) {
        const ageMs = context.now() - (segment.index.last?.appendedAt ?? Number.POSITIVE_INFINITY);
        const isOld = localRetentionMs >= 0 && ageMs >= localRetentionMs;
        const isSurplus = localRetentionBytes >= 0 && newerBytes >= localRetentionBytes;
        const isQuiet = ageMs >= MIN_QUIET_MS && segment.file.size >= MIN_SEALED_BYTES;
        const isDone = segment !== log?.list.active || span !== spans.at(-1) || isQuiet;
        // Replicas compare their last batches at each election, which must not need the bucket.
        const isNeeded = host.isClustered && newerBytes === 0;
        newerBytes += segment.batchBytes;
        if (log && (isOld || isSurplus) && isDone && !isNeeded && segment.index.count > 0)
          yield { partition, log, segment };
      }
    }
  }

  private async evict({ partition, log: { list }, segment }: ColdSegment): Promise<void> {
    const store = this.store as ColdStore;
    const { file } = segment;
    if (segment === list.active) return list.seal(segment);
    if (!store.holds(file)) return;
    // The key index stays on the disk, and building it later would mean fetching the file.
    if (file.remoteBytes === 0) await this.storage.keyIndex.catchUp([file]);
    await partition.host.producers.snapshotPast(partition, segment.endOffset);
    if (await store.confirm(file)) await list.evict(segment, () => store.holds(file));
  }

  private async attempt(file: FrameFile, move: () => Promise<void>): Promise<void> {
    const lastRetryAt = this.retryAt.get(file);
    if (this.signal.aborted || performance.now() < (lastRetryAt ?? 0)) return;
    try {
      await move();
    } catch (error) {
      if (this.signal.aborted || file.handle.retired) return;
      this.retryAt.set(
        file,
        performance.now() + (hasCode(error, "DATA_DAMAGED") ? DAMAGE_RETRY_MS : RETRY_MS),
      );
      const fields = { file: file.name, error: messageOf(error) };
      if (lastRetryAt === undefined)
        this.storage.context.logger.warn(fields, "A file cannot be moved to or from the mirror yet");
    }
  }
}
