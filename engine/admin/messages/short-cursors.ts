import { createHash } from "node:crypto";

/** Leaves room in a request line, which servers and proxies cap at 8 or 16 KiB. */
const MAX_CURSOR_LENGTH = 4096;
const MAX_KEPT_CURSORS = 256;
/** Not in the alphabet of a full cursor. */
const STAND_IN_MARK = "~";

/** A cursor over many hundreds of partitions does not fit a URL, so it stays here and a digest stands in. */
export class ShortCursors {
  private readonly byStandIn = new Map<string, string>();

  shorten(cursor: string): string {
    if (cursor.length <= MAX_CURSOR_LENGTH) return cursor;
    const standIn = STAND_IN_MARK + createHash("sha256").update(cursor).digest("base64url");
    this.byStandIn.delete(standIn);
    this.byStandIn.set(standIn, cursor);
    for (const oldest of this.byStandIn.keys()) {
      if (this.byStandIn.size <= MAX_KEPT_CURSORS) break;
      this.byStandIn.delete(oldest);
    }
    return standIn;
  }

  /** Undefined for a stand-in that is not kept here. */
  expand(cursor: string): string | undefined {
    return cursor.startsWith(STAND_IN_MARK) ? this.byStandIn.get(cursor) : cursor;
  }
}
