import { producerIdOf } from "../../records/batch-header";

/**
 * Follows a walk of a log from its start, to tell what is left of each marker's transaction. A replica that
 * copies the log learns a batch's fate from its marker alone, so the marker must outlast it by a whole pass.
 */
export class MarkerTracker {
  /** By producer id, for the batches since its last marker: whether any of them stays. */
  private readonly stays = new Map<number, boolean>();

  noteBatch(batch: Buffer, stays: boolean): void {
    const producerId = producerIdOf(batch);
    if (stays || !this.stays.has(producerId)) this.stays.set(producerId, stays);
  }

  batchesBefore(marker: Buffer): "none" | "removed" | "kept" {
    const producerId = producerIdOf(marker);
    const stays = this.stays.get(producerId);
    this.stays.delete(producerId);
    if (stays === undefined) return "none";
    return stays ? "kept" : "removed";
  }
}
