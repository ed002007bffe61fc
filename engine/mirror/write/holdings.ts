/** What the bucket holds of each file, whether or not a manifest names it yet, and which objects that takes. */
import type { Extent } from "../format/extents";
import { type FileEntry, type Files, sharedExtentCount } from "../format/manifest";

export interface ObjectUse {
  readonly sizeBytes: number;
  liveBytes: number;
}

export class Holdings {
  readonly objects = new Map<string, ObjectUse>();
  storedBytes = 0;
  private readonly entries = new Map<string, FileEntry>();
  /** Objects that have lost their last extent, or never got one. */
  private unused = new Set<string>();

  constructor(files: Files) {
    for (const [name, entry] of files) this.set(name, entry);
  }

  get files(): Files {
    return this.entries;
  }

  get hasUnused(): boolean {
    return this.unused.size > 0;
  }

  set(name: string, entry: FileEntry | undefined): void {
    const before = this.entries.get(name);
    const shared = sharedExtentCount(before, entry);
    for (const extent of entry?.extents.slice(shared) ?? []) this.count(extent, 1);
    for (const extent of before?.extents.slice(shared) ?? []) this.count(extent, -1);
    if (entry) this.entries.set(name, entry);
    else this.entries.delete(name);
  }

  /** Call it when an upload has ended, and its extents have been set. */
  release(objects: Iterable<string>): void {
    for (const object of objects) if (!this.objects.has(object)) this.unused.add(object);
  }

  /** The objects that a manifest of the files as they are now would be the first not to need. */
  takeUnused(): string[] {
    const unused = [...this.unused];
    this.unused = new Set();
    return unused;
  }

  private count({ object, objectBytes, length }: Extent, sign: 1 | -1): void {
    let use = this.objects.get(object);
    if (!use) {
      use = { sizeBytes: objectBytes, liveBytes: 0 };
      this.objects.set(object, use);
      this.unused.delete(object);
      this.storedBytes += objectBytes;
    }
    use.liveBytes += sign * length;
    if (use.liveBytes > 0) return;
    this.objects.delete(object);
    this.unused.add(object);
    this.storedBytes -= objectBytes;
  }
}
