import { FrameType } from "../files/frame";
import { FILE_HEADER_BYTES, type FrameFile } from "../files/frame-file";
import { FrameScan } from "../files/frame-scan";
import { IndexDamaged } from "../index-damaged";
import { addToRow, applyChanges } from "./apply";
import { type Change, entryOfTarget, isBefore, type Place, readChanges } from "./changes";
import { type IndexStore, LOG } from "./index-store";

const CHANGES_AT_ONCE = 16_384;

function* scansBetween(
  files: readonly FrameFile[],
  from: Place,
  to: Place,
  onDamage?: () => void,
): Generator<{ file: number; scan: FrameScan }> {
  for (const file of files.filter(({ number }) => number >= from.file && number <= to.file)) {
    const range = {
      from: file.number === from.file ? from.position : FILE_HEADER_BYTES,
      to: file.number === to.file ? to.position : file.written,
      onDamage,
    };
    yield { file: file.number, scan: new FrameScan(file, range) };
  }
}

/** Brings the rows from their checkpoint up to the entries. Only appends leave a stored page behind. */
export async function replayRows(store: IndexStore, files: readonly FrameFile[]): Promise<void> {
  const later = files.filter(({ number }) => number >= store.checkpoint.file);
  if (
    store.applied.file > 0 &&
    later.some(({ number }, at) => number !== Math.max(1, store.checkpoint.file) + at)
  ) {
    throw new IndexDamaged("it is older than the log's last collection");
  }
  let isDamaged = false;
  for (const { file, scan } of scansBetween(
    files,
    store.checkpoint,
    store.applied,
    () => (isDamaged = true),
  )) {
    while (scan.next() || (await scan.refill())) {
      const { frame } = scan;
      if (frame.type !== FrameType.batch) continue;
      for (let index = 0; index < frame.targetCount; index++) {
        const entry = entryOfTarget(frame, index, file, scan.position);
        if (!store.logs.reflects(entry.logId, { file, position: scan.end })) addToRow(store, entry);
      }
    }
  }
  store.logs.forgetLoadedPlaces();
  if (!isDamaged) return;
  // The entries still know the batches that the log no longer shows, whose offsets must not come again.
  for (const logId of store.logs.idsWith(LOG.firstFile)) store.logs.set(logId, LOG.sizeBytes, 0);
  await store.forEachEntry(undefined, (entry) => addToRow(store, entry));
}

/** Applies the frames between what the index holds and `to`. */
export async function replayEntries(
  store: IndexStore,
  files: readonly FrameFile[],
  to: Place,
): Promise<void> {
  if (!isBefore(store.applied, to)) return;
  for (const { file, scan } of scansBetween(files, store.applied, to)) {
    let changes: Change[] = [];
    while (scan.next() || (await scan.refill())) {
      readChanges(scan.frame, file, scan.position, changes);
      if (changes.length < CHANGES_AT_ONCE) continue;
      await applyChanges(store, changes);
      changes = [];
    }
    await applyChanges(store, [...changes, { kind: "file", file, position: scan.end }]);
  }
}
