/** One start's hold on the mirror, from its claim on. */
import type { Logger } from "../../common/logger";
import type { Bucket } from "../bucket/types";
import { dataKey, type Extent, lengthOf } from "../format/extents";
import type { Files, ManifestHead } from "../format/manifest";
import type { StoredCut } from "../read/manifests";
import type { Cut, Cutter } from "./cut";
import { Garbage } from "./garbage";
import { Holdings } from "./holdings";
import { ManifestLog } from "./manifest-log";
import { Merger } from "./merger";
import { Round } from "./round";
import { Uploader } from "./uploader";

const KEPT_TERMS = 100;

export interface TermOptions {
  readonly bucket: Bucket;
  readonly cutter: Cutter;
  readonly logger: Logger;
  readonly signal: AbortSignal;
  readonly owner: string;
  /** Whether a manifest may say now that nothing is acknowledged beyond it. */
  readonly isSync: () => boolean;
  readonly keepMs: number;
}

export class Term {
  readonly holdings: Holdings;
  readonly uploader: Uploader;
  readonly garbage: Garbage;
  readonly log: ManifestLog;
  /** Objects that have vanished, and held bytes that the disk lacks. */
  lostKeys: string[] = [];
  private readonly number: number;
  private readonly terms: readonly number[];
  private readonly merger: Merger;
  private lastCut: Cut | undefined;
  /** The objects that the pending manifest is the first to do without. */
  private unused: string[] = [];
  /** What earlier cuts need will be deleted for the newest manifest, so another must follow with its copy. */
  private wantsCopy = false;
  private vanished = new Set<string>();

  /** `numbers` are the manifests in the bucket, and `base` the cut that the folder goes on from. */
  constructor(
    private readonly options: TermOptions,
    numbers: readonly number[],
    private readonly base: StoredCut | undefined,
  ) {
    const { bucket, signal, keepMs } = options;
    const newest = numbers.at(-1) ?? 0;
    this.number = newest + 1;
    this.terms = [...(base?.head.terms ?? []), this.number].slice(-KEPT_TERMS);
    this.log = new ManifestLog(bucket, signal, newest, base);
    this.holdings = new Holdings(base?.files ?? new Map());
    this.uploader = new Uploader(bucket, this.number, signal);
    this.merger = new Merger(bucket, this.holdings, this.uploader);
    this.garbage = new Garbage(bucket, this.log, keepMs, numbers);
  }

  get isClaimed(): boolean {
    return (this.log.stored?.head.number ?? 0) >= this.number;
  }

  /** What the newest manifest names. */
  get files(): Files {
    return this.log.stored?.files ?? this.holdings.files;
  }

  /** The folder may hold more than the cut, so the claim promises no more than the manifest before it. */
  async claim(): Promise<void> {
    const head = this.base?.head;
    if (this.log.hasPending) await this.settle();
    else
      await this.append(
        { sync: head?.sync === true && this.options.isSync(), replayFrom: head?.replayFrom },
        true,
      );
  }

  async round(): Promise<void> {
    const { cutter } = this.options;
    await this.settle();
    const sync = this.options.isSync();
    this.forgetVanished();
    let round: Round;
    try {
      round = await cutter.take((cut) => new Round(cut, this.holdings));
      await round.upload(this.uploader);
    } catch (error) {
      cutter.forgetCheckpoint();
      throw error;
    }
    const { cut } = round;
    this.lastCut = cut;
    if (sync !== this.log.stored?.head.sync || this.hasNews)
      await this.append({ sync, replayFrom: cut.replayFrom });
    for (const [log, ticket] of cut.tickets) log.onMirrored(ticket);
  }

  /** Resolves with whether there may be more to merge. */
  merge(): Promise<boolean> {
    return this.merger.run(this.lastCut?.sources ?? []);
  }

  async survey(): Promise<void> {
    const { isChainWhole, lost } = await this.garbage.survey(this.holdings, this.number);
    if (!isChainWhole) this.log.startAfresh();
    this.vanished = lost;
    if (lost.size === 0) this.lostKeys = [];
  }

  private get hasNews(): boolean {
    const { stored, wantsWhole } = this.log;
    const { files } = this.holdings;
    if (wantsWhole || this.wantsCopy || stored?.files.size !== files.size) return true;
    for (const [name, entry] of files) if (stored.files.get(name) !== entry) return true;
    return this.holdings.hasUnused;
  }

  /** The next round uploads again what the bucket has lost, as far as the disk has it. */
  private forgetVanished(): void {
    const { vanished, holdings } = this;
    if (vanished.size === 0) return;
    this.vanished = new Set();
    const remoteBytes = new Map(
      this.options.cutter.logSources().map((each) => [each.name, each.remoteBytes]),
    );
    for (const [name, entry] of [...holdings.files]) {
      let position = 0;
      const at = entry.extents.findIndex(({ object, length }: Extent) => {
        position += length;
        return vanished.has(object) && position - length >= (remoteBytes.get(name) ?? 0);
      });
      const extents = entry.extents.slice(0, at);
      if (at >= 0) holdings.set(name, { ...entry, extents, length: lengthOf(extents) });
    }
    this.options.cutter.forgetCheckpoint();
    this.lostKeys = [...vanished].filter((object) => holdings.objects.has(object)).map(dataKey);
    const fields = { objects: vanished.size, forGood: this.lostKeys.length };
    this.options.logger.error(fields, "The mirror has lost objects. What the disk holds is uploaded again");
  }

  private async append(fields: Pick<ManifestHead, "sync" | "replayFrom">, isClaim = false): Promise<void> {
    const head = { ...fields, terms: this.terms, owner: this.options.owner, writtenAt: Date.now() };
    this.unused = this.holdings.takeUnused();
    await this.log.append(new Map(this.holdings.files), head, isClaim);
    this.onStored();
  }

  private async settle(): Promise<void> {
    if (!this.log.hasPending) return;
    await this.log.settle();
    this.onStored();
  }

  private onStored(): void {
    const { head } = this.log.stored as StoredCut;
    this.wantsCopy = head.base === head.number || this.unused.length > 0;
    this.garbage.onStored(head, this.unused);
    this.unused = [];
  }
}
