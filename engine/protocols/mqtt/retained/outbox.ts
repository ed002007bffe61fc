import { type Limited, limitReached } from "../../../common/node-limits";
import type { Change } from "../../../topics/internal-table";
import type { Refused } from "./retained-shard";

const FULL_BYTES = 4 * 1024 * 1024;

interface Parcel {
  readonly values: Map<string, Buffer | null>;
  /** Resolves with the topics that were refused. */
  readonly stored: Promise<Map<string, Limited>>;
  sizeBytes: number;
}

/**
 * What this node has yet to store in one shard. One parcel is in flight at a time, so a retry cannot reorder a
 * topic's messages, and of those that wait only each topic's last is sent.
 */
export class Outbox {
  /** Resolves when all that was added so far has been stored, or has failed. */
  settled: Promise<void> = Promise.resolve();
  private open: Parcel | undefined;

  constructor(private readonly send: (changes: readonly Change[]) => Promise<Refused>) {}

  add(topic: string, value: Buffer | null): Promise<void> {
    const parcel = this.open && this.open.sizeBytes < FULL_BYTES ? this.open : this.begin();
    parcel.sizeBytes += topic.length + (value?.length ?? 0);
    parcel.values.set(topic, value);
    return parcel.stored.then((refused) => {
      const limit = refused.get(topic);
      if (limit) throw limitReached(limit);
    });
  }

  private begin(): Parcel {
    const values = new Map<string, Buffer | null>();
    const stored = this.settled.then(async () => {
      if (this.open === parcel) this.open = undefined;
      return new Map(await this.send([...values]));
    });
    const parcel: Parcel = { values, stored, sizeBytes: 0 };
    this.open = parcel;
    this.settled = stored.then(
      () => {},
      () => {},
    );
    return parcel;
  }
}
