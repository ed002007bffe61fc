/** Serves the parts of log files that only the mirror holds. */
import { BrokerError, messageOf } from "../../common/errors";
import { FILE_HEADER_BYTES, type FrameFile } from "../../storage/files/frame-file";
import type { RemoteFiles } from "../../storage/files/remote-mark";
import type { Bucket } from "../bucket/types";
import { BLOCK_BYTES, ObjectDamaged, overlapping, type PlacedExtent } from "../format/extents";
import type { FileEntry, Files } from "../format/manifest";
import { idOf } from "../write/sources";
import { download } from "./download";
import { manifestNumbers, readCut, readNewestCut, readNewestWholeCut, type StoredCut } from "./manifests";
import { WindowCache, type WindowSource } from "./window-cache";

export const DEFAULT_CACHE_BYTES = 256 * 1024 * 1024;

export class RemoteReader implements RemoteFiles {
  /** Set once this node writes the mirror, and so knows it best. */
  ownFiles: (() => Files | undefined) | undefined;
  private readonly damage = new Map<FrameFile, string>();
  private readonly cache: WindowCache;
  private stored: Promise<StoredCut | undefined> | undefined;

  constructor(
    /** Called only when something is to be read, since a node may never need to. */
    readonly openBucket: () => Promise<Bucket>,
    cacheBytes: number,
    /** The manifest that the folder was restored from, if that was not the newest. */
    private readonly earlierManifest?: number,
  ) {
    this.cache = new WindowCache(cacheBytes);
  }

  get damagedKeys(): string[] {
    for (const file of this.damage.keys())
      if (file.handle.retired || !file.handle.remote) this.damage.delete(file);
    return [...this.damage.values()];
  }

  read(file: FrameFile, into: Uint8Array, position: number): Promise<number> {
    return this.withEntry(file, async (entry) => {
      const from = position - FILE_HEADER_BYTES;
      if (!entry || from + into.length > entry.length) return 0;
      await this.cache.read(file, this.windowsOf(entry), into, from);
      return into.length;
    });
  }

  download(file: FrameFile, start: number, end: number): Promise<Buffer[]> {
    return this.withEntry(file, async (entry) => {
      if (!entry || end - FILE_HEADER_BYTES > entry.length) throw file.damagedAt(start);
      return download(
        await this.openBucket(),
        entry.extents,
        start - FILE_HEADER_BYTES,
        end - FILE_HEADER_BYTES,
      );
    });
  }

  private async withEntry<Result>(
    file: FrameFile,
    use: (entry?: FileEntry) => Promise<Result>,
  ): Promise<Result> {
    const attempt = async (): Promise<Result> => {
      const entry = (this.ownFiles?.() ?? (await this.load())?.files)?.get(file.name);
      return use(entry?.id === idOf(file) ? entry : undefined);
    };
    try {
      return await attempt().catch((error) => {
        // Its writer may have merged the object into another since.
        if (!(error instanceof ObjectDamaged && error.isMissing)) throw error;
        this.reload();
        return attempt();
      });
    } catch (error) {
      if (error instanceof ObjectDamaged) this.damage.set(file, error.key);
      if (error instanceof BrokerError) throw error;
      const message = `${file.name} lies in the mirror, which cannot be read now: ${messageOf(error)}`;
      throw new BrokerError("MIRROR_UNAVAILABLE", message, { cause: error });
    }
  }

  private windowsOf({ extents, length }: FileEntry): WindowSource {
    return {
      length,
      boundsAt(position, bytes) {
        const [{ extent, start }] = [...overlapping(extents, position, position + 1)] as [PlacedExtent];
        const first = position - ((position - start) % BLOCK_BYTES);
        const end = first + Math.ceil((position - first + bytes) / BLOCK_BYTES - 0.5) * BLOCK_BYTES;
        return { start: first, end: Math.min(start + extent.length, Math.max(end, first + BLOCK_BYTES)) };
      },
      fetch: async (start, end, room) => download(await this.openBucket(), extents, start, end, room),
    };
  }

  private load(): Promise<StoredCut | undefined> {
    const { earlierManifest } = this;
    const read = async (bucket: Bucket): Promise<StoredCut | undefined> =>
      earlierManifest === undefined
        ? readNewestWholeCut(bucket, await manifestNumbers(bucket))
        : readCut(bucket, earlierManifest);
    return this.stored ?? this.remember(this.openBucket().then(read));
  }

  private reload(): void {
    if (this.stored && !this.ownFiles?.() && this.earlierManifest === undefined)
      void this.remember(this.stored.then(async (known) => readNewestCut(await this.openBucket(), known)));
  }

  /** Only a cut is kept: after a failure, or an empty mirror, the next read asks again. */
  private remember(loading: Promise<StoredCut | undefined>): Promise<StoredCut | undefined> {
    this.stored = loading;
    void loading
      .catch(() => undefined)
      .then((cut) => {
        if (!cut && this.stored === loading) this.stored = undefined;
      });
    return loading;
  }
}
