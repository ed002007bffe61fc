/** Turns changes into index entries and rows. Live writes, replay and rebuild all pass through here. */
import { Pacer } from "../../common/pacer";
import { BOUNDS_FRAME_BYTES, type Bounds, type Change, type Cut, type KvEntry, NO_CUT } from "./changes";
import { FILE, type IndexStore, LOG, type Write } from "./index-store";

const DELETE_PAGE = 512;
const MAX_COPIES = 256;
const MAX_BOUNDS = 256;

/** Told of each append in the very turn in which its log's row takes it. */
export type AppendObserver = (entry: KvEntry, tail: Change["tail"]) => void;

/** Applies changes in order, in a few atomic writes that each end at the end of a frame. */
export async function applyChanges(
  store: IndexStore,
  changes: readonly Change[],
  onAppend?: AppendObserver,
): Promise<void> {
  for (let next = 0; next < changes.length; ) {
    const { kind } = changes[next] as Change;
    if (kind === "copy") next = await applyCopies(store, changes, next);
    else if (kind === "bounds") next = await applyBoundsRun(store, changes, next);
    else next = await applyAppends(store, changes, next, onAppend);
  }
}

export function addToRow({ logs }: IndexStore, entry: KvEntry): void {
  const { logId } = entry;
  const isNew = logs.get(logId, LOG.firstFile) === 0;
  const wasEmpty = logs.get(logId, LOG.sizeBytes) === 0;
  if (isNew) logs.set(logId, LOG.firstFile, entry.segmentId);
  if (wasEmpty || entry.appendedAt < logs.get(logId, LOG.oldestAppendedAt)) {
    logs.set(logId, LOG.oldestAppendedAt, entry.appendedAt);
  }
  if (isNew || entry.timeCeiling > logs.get(logId, LOG.timeCeiling)) {
    logs.set(logId, LOG.timeCeiling, entry.timeCeiling);
  }
  if (entry.endOffset >= logs.get(logId, LOG.endOffset)) {
    logs.set(logId, LOG.endOffset, entry.endOffset);
    logs.set(logId, LOG.lastEpoch, (entry.epoch ?? -1) + 1);
  }
  logs.add(logId, LOG.sizeBytes, entry.sizeBytes);
  logs.touch(logId);
}

async function applyAppends(
  store: IndexStore,
  changes: readonly Change[],
  first: number,
  onAppend: AppendObserver | undefined,
): Promise<number> {
  // It has to keep up with producers that saturate the loop.
  const pacer = new Pacer(1);
  let write = store.begin();
  let next = first;
  for (; next < changes.length; next++) {
    const change = changes[next] as Change;
    if (change.kind === "file") continue;
    if (change.kind !== "append") break;
    const { entry } = change;
    if (!isSameFrame(change, changes[next - 1])) {
      const overlaps = overlappingTargets(store, changes, next);
      if (overlaps) {
        await store.commit(write, changes[next - 1] ?? store.applied);
        write = await truncateBefore(store, overlaps);
      }
    }
    store.put(write, entry);
    countInFile(store, entry, 1);
    addToRow(store, entry);
    onAppend?.(entry, change.tail);
    if (next % 32 === 0 && pacer.due) await pacer.rest();
  }
  await store.commit(write, changes[next - 1] as Change);
  return next;
}

const isSameFrame = (change: Change, other: Change | undefined): boolean =>
  other?.kind === "append" && other.position === change.position && other.file === change.file;

/**
 * The targets of one frame that start below their log's end. Only a rebuild meets any: the truncation that
 * came before them has been carried to a later file.
 */
function overlappingTargets(
  store: IndexStore,
  changes: readonly Change[],
  first: number,
): KvEntry[] | undefined {
  let overlaps: KvEntry[] | undefined;
  for (let at = first; isSameFrame(changes[first] as Change, changes[at]); at++) {
    if (changes[at]?.kind !== "append") break;
    const { entry } = changes[at] as { entry: KvEntry };
    if (entry.baseOffset < store.logs.get(entry.logId, LOG.endOffset)) {
      overlaps ??= [];
      overlaps.push(entry);
    }
  }
  return overlaps;
}

async function truncateBefore(store: IndexStore, entries: readonly KvEntry[]): Promise<Write> {
  let write = store.begin();
  for (const { logId, baseOffset } of entries) {
    write = await deleteCut(store, write, logId, {
      ...NO_CUT,
      from: baseOffset,
      to: Number.POSITIVE_INFINITY,
    });
    store.logs.set(logId, LOG.endOffset, baseOffset);
    store.logs.touchUrgently(logId);
  }
  return write;
}

/** A copy takes the place of the entry for the same offsets, which a rebuild may not have met. */
async function applyCopies(store: IndexStore, changes: readonly Change[], first: number): Promise<number> {
  const copies: KvEntry[] = [];
  for (let change = changes[first]; change?.kind === "copy"; change = changes[first + copies.length]) {
    if (copies.length >= MAX_COPIES && !isSameFrame(change, changes[first + copies.length - 1])) break;
    copies.push(change.entry);
  }
  const stored = await store.lookUp(copies);
  const copiedHere = new Map<string, KvEntry>();
  const write = store.begin();
  for (const [at, copy] of copies.entries()) {
    const key = `${copy.logId}:${copy.endOffset}`;
    const previous = copiedHere.get(key) ?? stored[at];
    if (previous) uncount(store, previous);
    const entry = { ...copy, oldestFile: previous?.oldestFile ?? copy.oldestFile };
    copiedHere.set(key, entry);
    store.put(write, entry);
    countInFile(store, entry, 1);
    addToRow(store, entry);
    store.logs.touchUrgently(entry.logId);
  }
  await store.commit(write, changes[first + copies.length - 1] as Change);
  return first + copies.length;
}

/** One write takes the bounds of many logs, but never two of one log, as the second has to see the first. */
async function applyBoundsRun(store: IndexStore, changes: readonly Change[], first: number): Promise<number> {
  const logIds = new Set<number>();
  for (let change = changes[first]; change?.kind === "bounds"; change = changes[first + logIds.size]) {
    if (logIds.has(change.bounds.logId) || logIds.size >= MAX_BOUNDS) break;
    logIds.add(change.bounds.logId);
  }
  const run = changes.slice(first, first + logIds.size) as Extract<Change, { kind: "bounds" }>[];
  let write = store.begin();
  for (const { bounds } of run) write = await deleteOutside(store, write, bounds);
  // Last, and in one turn: the deletions above may be stored early, and are harmless to repeat; this is not.
  for (const { bounds, file } of run) setBounds(store, bounds, file);
  await store.commit(write, run.at(-1) as Change);
  return first + run.length;
}

/** The three ranges do not overlap, since reads do not show what the open write has already deleted. */
async function deleteOutside(store: IndexStore, open: Write, bounds: Bounds): Promise<Write> {
  const { logId, startOffset, endOffset, cut } = bounds;
  const { logs } = store;
  if (bounds.removed) return deleteCut(store, open, logId, cut);
  const head = { ...NO_CUT, from: logs.get(logId, LOG.startOffset), to: startOffset };
  const middle = { ...cut, from: Math.max(cut.from, startOffset), to: Math.min(cut.to, endOffset) };
  const tail = { ...NO_CUT, from: endOffset, to: logs.get(logId, LOG.endOffset) };
  let write = open;
  for (const range of [head, middle, tail]) write = await deleteCut(store, write, logId, range);
  const mayLoseOldest = head.from < head.to || (middle.from < middle.to && cut.sparesFromFile === 0);
  if (mayLoseOldest && logs.get(logId, LOG.sizeBytes) > 0) {
    const firstAfter = async (offset: number): Promise<KvEntry | undefined> =>
      (await store.entries(logId, offset, Number.POSITIVE_INFINITY, 1))[0];
    let oldest = await firstAfter(startOffset);
    const isCut = oldest && oldest.endOffset > middle.from && oldest.endOffset <= middle.to;
    if (isCut && cut.sparesFromFile === 0) oldest = await firstAfter(middle.to);
    if (oldest) logs.set(logId, LOG.oldestAppendedAt, oldest.appendedAt);
  }
  return write;
}

/** Commits as it goes when there is much to delete. Returns the write that is still open. */
async function deleteCut(store: IndexStore, open: Write, logId: number, cut: Cut): Promise<Write> {
  let write = open;
  for (let from = cut.from; from < cut.to && store.logs.get(logId, LOG.sizeBytes) > 0; ) {
    const entries = await store.entries(logId, from, cut.to, DELETE_PAGE);
    for (const entry of entries) {
      if (cut.sparesFromFile > 0 && entry.segmentId >= cut.sparesFromFile) continue;
      store.delete(write, entry);
      uncount(store, entry);
    }
    if (entries.length < DELETE_PAGE) break;
    from = (entries.at(-1) as KvEntry).endOffset;
    await store.commit(write, store.applied);
    write = store.begin();
  }
  return write;
}

function setBounds(store: IndexStore, bounds: Bounds, file: number): void {
  const { logs, files } = store;
  const { logId } = bounds;
  const previousFile = logs.get(logId, LOG.boundsFile);
  if (previousFile > 0) addLive(store, previousFile, -1, BOUNDS_FRAME_BYTES);
  if (bounds.cut.sparesFromFile > 0) files.add(file, FILE.cutBytes, BOUNDS_FRAME_BYTES);
  files.touchUrgently(file);
  logs.touchUrgently(logId);
  if (bounds.removed) {
    logs.delete(logId);
    return;
  }
  addLive(store, file, 1, BOUNDS_FRAME_BYTES);
  if (logs.get(logId, LOG.firstFile) === 0) logs.set(logId, LOG.firstFile, file);
  const keepsLastBatch =
    bounds.endOffset === logs.get(logId, LOG.endOffset) &&
    Math.max(bounds.startOffset, bounds.cut.to) < bounds.endOffset;
  if (!keepsLastBatch) logs.set(logId, LOG.lastEpoch, 0);
  logs.set(logId, LOG.boundsFile, file);
  logs.set(logId, LOG.holesBelow, bounds.holesBelow);
  logs.set(logId, LOG.startOffset, bounds.startOffset);
  logs.set(logId, LOG.endOffset, bounds.endOffset);
  logs.set(logId, LOG.timeCeiling, bounds.timeCeiling);
}

function uncount(store: IndexStore, entry: KvEntry): void {
  countInFile(store, entry, -1);
  store.logs.add(entry.logId, LOG.sizeBytes, -entry.sizeBytes);
  store.logs.touchUrgently(entry.logId);
}

function countInFile(store: IndexStore, entry: KvEntry, sign: 1 | -1): void {
  addLive(store, entry.segmentId, sign, Math.ceil(entry.frameSize / entry.shareCount));
}

function addLive({ files }: IndexStore, file: number, sign: 1 | -1, bytes: number): void {
  files.add(file, FILE.liveCount, sign);
  files.add(file, FILE.liveBytes, sign * bytes);
  files.touchUrgently(file);
}
