/**
 * A partition's transactions in the catalog. A partition has these frames from before its first transactional
 * batch is written, so one without them is known to have none. A snapshot writes only the pages that changed,
 * and then the frame that says how much of them counts.
 *
 *   abortedPage   little-endian float64s: version (1), partition id, page number, the lowest first offset in the
 *                 page, then for each of 128 ranges: producer id, first offset, end offset, stable offset
 *   transactions  JSON: [version (1), partition id, offset, [open transaction, ...], first range, end range]
 */
import { BrokerError } from "../../common/errors";
import { FrameType } from "../../storage/files/frame";
import { AbortedRanges, CELLS_PER_PAGE, pageNumberOf } from "./aborted-ranges";
import type { OpenTransaction, TransactionSnapshot } from "./transaction-table";

const VERSION = 1;
const PAGE_HEADER_CELLS = 3;

type Frame = [type: number, payload: Buffer];
type Head = [
  version: number,
  id: number,
  offset: number,
  open: OpenTransaction[],
  first: number,
  end: number,
];

export class StoredTransactions {
  private readonly snapshots = new Map<number, TransactionSnapshot>();

  of(partitionId: number): TransactionSnapshot | undefined {
    return this.snapshots.size > 0 ? this.snapshots.get(partitionId) : undefined;
  }

  delete(partitionId: number): void {
    this.snapshots.delete(partitionId);
  }

  /** Returns the frames that record it. Its ranges go on from those of the snapshot before. */
  set(partitionId: number, snapshot: TransactionSnapshot): Frame[] {
    const before = this.snapshots.get(partitionId)?.aborted;
    // Ranges may have been dropped since it was taken.
    this.snapshots.set(partitionId, { ...snapshot, aborted: snapshot.aborted.from(before?.first ?? 0) });
    return [...this.framesOf(partitionId, before?.end ?? 0)];
  }

  *frames(): Generator<Frame> {
    for (const partitionId of this.snapshots.keys()) yield* this.framesOf(partitionId, 0);
  }

  readPage(payload: Buffer): void {
    const cells = new Float64Array(Uint8Array.from(payload).buffer);
    const [version, id, pageNumber] = cells as unknown as [number, number, number];
    checkVersion(version);
    const snapshot = this.snapshots.get(id) ?? { offset: 0, open: [], aborted: new AbortedRanges() };
    this.snapshots.set(id, snapshot);
    snapshot.aborted.pages.set(pageNumber, cells.subarray(PAGE_HEADER_CELLS));
  }

  readHead([version, id, offset, open, first, end]: Head): void {
    checkVersion(version);
    const { pages, first: firstBefore } =
      this.snapshots.get(id)?.aborted ?? new AbortedRanges(new Map(), first);
    for (let page = pageNumberOf(firstBefore); page < pageNumberOf(first); page++) pages.delete(page);
    this.snapshots.set(id, { offset, open, aborted: new AbortedRanges(pages, first, end) });
  }

  /** The snapshot is looked up anew for each frame, since a caller that works in slices may see it replaced. */
  private *framesOf(id: number, fromRange: number): Generator<Frame> {
    for (const pageNumber of this.of(id)?.aborted.pageNumbersFrom(fromRange) ?? []) {
      const page = this.of(id)?.aborted.pages.get(pageNumber);
      if (!page) continue;
      const cells = new Float64Array(PAGE_HEADER_CELLS + CELLS_PER_PAGE);
      cells.set([VERSION, id, pageNumber]);
      cells.set(page, PAGE_HEADER_CELLS);
      yield [FrameType.abortedPage, Buffer.from(cells.buffer)];
    }
    const snapshot = this.of(id);
    if (!snapshot) return;
    const { offset, open, aborted } = snapshot;
    yield [
      FrameType.transactions,
      Buffer.from(JSON.stringify([VERSION, id, offset, open, aborted.first, aborted.end])),
    ];
  }
}

function checkVersion(version: number): void {
  if (version !== VERSION)
    throw new BrokerError("CANNOT_START", "Transactions were stored by a newer release of BraidMQ");
}
