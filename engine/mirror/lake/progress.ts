/**
 * How far a partition is in the lake. It is kept in the bucket: a restore would lose the latest of anything that
 * the broker stores, and the files themselves are the user's to move or delete.
 *
 * Each step is an object of JSON, `{ version: 1, ...Step }`, under the next number. It is written only if absent,
 * so of two nodes that both believe they lead, one takes the step. A file is claimed by a step before it is
 * written, and confirmed by the next. Whoever finds a claim writes those same offsets under that same key.
 */
import { type Bucket, KeyTaken } from "../bucket/types";
import { padded } from "./keys";
import type { Missed } from "./types";

const VERSION = 1;

export interface Claim {
  readonly key: string;
  readonly endOffset: number;
}

export interface Step {
  /** Nothing below it is still to be written. */
  readonly offset: number;
  /** The file that starts at `offset`. It may or may not exist. */
  readonly claim?: Claim | undefined;
  readonly missed?: Missed | undefined;
  /** Where the partition ended when the lake began. What compaction had removed by then is not missed. */
  readonly beganAt?: number | undefined;
}

/** Another writer has taken a step, so what this one knows is out of date. */
export class Overtaken extends Error {}

export class Progress {
  /** Absent until the partition's first. */
  step: Step | undefined;
  private number = 0;

  private constructor(
    private readonly bucket: Bucket,
    private readonly prefix: string,
    private readonly signal: AbortSignal,
  ) {}

  static async load(bucket: Bucket, prefix: string, signal: AbortSignal): Promise<Progress> {
    const progress = new Progress(bucket, prefix, signal);
    const key = (await progress.keys()).at(-1);
    if (key === undefined) return progress;
    const bytes = await bucket.get(key, { signal });
    if (!bytes) throw new Overtaken();
    progress.step = parseStep(key, bytes);
    progress.number = Number.parseInt(key.slice(prefix.length), 10);
    return progress;
  }

  /** After any failure the step may have been taken, and the progress must be loaded again. */
  async take(step: Step): Promise<void> {
    const { bucket, signal } = this;
    const key = `${this.prefix}${padded(this.number + 1)}.json`;
    const json = Buffer.from(JSON.stringify({ version: VERSION, ...step }));
    await bucket.put(key, [json], { ifAbsent: true, signal }).catch((error) => {
      throw error instanceof KeyTaken ? new Overtaken() : error;
    });
    // Old steps are deleted, so a writer that slept can find its number free again. But never the highest.
    const keys = await this.keys();
    if (keys.pop() !== key) throw new Overtaken();
    this.number++;
    this.step = step;
    if (!step.claim && keys.length > 0) await bucket.delete(keys, { signal });
  }

  private async keys(): Promise<string[]> {
    const keys: string[] = [];
    for await (const { key } of this.bucket.list(this.prefix, { signal: this.signal }))
      if (/^\d{16}\.json$/.test(key.slice(this.prefix.length))) keys.push(key);
    return keys;
  }
}

function parseStep(key: string, bytes: Buffer): Step {
  try {
    const { version, offset, claim, missed, beganAt } = JSON.parse(bytes.toString());
    const isSound = Number.isSafeInteger(offset) && (!claim || (claim.key && claim.endOffset > offset));
    if (version === VERSION && isSound) return { offset, claim, missed, beganAt };
  } catch {}
  throw new Error(`${key} is damaged, or was written by a later release`);
}
