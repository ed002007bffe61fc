import { BrokerError } from "../../common/errors";
import type { Logger } from "../../common/logger";
import { Pacer } from "../../common/pacer";
import { batchesIn, endOffsetOf } from "../../records/batch-header";
import { RecordCursor } from "../../records/record-cursor";
import type { SharedTableDefinition } from "../shared-table-types";
import { OffsetWaiters } from "./offset-waiters";
import { PATIENCE_MS } from "./protocol";
import { RECEIPT_PREFIX } from "./receipts";

/** A difference of this size shows in one go, so that nobody sees a rule gone and its replacement not yet there. */
const CHANGES_AT_ONCE = 5_000;

/** Values are kept as Latin-1 strings, which take a fraction of what a small Buffer does. */
export type Entries = Map<string, string>;

const bufferOf = (value: string): Buffer => Buffer.from(value, "latin1");

export function forEachChange(batch: Buffer, visit: (key: string, value: string | null) => void): void {
  for (const cursor = new RecordCursor(batch); cursor.next(); ) {
    const { keyStart, keyLength, valueStart, valueLength } = cursor;
    const value = valueLength < 0 ? null : batch.toString("latin1", valueStart, valueStart + valueLength);
    visit(batch.toString("utf8", keyStart, keyStart + keyLength), value);
  }
}

/** This node's entries of a shared table. */
export class Copy {
  /** All records below it are applied. */
  offset = 0;
  readonly waiters = new OffsetWaiters();
  private entries: Entries = new Map();

  constructor(
    private readonly definition: SharedTableDefinition,
    private readonly logger: Logger,
  ) {}

  get size(): number {
    return this.entries.size;
  }

  get(key: string): Buffer | undefined {
    const value = this.entries.get(key);
    return value === undefined ? undefined : bufferOf(value);
  }

  async reach(offset: number): Promise<void> {
    if (this.offset >= offset || (await this.waiters.wait(offset, PATIENCE_MS))) return;
    throw new BrokerError("LEADER_NOT_READY", `This node is still catching up with ${this.definition.name}`);
  }

  /** Each batch in one go, since a write is all or nothing. */
  async apply(batches: Buffer): Promise<void> {
    const pacer = new Pacer(1);
    for (const batch of batchesIn(batches)) {
      if (pacer.due) await pacer.rest();
      forEachChange(batch, (key, value) => {
        if (value !== null) this.entries.set(key, value);
        else if (!this.entries.delete(key)) return;
        this.announce(key, value);
      });
      this.moveTo(endOffsetOf(batch));
    }
  }

  /** Takes over `loaded`, and announces how it differs. */
  async replace(loaded: Entries, offset: number): Promise<void> {
    const pacer = new Pacer(1);
    const changed: string[] = [];
    for (const key of this.entries.keys()) {
      if (!loaded.has(key)) changed.push(key);
      if (pacer.due) await pacer.rest();
    }
    for (const [key, value] of loaded) {
      if (this.entries.get(key) !== value) changed.push(key);
      if (pacer.due) await pacer.rest();
    }
    this.entries = loaded;
    for (const [at, key] of changed.entries()) {
      this.announce(key, loaded.get(key) ?? null);
      if (at >= CHANGES_AT_ONCE && pacer.due) await pacer.rest();
    }
    this.moveTo(offset);
  }

  private moveTo(offset: number): void {
    this.offset = offset;
    this.waiters.onReached(offset);
  }

  private announce(key: string, value: string | null): void {
    if (key.startsWith(RECEIPT_PREFIX)) return;
    try {
      this.definition.apply(key, value === null ? null : bufferOf(value));
    } catch (error) {
      this.logger.error({ table: this.definition.name, key, err: error }, "Cannot apply an entry of a table");
    }
  }
}
