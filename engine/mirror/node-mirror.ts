/** A node's mirror, step by step through its start and stop. On a node with none, each step does nothing. */
import { randomUUID } from "node:crypto";
import { basename, dirname } from "node:path";
import type { AckGate } from "../cluster/commit-stream";
import { BrokerError } from "../common/errors";
import { Repeater } from "../common/repeater";
import type { StorageContext } from "../storage/files/context";
import type { FrameLog } from "../storage/files/frame-log";
import type { Storage } from "../storage/storage";
import type { TwinLog } from "../storage/twin-log";
import type { Topics } from "../topics/types";
import { openBucket } from "./bucket/open";
import type { Bucket } from "./bucket/types";
import { within } from "./bucket/within";
import { type FolderRecord, readFolderRecord, refuseUnfinished, saveFolderRecord } from "./folder-record";
import { nodePrefix } from "./read/manifests";
import { DEFAULT_CACHE_BYTES, RemoteReader } from "./read/remote-reader";
import { Tiers } from "./read/tiers";
import { withRetries } from "./retry";
import { refuseIfBound } from "./standby/bond";
import { Lease } from "./standby/lease";
import { Ledger } from "./standby/ledger";
import type { FilePlace, Mirror, MirrorOptions, MirrorStatus, OpenBucket } from "./types";
import { endsOf } from "./write/claim";
import { Coverage } from "./write/coverage";
import { Cutter } from "./write/cut";
import { MirrorWriter } from "./write/writer";

const TIERS_MS = 1_000;
/** Then a stop answers those who still wait for the bucket. */
const STOP_ACKS_MS = 5_000;
/** Half of what a stop allows its last round. */
const HAND_OVER_LAG_MS = 5_000;

export interface NodeMirrorOptions {
  readonly nodeId: number;
  readonly mirror?: MirrorOptions | undefined;
  /** Present on a node of a cluster. */
  readonly cluster?: object | undefined;
  readonly coldCacheBytes?: number | undefined;
  readonly openBucket?: OpenBucket | undefined;
}

export class NodeMirror implements Mirror {
  bucket: Bucket | undefined;
  private record: FolderRecord | undefined;
  private reader: RemoteReader | undefined;
  private opening: Promise<Bucket> | undefined;
  private storage: Storage | undefined;
  private writer: MirrorWriter | undefined;
  private lease: Lease | undefined;
  private coverage: Coverage | undefined;
  private tiers: Tiers | undefined;
  private tiersJob: Repeater | undefined;
  private stopTimer: NodeJS.Timeout | undefined;
  private readonly stopping = new AbortController();

  /** Before the storage opens, in a folder that is locked. */
  constructor(
    private readonly context: StorageContext,
    private readonly options: NodeMirrorOptions,
  ) {
    refuseUnfinished(context.dataDir);
    this.record = readFolderRecord(context.dataDir);
    if (this.record && (options.cluster || options.mirror?.url !== this.record.url))
      refuseIfBound(context.dataDir, this.record.url);
    const source = options.mirror ?? this.record;
    if (!source) return;
    const { restored, nodeId = options.nodeId } = this.record ?? {};
    const open = async (): Promise<Bucket> => {
      this.opening ??= (options.openBucket ?? openBucket)({ url: source.url, endpoint: source.endpoint });
      return within(await this.opening, nodePrefix(nodeId));
    };
    const earlier = restored?.manifest === restored?.newest ? undefined : restored?.manifest;
    this.reader = new RemoteReader(open, options.coldCacheBytes ?? DEFAULT_CACHE_BYTES, earlier);
    context.remoteFiles = this.reader;
    if (options.mirror?.sync) context.hurryMirror = () => this.writer?.hurry();
  }

  /** The folder was restored from a cut after which more may have been acknowledged. */
  get hasLostTail(): boolean {
    return this.record?.lostTail === true;
  }

  get hasLease(): boolean {
    return this.lease?.gate.isOpen ?? true;
  }

  get ackGate(): AckGate | undefined {
    return this.lease?.gate;
  }

  /** Nothing on a node with no mirror. Throws until the mirror is known to be this folder's, and once it is not. */
  claimedBucket(): Bucket | undefined {
    this.writer?.assertClaimed();
    return this.bucket;
  }

  /** After recovery, before anything is appended. Throws if the mirror is not this folder's. */
  async claim(storage: Storage, catalog: TwinLog, folderNodeId: number): Promise<void> {
    const { context, reader } = this;
    const { mirror, nodeId } = this.options;
    this.storage = storage;
    if (!mirror && this.record) {
      const fields = { mirror: this.record.url };
      context.logger.warn(fields, "This folder has a mirror, and without --mirror nothing is written to it");
      if (!this.record.unclaimedEnds)
        await this.remember({ unclaimedEnds: endsOf(new Cutter(storage, catalog).logSources()) });
    }
    // A wrong id is refused next, and must not leave a mirror under it.
    if (!mirror || !reader || folderNodeId !== nodeId) return;
    const bucket = await reader.openBucket();
    this.bucket = await this.opening;
    const record = this.record ?? { url: mirror.url, nodeId, owner: randomUUID() };
    const onFenced = (reason: string): void => {
      this.lease?.abandon();
      mirror.onFenced(reason);
    };
    const writer = new MirrorWriter(
      context,
      bucket,
      new Cutter(storage, catalog),
      { ...mirror, onFenced },
      record,
    );
    this.writer = writer;
    this.coverage = new Coverage(bucket, writer);
    reader.ownFiles = () => (writer.term?.isClaimed ? writer.term.files : undefined);
    if (!this.options.cluster) {
      this.lease = new Lease(context, bucket, record, {
        ...mirror,
        onFenced,
        isClaimed: () => writer.term?.isClaimed === true,
        checkMirror: () => (writer.term?.isClaimed ? writer.term.log.assertNewest() : writer.checkMirror()),
        isCaughtUp: () => !writer.failure && this.status().lagMs < HAND_OVER_LAG_MS,
      });
    }
    await this.lease?.acquire();
    await writer.start();
    this.lease?.keep();
    // It only warns off a standby, so the next start is soon enough for another try.
    if (this.options.cluster)
      withRetries(() => new Ledger(bucket).markClustered(true), this.stopping.signal).catch(() => {});
  }

  /** Once the topics are open, and what a lost tail may have used has been skipped. */
  async begin(topics: Topics, isClustered: boolean): Promise<void> {
    const { context, record, writer, reader, storage } = this;
    if (record?.lostTail) {
      // Or a second restore, from the same cut, would skip to the same offsets.
      await writer?.persist();
      await this.remember({ lostTail: undefined, rejoinedShort: isClustered || undefined });
    }
    // Producer ids and epochs follow from this start's number, and are given out with no write.
    if (this.options.mirror?.sync) await writer?.persist();
    if (!reader || !storage) return;
    const tiers = new Tiers(storage, topics, this.coverage, this.stopping.signal);
    this.tiers = tiers;
    this.tiersJob = new Repeater({
      name: "cold tier",
      pauseMs: this.options.mirror?.roundMs ?? TIERS_MS,
      logger: context.logger,
      job: () => tiers.run(),
    });
  }

  status(): MirrorStatus {
    const { writer, reader } = this;
    const { mirror } = this.options;
    const term = writer?.term?.isClaimed ? writer.term : undefined;
    const head = term?.log.stored?.head;
    const lagBytes = this.coverage?.lagBytes ?? 0;
    const tally = this.tiers?.tally() ?? { coldBytes: 0, arrivingBytes: 0 };
    const idleMode = tally.arrivingBytes > 0 ? "read-only" : "off";
    const mode = mirror ? (mirror.sync ? "sync" : "async") : idleMode;
    return {
      mode,
      url: mode === "off" ? undefined : (mirror ?? this.record)?.url,
      lagBytes,
      lagMs: writer && lagBytes > 0 ? Math.round(performance.now() - writer.cutAt) : 0,
      manifest: head && { number: head.number, writtenAt: head.writtenAt },
      storedBytes: term?.holdings.storedBytes ?? 0,
      objectCount: term?.holdings.objects.size ?? 0,
      uploadedBytes: term?.uploader.uploadedBytes ?? 0,
      failure: writer?.failure,
      ...tally,
      standbys: this.lease?.roster.status() ?? [],
      leaseLapsed: !this.hasLease,
      damagedObjects: [...new Set([...(reader?.damagedKeys ?? []), ...(term?.lostKeys ?? [])])],
    };
  }

  placeOf(name: string): FilePlace {
    const { kv, segment } = this.storage?.engines ?? {};
    const logId = Number(basename(dirname(name)));
    const number = Number.parseInt(basename(name), 10);
    const file = (Number.isNaN(logId) ? kv : segment)?.filesOf(logId).find((each) => each.number === number);
    if (file?.remoteBytes) return "bucket";
    return file && this.coverage?.holds(file) ? "both" : "disk";
  }

  async catchUp(): Promise<void> {
    if (!this.writer) throw new BrokerError("INVALID_ARGUMENT", "The node has no mirror");
    await this.writer.catchUp();
  }

  beginStop(): void {
    const { writer } = this;
    if (!writer || this.stopping.signal.aborted) return;
    const logs = this.options.mirror?.sync ? () => writer.cutter.logs() : () => [];
    const note = (): Map<FrameLog, number> => new Map(Array.from(logs(), (log) => [log, log.appended]));
    let appended = note();
    this.stopTimer ??= setInterval(() => {
      if (!this.hasLease) this.lease?.abandon();
      for (const [log, ticket] of appended) if ((log.mirrored ?? 0) < ticket) log.stopWaitingForMirror();
      appended = note();
    }, STOP_ACKS_MS);
  }

  /** After the last append. */
  async close(): Promise<void> {
    clearInterval(this.stopTimer);
    this.stopping.abort();
    // With a skip still to make, the mirror does not show all that was ever acknowledged.
    const isSound = this.context.health.failures.length === 0 && !this.writer?.record.lostTail;
    await this.writer?.stop(async (manifest) => this.lease?.release(isSound ? manifest : undefined));
    (await this.opening?.catch(() => undefined))?.close();
    await this.tiersJob?.stop();
  }

  private async remember(change: Partial<FolderRecord>): Promise<void> {
    if (this.writer) return this.writer.remember(change);
    this.record = { ...(this.record as FolderRecord), ...change };
    await saveFolderRecord(this.context.disk, this.context.dataDir, this.record);
  }
}
