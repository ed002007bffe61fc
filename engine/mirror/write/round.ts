/** Brings the bucket's copy of every file up to one cut. */
import { type Extent, lengthOf, MAX_EXTENT_BYTES } from "../format/extents";
import { type FileEntry, sameHeader } from "../format/manifest";
import type { Cut } from "./cut";
import type { Holdings } from "./holdings";
import type { Source, SourceReader } from "./sources";
import type { Piece, Uploader } from "./uploader";

interface Growth {
  readonly source: Source;
  readonly reader: SourceReader;
  readonly pieces: Piece[];
}

export class Round {
  private readonly growths: Growth[] = [];
  private readonly sources: Source[] = [];
  /** Those that are new, or have another header. */
  private readonly reheaded: Source[] = [];

  /** Call it in the instant of the cut: it pins what it will read, so that retention and collection need not wait. */
  constructor(
    readonly cut: Cut,
    private readonly holdings: Holdings,
  ) {
    try {
      for (const source of cut.sources) {
        const held = this.heldOf(source);
        const from = held?.length ?? 0;
        // Neither side has those bytes, so a restore is to find the file lost.
        if (from < source.remoteBytes || (source.length === 0 && from === 0 && !source.header)) continue;
        this.sources.push(source);
        if (!held || !sameHeader(held.header, source.header)) this.reheaded.push(source);
        if (from >= source.length) continue;
        const reader = source.open();
        this.growths.push({ source, reader, pieces: piecesOf(reader, from, source.length) });
      }
    } catch (error) {
      this.close();
      throw error;
    }
  }

  /** Afterwards the holdings are just the cut. After a failure they keep what was uploaded, for the next round. */
  async upload(uploader: Uploader): Promise<void> {
    const { holdings } = this;
    const objects: string[] = [];
    try {
      await uploader.upload(
        this.growths.flatMap(({ pieces }) => pieces),
        (object) => objects.push(object),
      );
    } finally {
      this.close();
      for (const growth of this.growths) this.keep(growth);
      holdings.release(objects);
    }
    for (const source of this.reheaded) {
      const { name, id, header } = source;
      holdings.set(name, { id, extents: [], length: 0, ...this.heldOf(source), header });
    }
    if (holdings.files.size === this.sources.length) return;
    const names = new Set(this.sources.map(({ name }) => name));
    for (const name of [...holdings.files.keys()]) if (!names.has(name)) holdings.set(name, undefined);
  }

  private keep({ source, pieces }: Growth): void {
    const missing = pieces.findIndex(({ extent }) => !extent);
    if (missing === 0) return;
    const added = pieces.slice(0, missing < 0 ? undefined : missing).map(({ extent }) => extent as Extent);
    const extents = (this.heldOf(source)?.extents ?? []).concat(added);
    this.holdings.set(source.name, {
      id: source.id,
      extents,
      length: lengthOf(extents),
      header: source.header,
    });
  }

  private heldOf({ name, id }: Source): FileEntry | undefined {
    const held = this.holdings.files.get(name);
    return held?.id === id ? held : undefined;
  }

  private close(): void {
    for (const { reader } of this.growths) reader.close();
  }
}

/** Of even sizes, so that none is left small. */
function piecesOf(reader: SourceReader, from: number, to: number): Piece[] {
  const count = Math.ceil((to - from) / MAX_EXTENT_BYTES);
  const startOf = (at: number): number => from + Math.floor(((to - from) * at) / count);
  return Array.from({ length: count }, (_, at) => ({
    length: startOf(at + 1) - startOf(at),
    read: (into, position) => reader.read(into, startOf(at) + position),
  }));
}
