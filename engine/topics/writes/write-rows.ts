import { RowTable } from "../../common/row-table";

/**
 * What the write path keeps for each partition since the start. One row serves all of it, since among a
 * million partitions each row costs a cache miss. Offsets are stored plus one, as an unset cell reads zero.
 */
export const WRITE_ROW = { highWatermark: 0, replayCost: 1, plainFrom: 2 } as const;

export const newWriteRows = (): RowTable => new RowTable(Object.keys(WRITE_ROW).length);
