/** A node's data folder, and the storage that one process opens on it. */
import type { Logger } from "../../../common/logger";
import type { Frame } from "../../../storage/files/frame";
import { StorageHealth } from "../../../storage/files/health";
import { appendToEach } from "../../../storage/log-walk";
import type { Storage } from "../../../storage/storage";
import type { TwinLog } from "../../../storage/twin-log";
import { type AppendOptions, ENGINE_NAMES, type EngineName } from "../../../storage/types";
import type { Random } from "../../../testing/random";
import { Catalog } from "../../../topics/catalog/catalog";
import { CatalogState } from "../../../topics/catalog/catalog-state";
import { survey } from "../../../topics/recovery";
import { newCatalogTopic } from "../../../topics/replicas/catalog-log";
import { LogImage } from "./log-image";
import type { Actor, Scheduler } from "./scheduler";
import { SimFile } from "./sim-file";
import { type LogHost, SimLog } from "./sim-log";

/** All that is synced. */
export class Folder {
  readonly logs = new Map<number, LogImage>();
  readonly catalogFrames: Frame[] = [];
  /** What the frames add up to. */
  readonly catalog = new CatalogState();
  /** The first incarnation that ran on it. */
  since: number | undefined;
  /** The last incarnation whose unsynced writes may be gone. */
  lastPowerCut = -1;

  get hasDamage(): boolean {
    return [...this.logs.values()].some(({ batches }) => batches.some(({ isDamaged }) => isDamaged));
  }
}

export class SimStorage implements LogHost {
  readonly random: Random;
  readonly health: StorageHealth;
  readonly durable: Map<number, LogImage>;
  readonly logs = new Map<number, SimLog>();
  readonly files: SimFile[] = [];
  /** No disk operation ends before this. */
  stalledUntilMs = 0;
  private readonly sharedFiles = { kv: this.newFile(), memory: new SimFile(this) };

  constructor(
    private readonly scheduler: Scheduler,
    private readonly actor: Actor,
    private readonly folder: Folder,
    private readonly logger: Logger,
    private readonly usualIoMs: number,
  ) {
    this.random = scheduler.random;
    this.health = new StorageHealth(logger);
    this.durable = folder.logs;
  }

  readonly now = (): number => this.scheduler.nowMs;

  after(delayMs: number, task: () => void): void {
    this.actor.after(delayMs, task);
  }

  afterIo(task: () => void): void {
    this.after(Math.max(0, this.stalledUntilMs - this.now()) + this.scheduler.latency(this.usualIoMs), task);
  }

  /** As much of the storage as topics use in a cluster, and the node's catalog as a start recovers it. */
  open(): { storage: Storage; catalog: Catalog } {
    const { now, health, logger, folder } = this;
    const engineOf = (name: EngineName): object => ({
      log: (id: number, startOffset: number) => this.logs.get(id) ?? this.openLog(name, id, startOffset),
      appendToMany: appendToEach,
      logIds: () => [...folder.logs].filter(([, { engine }]) => engine === name).map(([id]) => id),
    });
    const storage = {
      engines: Object.fromEntries(ENGINE_NAMES.map((name) => [name, engineOf(name)])),
      diskGuard: { admit() {} },
      context: { now, health, logger, backlog: { add() {}, remove() {} } },
    } as unknown as Storage;

    const state = new CatalogState();
    for (const frame of folder.catalogFrames) state.read(frame);
    for (const { id } of survey(storage, state).orphans) {
      folder.logs.delete(id);
      this.logs.delete(id);
    }
    const catalog = new Catalog(this.openCatalogLog(), state, () => {
      throw new Error("A simulated catalog takes no snapshots");
    });
    if (state.topics.size === 0) catalog.saveTopic(newCatalogTopic(0));
    return { storage, catalog };
  }

  /** Stands for whatever read would sooner or later meet the damage. */
  scrub(): void {
    for (const { image, fileName } of this.logs.values()) {
      const damaged = image.batches.find(({ isDamaged }) => isDamaged);
      if (damaged && this.random.chance(0.3)) this.health.reportDamage(fileName, damaged.baseOffset);
    }
  }

  /** Each file loses its own part of what was not safe. */
  crash(isPowerCut: boolean): void {
    for (const file of this.files) file.crash(!isPowerCut, this.random.below);
  }

  private newFile(): SimFile {
    const file = new SimFile(this);
    this.files.push(file);
    return file;
  }

  private openLog(engine: EngineName, id: number, startOffset: number): SimLog {
    const image = this.folder.logs.get(id)?.copy() ?? new LogImage(engine, startOffset);
    const log = new SimLog(this, id, image, engine === "segment" ? this.newFile() : this.sharedFiles[engine]);
    this.logs.set(id, log);
    return log;
  }

  private openCatalogLog(): TwinLog {
    const { folder } = this;
    const file = this.newFile();
    const append = (type: number, payload: Buffer, flush: AppendOptions["flush"]): void => {
      const frame = { type, payload, bytes: payload, at: 0, payloadAt: 0, size: payload.length } as Frame;
      file.write(() => {
        folder.catalogFrames.push(frame);
        folder.catalog.read(frame);
      }, flush);
    };
    return Object.assign(file, { append }) as unknown as TwinLog;
  }
}
