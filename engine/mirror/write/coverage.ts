/** How much of the node's files the newest manifest names. */
import { forEachConcurrently } from "../../common/serial";
import { FILE_HEADER_BYTES, type FrameFile } from "../../storage/files/frame-file";
import type { Bucket } from "../bucket/types";
import { dataKey } from "../format/extents";
import { type FileEntry, type Files, sameHeader } from "../format/manifest";
import type { ColdStore } from "../read/tiers";
import { withRetries } from "../retry";
import { idOf } from "./sources";
import type { MirrorWriter } from "./writer";

const CHECKS_AT_ONCE = 8;

function entryOf(files: Files | undefined, file: FrameFile): FileEntry | undefined {
  const entry = files?.get(file.name);
  return entry?.id === idOf(file) ? entry : undefined;
}

export class Coverage implements ColdStore {
  constructor(
    private readonly bucket: Bucket,
    private readonly writer: MirrorWriter,
  ) {}

  private get stored(): Files | undefined {
    return this.writer.term?.isClaimed ? this.writer.term.files : undefined;
  }

  /** A changed header counts with its size, so that a new or trimmed log shows too. */
  get lagBytes(): number {
    const { cutter } = this.writer;
    const { stored } = this;
    let lagBytes = 0;
    for (const { files } of cutter.logs()) for (const { size, synced } of files) lagBytes += size - synced;
    for (const { name, id, length, header, remoteBytes } of cutter.logSources()) {
      const entry = stored?.get(name);
      const heldBytes = Math.max(entry?.id === id ? entry.length : 0, remoteBytes);
      if (heldBytes < length) lagBytes += length - heldBytes;
      else if (remoteBytes === 0 && !sameHeader(entry?.header, header)) lagBytes += FILE_HEADER_BYTES;
    }
    return lagBytes;
  }

  holds(file: FrameFile): boolean {
    return [this.stored, this.writer.term?.holdings.files].every(
      (files) => entryOf(files, file)?.length === file.size - FILE_HEADER_BYTES,
    );
  }

  async confirm(file: FrameFile): Promise<boolean> {
    let isWhole = true;
    await forEachConcurrently(entryOf(this.stored, file)?.extents ?? [], CHECKS_AT_ONCE, async (extent) => {
      const range = { start: extent.objectBytes - 1, end: extent.objectBytes };
      const last = await withRetries(() => this.bucket.get(dataKey(extent.object), { range }));
      if (last?.length !== 1) isWhole = false;
    });
    if (!isWhole) this.writer.surveySoon();
    return isWhole;
  }
}
