/** Writes the topics that ask for it to the bucket as Parquet. Each partition's leader writes its part. */
import { setMaxListeners } from "node:events";
import type { LeaderCalls } from "../../cluster/peers";
import { messageOf } from "../../common/errors";
import type { Logger } from "../../common/logger";
import { Pacer } from "../../common/pacer";
import { Repeater } from "../../common/repeater";
import { forEachConcurrently, Semaphore } from "../../common/serial";
import { LeaderMethod, termOf } from "../../topics/routing/leader-method";
import type { Hold, Holder, Partition, Topic, Topics } from "../../topics/types";
import type { Bucket } from "../bucket/types";
import { PartitionWriter } from "./partition-writer";
import { Overtaken } from "./progress";
import { mergeStatuses } from "./status";
import type { Lake, LakeOptions, LakeTopicStatus, Written } from "./types";

const FILE_BYTES = 64 * 1024 * 1024;
const ROUND_MS = 1_000;
const PARTITIONS_AT_ONCE = 8;
const MAX_RETRY_MS = 30_000;
const HOLD_ANSWER_MS = 2_000;
const NO_MIRROR = "This node runs without --mirror. Start it with one, or turn the topic's lake off";

export interface LakeHost {
  readonly topics: Topics;
  readonly cluster: LeaderCalls;
  readonly logger: Logger;
  now(): number;
  /** Throws while the mirror may be another folder's, whose messages have the same offsets. */
  bucket(): Bucket | undefined;
  /** Retention then waits no longer, since an outage of the bucket must not fill the disk. */
  isShortOfDisk(): boolean;
}

interface Led {
  readonly partition: Partition;
  /** What is known of the lake holds for one leadership. */
  readonly term: string;
  writer?: PartitionWriter;
  failure?: { message: string; since: number; retryAt: number } | undefined;
}

export class LakeService implements Lake, Holder {
  /** By partition id. */
  private led = new Map<number, Led>();
  private readonly written = new WeakMap<Topic, Written>();
  private readonly stopping = new AbortController();
  private readonly rounds = new Semaphore(1);
  private readonly largeFiles = new Semaphore(1);
  private readonly holds: LeaderMethod<undefined, Hold[]>;
  private readonly repeater: Repeater;
  private hasLoggedFailure = false;

  constructor(
    private readonly host: LakeHost,
    private readonly options: LakeOptions | undefined,
  ) {
    setMaxListeners(0, this.stopping.signal);
    this.holds = new LeaderMethod(host, "lake.holds", HOLD_ANSWER_MS, async ({ id }) =>
      host.isShortOfDisk()
        ? []
        : [{ offset: this.led.get(id)?.writer?.offset ?? 0, holder: "the data lake" }],
    );
    host.topics.addHolder(this);
    const job = (): Promise<void> => this.run({ all: false, isAsked: false });
    this.repeater = new Repeater({ name: "lake", pauseMs: ROUND_MS, logger: host.logger, job });
  }

  mayHold(topic: Topic): boolean {
    return topic.settings.lake;
  }

  refersTo(topic: Topic): boolean {
    return topic.settings.lake;
  }

  holdsOf(partition: Partition): Promise<Hold[]> {
    return this.holds.call(partition, undefined);
  }

  runDue({ all = false } = {}): Promise<void> {
    return this.run({ all, isAsked: true });
  }

  status(): LakeTopicStatus[] {
    const now = this.host.now();
    const shares = new Map<Topic, Partial<LakeTopicStatus>[]>();
    for (const { partition, writer, failure } of this.led.values()) {
      const { topic } = partition;
      if (topic.deleted || !topic.settings.lake) continue;
      if (!shares.has(topic)) shares.set(topic, [{ written: this.writtenOf(topic) }]);
      shares.get(topic)?.push({
        // Without its progress a writer cannot tell what waits.
        lagMs: now - (writer?.waitingSince ?? failure?.since ?? now),
        failure: failure && { message: failure.message, since: failure.since },
        missed: writer?.missed,
      });
    }
    return Array.from(shares, ([{ name }, each]) => mergeStatuses(name, each));
  }

  async close(): Promise<void> {
    this.stopping.abort();
    await this.repeater.stop();
    await this.rounds.run(async () => {});
  }

  /** A round gives each partition one file, so that a backlog starves no other. */
  private run({ all, isAsked }: { all: boolean; isAsked: boolean }): Promise<void> {
    return this.rounds.run(async () => {
      for (let hasMore = true; hasMore && !this.stopping.signal.aborted; ) {
        hasMore = false;
        await this.findLed();
        const pacer = new Pacer();
        await forEachConcurrently(this.led.values(), PARTITIONS_AT_ONCE, async (led) => {
          if (pacer.due) await pacer.rest();
          if (this.host.isShortOfDisk()) this.host.topics.onHoldMoved(led.partition);
          if (!isAsked && led.failure && led.failure.retryAt > performance.now()) return;
          if (await this.advance(led, all)) hasMore = true;
        });
      }
      if (![...this.led.values()].some(({ failure }) => failure)) this.hasLoggedFailure = false;
    });
  }

  private async findLed(): Promise<void> {
    const { topics } = this.host;
    const pacer = new Pacer();
    const found = new Map<number, Led>();
    for (const topic of topics.lakeTopics) {
      for (let index = 0; index < topic.partitionCount && !topic.deleted; index++) {
        const partition = topics.partition(topic, index) as Partition;
        if (partition.role === "leader") {
          const known = this.led.get(partition.id);
          const term = termOf(partition);
          found.set(partition.id, known?.term === term ? known : { partition, term });
        }
        if (pacer.due) await pacer.rest();
      }
    }
    this.led = found;
  }

  private async advance(led: Led, all: boolean): Promise<boolean> {
    const { partition } = led;
    const isWanted = (): boolean =>
      !this.stopping.signal.aborted &&
      !partition.topic.deleted &&
      partition.topic.settings.lake &&
      partition.role === "leader";
    try {
      if (!isWanted()) return false;
      const bucket = this.host.bucket();
      led.writer ??= this.writerOf(partition, bucket);
      const { offset, hasWork } = led.writer;
      const hasMore = hasWork && (await led.writer.advance(all));
      if (led.writer.offset !== offset) this.host.topics.onHoldMoved(partition);
      led.failure = undefined;
      return hasMore;
    } catch (error) {
      if (isWanted() && !(error instanceof Overtaken)) this.noteFailure(led, messageOf(error));
      return false;
    }
  }

  private noteFailure(led: Led, message: string): void {
    const now = this.host.now();
    const since = led.failure?.since ?? now;
    // Each wait is as long as all before it.
    led.failure = { message, since, retryAt: performance.now() + Math.min(MAX_RETRY_MS, now - since) };
    if (this.hasLoggedFailure) return;
    this.hasLoggedFailure = true;
    const fields = { topic: led.partition.topic.name, error: message };
    this.host.logger.error(fields, "The lake cannot be written, and will be tried again");
  }

  private writerOf(partition: Partition, bucket: Bucket | undefined): PartitionWriter {
    const { logger, now } = this.host;
    if (!bucket || !this.options) throw new Error(NO_MIRROR);
    const { encode, fileBytes = FILE_BYTES } = this.options;
    const { largeFiles, stopping } = this;
    const context = { bucket, logger, now, encode, fileBytes, largeFiles, signal: stopping.signal };
    return new PartitionWriter(partition, this.writtenOf(partition.topic), context);
  }

  private writtenOf(topic: Topic): Written {
    const written = this.written.get(topic) ?? { files: 0, rows: 0, bytes: 0 };
    this.written.set(topic, written);
    return written;
  }
}
