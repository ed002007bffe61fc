/** Keeps the mirror close behind the logs, whatever the bucket does. */
import { setTimeout as sleep } from "node:timers/promises";
import { hasCode, messageOf } from "../../common/errors";
import { waitAtMost } from "../../common/patience";
import { Repeater } from "../../common/repeater";
import { SharedRounds } from "../../common/serial";
import type { StorageContext } from "../../storage/files/context";
import { FileRetired } from "../../storage/files/disk-file";
import type { Bucket } from "../bucket/types";
import { type FolderRecord, saveFolderRecord } from "../folder-record";
import { manifestNumbers, readCut, readNewestWholeCut, type StoredCut } from "../read/manifests";
import type { MirrorOptions, MirrorStatus } from "../types";
import { checkClaim, endsOf, type FolderSurvey } from "./claim";
import type { Cutter } from "./cut";
import { Fenced } from "./manifest-log";
import { CutOutdated } from "./sources";
import { Term } from "./term";

const ROUND_MS = 1_000;
const KEEP_MS = 60_000;
const FIRST_RETRY_MS = 100;
const MAX_RETRY_MS = 2_000;
const SURVEY_MS = 60 * 60_000;
const MAX_OUTDATED_CUTS = 5;
/** A start waits this long to hear whether the mirror is this folder's, and a stop for the last round. */
const CLAIM_PATIENCE_MS = 3_000;
const STOP_PATIENCE_MS = 10_000;
const NO_ANSWER = "The mirror has not answered yet";

export class MirrorWriter {
  term: Term | undefined;
  failure: MirrorStatus["failure"];
  /** When the newest cut that the mirror holds was taken. */
  cutAt = performance.now();
  private readonly folder: FolderSurvey;
  private readonly stopping = new AbortController();
  private readonly rounds = new SharedRounds(() => this.round());
  private readonly saves = new SharedRounds(() =>
    saveFolderRecord(this.context.disk, this.context.dataDir, this.record),
  );
  private onFailing: (() => void) | undefined;
  private readonly keepMs: number;
  private readonly roundMs: number;
  private jobs: Repeater[] = [];
  private running: Promise<void> = Promise.resolve();
  private isHurried = false;
  private surveyAt = 0;
  private deletedAt = 0;
  private mergedUpTo = 0;
  private fenced: Fenced | undefined;
  private hasStarted = false;
  private isChecked = false;
  private hasClaimed = false;

  constructor(
    private readonly context: StorageContext,
    private readonly bucket: Bucket,
    readonly cutter: Cutter,
    private readonly options: MirrorOptions,
    public record: FolderRecord,
  ) {
    this.keepMs = options.keepMs ?? KEEP_MS;
    this.roundMs = options.roundMs ?? ROUND_MS;
    const damagedFiles = new Set(context.health.damage.map(({ file }) => file));
    this.folder = { sources: cutter.logSources(), damagedFiles, hasMoved: options.url !== record.url };
  }

  /**
   * Throws if the mirror is not this folder's. It does not wait for a bucket that is down, unless the mirror says,
   * or is to say, that it holds all that was acknowledged.
   */
  async start(): Promise<void> {
    const { logger } = this.context;
    const claimed = this.persistently(() => this.claim());
    if (this.options.sync || this.record.promisesSync || this.record.restored) await claimed;
    else await waitAtMost(CLAIM_PATIENCE_MS, Promise.race([claimed, this.whenFailing()]));
    // What a start recovers is readable at once, so in this mode the mirror must have it first.
    if (this.options.sync) await this.persist();
    if (!this.fenced && !this.isChecked && !this.record.unclaimedEnds)
      await this.remember({ unclaimedEnds: endsOf(this.folder.sources) });
    if (this.fenced) throw this.fenced;
    this.hasStarted = true;
    this.running = claimed.then(() => this.run());
    const job = (): Promise<void> => this.tidy();
    this.jobs = [new Repeater({ name: "mirror upkeep", pauseMs: this.roundMs, logger, job })];
  }

  /** Starts the next round as soon as it can. A failure is left to the timed rounds, which back off. */
  hurry(): void {
    if (this.isHurried || this.failure || !this.hasStarted) return;
    this.isHurried = true;
    // After the other syncs that end in this turn of the loop.
    setImmediate(() => void this.attempt(() => this.rounds.next()));
  }

  /** One try. */
  async catchUp(): Promise<void> {
    await Promise.allSettled(Array.from(this.cutter.logs(), (log) => log.sync()));
    await this.rounds.next();
  }

  /** Tries until it has caught up. */
  async persist(): Promise<void> {
    await this.persistently(() => this.catchUp());
    if (this.fenced) throw this.fenced;
  }

  assertClaimed(): void {
    if (this.fenced || !this.hasClaimed) throw new Error(this.failure?.message ?? NO_ANSWER);
  }

  surveySoon(): void {
    this.surveyAt = 0;
  }

  /** `lastWords` may still use the bucket. It gets the newest manifest, if that holds all that was appended. */
  async stop(lastWords?: (manifest: number | undefined) => Promise<void>): Promise<void> {
    const hasCaughtUp =
      this.term?.isClaimed &&
      !this.fenced &&
      (await waitAtMost(
        this.failure ? CLAIM_PATIENCE_MS : STOP_PATIENCE_MS,
        this.attempt(() => this.catchUp()),
      ));
    if (!hasCaughtUp && this.hasStarted && !this.fenced)
      this.context.logger.warn({}, "The mirror lacks the newest writes, and gets them at the next start");
    this.stopping.abort();
    await lastWords?.(hasCaughtUp ? this.term?.log.stored?.head.number : undefined);
    this.bucket.close();
    await Promise.allSettled([this.running, this.rounds.next(), ...this.jobs.map((job) => job.stop())]);
  }

  private async run(): Promise<void> {
    const { signal } = this.stopping;
    while (!signal.aborted) {
      const startedAt = performance.now();
      await this.persistently(() => this.rounds.next());
      const pauseMs = Math.max(0, startedAt + this.roundMs - performance.now());
      await sleep(pauseMs, undefined, { signal, ref: false }).catch(() => {});
    }
  }

  /** Before the claim. Throws `Fenced` if that would be refused, and writes nothing. */
  async checkMirror(): Promise<{ numbers: number[]; base: StoredCut | undefined }> {
    const { bucket } = this;
    const numbers = await manifestNumbers(bucket);
    const newest = numbers.at(-1) ?? 0;
    const { restored } = this.record;
    const base =
      restored?.newest === newest
        ? await readCut(bucket, restored.manifest)
        : await readNewestWholeCut(bucket, numbers);
    checkClaim(bucket, this.record, this.folder, newest, base);
    return { numbers, base };
  }

  private async claim(): Promise<void> {
    const { bucket, context, options, cutter } = this;
    if (!this.term) {
      const { numbers, base } = await this.checkMirror();
      const { owner } = this.record;
      const { url, endpoint, sync } = options;
      this.isChecked = true;
      const promisesSync = sync || this.record.promisesSync;
      await this.remember({ url, endpoint, promisesSync, unclaimedEnds: undefined });
      const { logger } = context;
      const { signal } = this.stopping;
      // Until the skip is in the mirror, a restore from it must skip too.
      const isSync = (): boolean => sync && !this.record.lostTail;
      this.term = new Term(
        { bucket, cutter, logger, signal, owner, isSync, keepMs: this.keepMs },
        numbers,
        base,
      );
    }
    if (!this.term.isClaimed) await this.term.claim();
    // A claim that was long on its way may find its number free again, behind a writer that has gone on.
    await this.term.log.assertNewest();
    await this.remember({ restored: undefined, promisesSync: options.sync });
    this.hasClaimed = true;
  }

  async remember(change: Partial<FolderRecord>): Promise<void> {
    this.record = { ...this.record, ...change };
    await this.saves.next();
  }

  private async round(): Promise<void> {
    this.isHurried = false;
    this.stopping.signal.throwIfAborted();
    if (!this.term?.isClaimed) throw new Error(this.failure?.message ?? NO_ANSWER);
    for (let outdated = 1; ; outdated++) {
      const startedAt = performance.now();
      try {
        await this.term.round();
        this.cutAt = startedAt;
        return;
      } catch (error) {
        const isOutdated = error instanceof CutOutdated || error instanceof FileRetired;
        if (!isOutdated || outdated === MAX_OUTDATED_CUTS) throw error;
      }
    }
  }

  /** What fails here fails the rounds too, which say so, but for a missing right to list or delete. */
  private async tidy(): Promise<void> {
    const { term } = this;
    if (!term?.isClaimed || this.failure || this.fenced) return;
    try {
      if (performance.now() >= this.surveyAt) {
        this.surveyAt = performance.now() + this.keepMs;
        await term.survey();
        this.surveyAt = performance.now() + SURVEY_MS;
      }
      if (performance.now() - this.deletedAt > this.keepMs / 4) {
        this.deletedAt = performance.now();
        await term.garbage.deleteDue();
      }
      const { newest } = term.log;
      for (
        const until = performance.now() + this.keepMs / 4;
        newest !== this.mergedUpTo && performance.now() < until;
      )
        if (!(await term.merge())) this.mergedUpTo = newest;
    } catch (error) {
      if (error instanceof Fenced) this.onFenced(error);
      else if (!this.stopping.signal.aborted) throw error;
    }
  }

  private async persistently(step: () => Promise<void>): Promise<void> {
    const { signal } = this.stopping;
    for (let pauseMs = FIRST_RETRY_MS; !signal.aborted && !(await this.attempt(step)); ) {
      await sleep(pauseMs, undefined, { signal }).catch(() => {});
      pauseMs = Math.min(MAX_RETRY_MS, 2 * pauseMs);
    }
  }

  private async attempt(step: () => Promise<void>): Promise<boolean> {
    const { logger, now } = this.context;
    try {
      await step();
    } catch (error) {
      if (hasCode(error, "CANNOT_START")) this.onFenced(new Fenced(messageOf(error)));
      if (this.stopping.signal.aborted) return false;
      const message = messageOf(error);
      if (!this.failure) logger.warn({ error: message }, "The mirror cannot be written, and is tried again");
      this.failure = { message, since: this.failure?.since ?? now() };
      this.onFailing?.();
      return false;
    }
    if (this.failure) logger.info({}, "The mirror is written again");
    this.failure = undefined;
    return true;
  }

  private whenFailing(): Promise<void> {
    return new Promise((resolve) => {
      this.onFailing = resolve;
    });
  }

  private onFenced(error: Fenced): void {
    if (this.fenced) return;
    this.fenced = error;
    this.failure = { message: error.message, since: this.context.now() };
    this.stopping.abort();
    if (this.hasStarted) this.options.onFenced(error.message);
  }
}
