/** Moves a log file's frames off the disk, and back. The mark is durable for as long as the disk lacks any. */
import { SerialByKey } from "../../common/serial";
import { DiskFile } from "./disk-file";
import { FILE_HEADER_BYTES, type FrameFile } from "./frame-file";
import { FREE_STEP_BYTES } from "./gradual-free";
import { remoteFilesOf, removeRemoteMark, saveRemoteMark, setRemoteBelow } from "./remote-mark";

const STEP_BYTES = 16 * 1024 * 1024;
const moves = new SerialByKey<FrameFile>();

/** The file must be sealed, and the mirror must hold all of it. */
export function evict(file: FrameFile): Promise<void> {
  return moves.run(file, async () => {
    const { handle } = file;
    await saveRemoteMark(file, file.size);
    setRemoteBelow(file, file.size);
    // In steps, since freeing many blocks at once holds up every other sync.
    for (let left = handle.sizeNow(); left > FILE_HEADER_BYTES; ) {
      left = Math.max(FILE_HEADER_BYTES, left - FREE_STEP_BYTES);
      await handle.truncate(left);
      await handle.sync();
    }
  });
}

/** From the newest frames back, while appends and reads go on. */
export function bringHome(file: FrameFile, signal?: AbortSignal): Promise<void> {
  return moves.run(file, async () => {
    const { handle, context } = file;
    if (!handle.remote) return;
    // A descriptor of its own, since a failed sync is reported once to each, and the log must hear of it too.
    const writer = new DiskFile(context.openFiles, handle.path);
    try {
      for (let end = handle.remote.below; end > FILE_HEADER_BYTES; end = handle.remote.below) {
        const start = Math.max(FILE_HEADER_BYTES, end - STEP_BYTES);
        const parts = await remoteFilesOf(file).download(file, start, end);
        signal?.throwIfAborted();
        // Its name may be another file's by now.
        if (handle.retired) return;
        await writer.writeOpened(parts, start);
        await writer.sync();
        setRemoteBelow(file, start);
      }
    } finally {
      writer.retire();
    }
    if (handle.retired) return;
    await removeRemoteMark(file);
    handle.remote = undefined;
    context.fileEvents.emit("grown", file);
  });
}
