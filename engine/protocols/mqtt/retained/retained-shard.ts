import { filterMatches } from "../../../common/mqtt-filter";
import { isWithinLimit, type Limited } from "../../../common/node-limits";
import { Pacer } from "../../../common/pacer";
import { keyAfter, SortedMap } from "../../../common/sorted-map";
import type { Change, ShardState, ShardWriter } from "../../../topics/internal-table";
import { nextCandidate } from "./skip-scan";
import { decodeRetained, expiryOf, TABLE } from "./stored";
import type { RetainedMessage } from "./types";

const PAGE_BYTES = 256 * 1024;
/** The topics that one call looks at: a millisecond or two. */
const PAGE_STEPS = 2_000;
const SMALL_BYTES = 512;

/** A small value is kept as a Latin-1 string, which costs about 100 bytes less than a buffer. */
type Kept = string | Buffer;

export type Refused = [topic: string, limit: Limited][];

export interface PageRequest {
  /** Undefined matches every topic. */
  readonly filter: string | undefined;
  readonly from: string;
  readonly limit: number;
}

export interface Page {
  /** In order. It may be empty when there is more. */
  readonly entries: [topic: string, value: Buffer][];
  /** The `from` of the next page. */
  readonly next: string | undefined;
}

/** The retained messages whose topics hash to one shard. */
export class RetainedShard implements ShardState {
  readonly messages = new SortedMap<Kept>();
  sizeBytes = 0;
  /** By topic, of those that expire. */
  private readonly expiries = new Map<string, number>();

  private constructor(private readonly writer: ShardWriter) {}

  static async restore(entries: Map<string, Buffer>, writer: ShardWriter): Promise<RetainedShard> {
    const shard = new RetainedShard(writer);
    const pacer = new Pacer();
    for (const [topic, value] of entries) {
      shard.hold(topic, value);
      if (pacer.due) await pacer.rest();
    }
    return shard;
  }

  /** Resolves with the topics that there was no room for. */
  async store(changes: readonly Change[]): Promise<Refused> {
    const refused: Refused = [];
    const made = changes.filter(([topic, value]) => {
      const limit = value && this.limitPassedBy(topic, value);
      if (limit) refused.push([topic, limit]);
      return !limit && this.hold(topic, value);
    });
    await this.writer.write(made);
    return refused;
  }

  find(topic: string): RetainedMessage | undefined {
    const kept = this.messages.get(topic);
    const message = kept === undefined ? undefined : decodeRetained(topic, bytesOf(kept));
    return message && message.expiresAt > Date.now() ? message : undefined;
  }

  async page({ filter, from, limit }: PageRequest): Promise<Page> {
    const levels = filter?.split("/") ?? [];
    const now = Date.now();
    const entries: Page["entries"] = [];
    let next: string | undefined = from;
    let pageBytes = 0;
    for (let step = 0; next !== undefined && step < PAGE_STEPS; step++) {
      const entry: [string, Kept] | undefined = this.messages.firstFrom(next);
      if (!entry) next = undefined;
      else if (filter !== undefined && !filterMatches(filter, entry[0]))
        next = nextCandidate(levels, entry[0]);
      else if (entries.length >= limit || pageBytes >= PAGE_BYTES) break;
      else {
        const [topic, kept]: [string, Kept] = entry;
        next = keyAfter(topic);
        if ((this.expiries.get(topic) ?? Infinity) <= now) continue;
        entries.push([topic, bytesOf(kept)]);
        pageBytes += topic.length + kept.length;
      }
    }
    await this.writer.settled();
    return { entries, next };
  }

  async expire(now: number): Promise<void> {
    const pacer = new Pacer();
    for (const [topic, expiresAt] of this.expiries) {
      if (expiresAt <= now && this.hold(topic, null)) void this.writer.write([[topic, null]]);
      if (pacer.due) await pacer.rest();
    }
  }

  close(): void {
    this.expiries.clear();
  }

  /** One that is no larger than what it replaces always fits. */
  private limitPassedBy(topic: string, value: Buffer): Limited | undefined {
    const { shardCount } = TABLE;
    const hasRoom = isWithinLimit("retained messages", this.messages.size + 1, shardCount);
    const hasBytes = (growth: number): boolean =>
      growth <= 0 || isWithinLimit("bytes of retained messages", this.sizeBytes + growth, shardCount);
    if (hasRoom && hasBytes(value.length)) return undefined;
    const old = this.messages.get(topic);
    if (old === undefined && !hasRoom) return "retained messages";
    return hasBytes(value.length - (old?.length ?? 0)) ? undefined : "bytes of retained messages";
  }

  /** Returns whether anything changed. */
  private hold(topic: string, value: Buffer | null): boolean {
    const expiresAt = value ? expiryOf(value) : Infinity;
    const old = this.messages.get(topic);
    this.sizeBytes += (value?.length ?? 0) - (old?.length ?? 0);
    if (expiresAt === Infinity) this.expiries.delete(topic);
    else this.expiries.set(topic, expiresAt);
    if (!value) return this.messages.delete(topic);
    this.messages.set(topic, keep(value));
    return true;
  }
}

const bytesOf = (kept: Kept): Buffer => (typeof kept === "string" ? Buffer.from(kept, "latin1") : kept);

/** A copy, since `value` is a part of a pool or of a peer's message, all of which it would keep alive. */
function keep(value: Buffer): Kept {
  if (value.length <= SMALL_BYTES) return value.toString("latin1");
  const copy = Buffer.allocUnsafeSlow(value.length);
  copy.set(value);
  return copy;
}
