/**
 * Keeps the timelines across restarts, in one file. Each save appends the slots that have changed. Once the file
 * is twice what the timelines can hold, a fresh one takes its place. Nothing that goes wrong here is more than
 * a line in the log: the node neither waits for this file nor needs it.
 */
import { open, readFile, rename, rm } from "node:fs/promises";
import { join } from "node:path";
import { hasCode, messageOf } from "../common/errors";
import type { Logger } from "../common/logger";
import { Pacer } from "../common/pacer";
import { Repeater } from "../common/repeater";
import { SharedRounds } from "../common/serial";
import { decodeSlots, encodeRecord, encodeSlots, recordsIn, slotBytesOf } from "./history-records";
import { SPAN_SECONDS } from "./ranges";
import type { Shelves } from "./shelves";
import type { Timeline } from "./timeline";

export const HISTORY_FILE = "graphs.history";
const SAVE_MS = 30_000;
/** Each is synced by itself, so that no sync of messages waits behind a large one of these. */
const WRITE_BYTES = 1024 * 1024;

export interface HistoryFileOptions {
  readonly dataDir: string;
  readonly logger: Logger;
  /** While it is, the reserve is left to the logs, and changes wait in memory. */
  isDiskFull(): boolean;
}

export class HistoryFile {
  /** Resolves when the shelves have what the file held. Recording does not wait for it. */
  readonly loaded: Promise<void>;
  private readonly path: string;
  private readonly saves = new SharedRounds(() => this.write());
  private readonly repeater: Repeater;
  private sizeBytes = 0;
  /** The file is damaged, or lacks changes that a failed save took. */
  private needsRewrite = false;

  constructor(
    private readonly shelves: Shelves,
    private readonly options: HistoryFileOptions,
  ) {
    const { dataDir, logger } = options;
    this.path = join(dataDir, HISTORY_FILE);
    this.loaded = this.load().catch((error: unknown) => {
      if (!hasCode(error, "ENOENT"))
        this.giveUp("The graphs' history cannot be read, and starts afresh", error);
    });
    this.repeater = new Repeater({ name: "history", pauseMs: SAVE_MS, logger, job: () => this.save() });
  }

  /** Never rejects. */
  save(): Promise<void> {
    return this.saves
      .next()
      .catch((error: unknown) => this.giveUp("The graphs' history cannot be saved", error));
  }

  async close(): Promise<void> {
    await this.repeater.stop();
    await this.save();
  }

  private giveUp(message: string, error: unknown): void {
    this.needsRewrite = true;
    this.options.logger.warn({ file: this.path, error: messageOf(error) }, message);
  }

  private async load(): Promise<void> {
    const file = await readFile(this.path);
    const saved = this.shelves.all.map((shelf) => ({ shelf, timelines: new Map<string, Timeline>() }));
    const pacer = new Pacer();
    let lostBytes = file.length;
    for (const [{ kind, key, slots }, sizeBytes] of recordsIn(file)) {
      lostBytes -= sizeBytes;
      const { shelf, timelines } = saved[kind] ?? {};
      if (slots.length === 0) timelines?.delete(key);
      else if (shelf) timelines?.set(key, decodeSlots(slots, shelf.layout, timelines.get(key)));
      if (pacer.due) await pacer.rest();
    }
    const oldestSecond = Date.now() / 1000 - SPAN_SECONDS["30d"];
    for (const { shelf, timelines } of saved) {
      for (const [key, timeline] of timelines) {
        if (timeline.lastSecond > oldestSecond) shelf.restore(key, timeline);
        if (pacer.due) await pacer.rest();
      }
    }
    this.sizeBytes = file.length;
    if (lostBytes > 0)
      this.giveUp("Part of the graphs' history is lost", `${lostBytes} bytes cannot be read`);
  }

  private async write(): Promise<void> {
    await this.loaded;
    if (this.options.isDiskFull()) return;
    const capacityBytes = this.shelves.all.reduce(
      (sum, { timelines, layout }) => sum + timelines.size * layout.slots * slotBytesOf(layout),
      0,
    );
    if (!this.needsRewrite && this.sizeBytes < 2 * capacityBytes) {
      const sizeBytes = await writeRecords(this.path, "a", this.records("changed"));
      // It is short if someone has deleted the file.
      this.needsRewrite = sizeBytes < this.sizeBytes;
      this.sizeBytes = sizeBytes;
      if (!this.needsRewrite) return;
    }
    const fresh = `${this.path}.new`;
    try {
      this.sizeBytes = await writeRecords(fresh, "w", this.records("all"));
      await rename(fresh, this.path);
      this.needsRewrite = false;
    } finally {
      await rm(fresh, { force: true });
    }
  }

  private *records(which: "changed" | "all"): Generator<Buffer> {
    for (const [kind, { timelines, removedKeys }] of this.shelves.all.entries()) {
      for (const key of removedKeys.splice(0)) yield encodeRecord({ kind, key, slots: Buffer.alloc(0) });
      for (const [key, timeline] of [...timelines]) {
        if (timelines.get(key) !== timeline || (which === "changed" && !timeline.hasChanges)) continue;
        const slots = encodeSlots(timeline, which);
        if (slots.length > 0) yield encodeRecord({ kind, key, slots });
      }
    }
  }
}

/** Returns the file's size. */
async function writeRecords(path: string, flags: "a" | "w", records: Iterable<Buffer>): Promise<number> {
  const file = await open(path, flags, 0o600);
  const parts: Buffer[] = [];
  let pendingBytes = 0;
  const flush = async (): Promise<void> => {
    await file.appendFile(Buffer.concat(parts.splice(0)));
    await file.datasync();
    pendingBytes = 0;
  };
  try {
    const pacer = new Pacer();
    for (const record of records) {
      parts.push(record);
      pendingBytes += record.length;
      if (pendingBytes >= WRITE_BYTES) await flush();
      if (pacer.due) await pacer.rest();
    }
    await flush();
    return (await file.stat()).size;
  } finally {
    await file.close();
  }
}
