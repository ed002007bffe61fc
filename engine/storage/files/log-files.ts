import type { FrameFile } from "./frame-file";

/** How a disk engine shows its files to the key index, which reads them up to `synced`. */
export interface LogFileSource {
  /** The files that may hold this log's batches, oldest first. */
  filesOf(logId: number): readonly FrameFile[];
  allFiles(): Iterable<FrameFile>;
}

export interface LogFileEvents {
  /** More of the file is synced, or it is new from compaction. A few times a second at most. */
  grown: [file: FrameFile];
  /** The file was cut, or is gone (`handle.retired`). Its key index is deleted next. */
  invalidated: [file: FrameFile];
}
