/** Rebuilds a node's data folder from its mirror, which it only reads. */
import { BrokerError, messageOf } from "../../common/errors";
import { listAll } from "../bucket/list-all";
import type { Bucket, BucketOptions } from "../bucket/types";
import { within } from "../bucket/within";
import { DATA_FOLDER, dataKey, ObjectDamaged } from "../format/extents";
import { manifestNumbers, nodePrefix, readCut, readNewestWholeCut, type StoredCut } from "../read/manifests";
import { withRetries } from "../retry";
import { type CopyListener, FolderCopy, isRestorable } from "./folder-copy";

export interface RestoreOptions extends BucketOptions, Pick<CopyListener, "onProgress"> {
  readonly dataDir: string;
  readonly nodeId: number;
  /** Downloads every byte now, and so checks it. */
  readonly all?: boolean;
  /** In place of the newest. */
  readonly manifest?: number | undefined;
  readonly skipDamaged?: boolean;
}

export interface RestoreReport {
  readonly manifest: number;
  readonly writtenAt: number;
  readonly fileCount: number;
  /** What the node will fetch while it serves. */
  readonly missingBytes: number;
  /** The node's first start skips offsets, since some may have been acknowledged after the cut. */
  readonly mayLackTail: boolean;
  readonly damage: readonly string[];
}

const refusal = (message: string): BrokerError => new BrokerError("CANNOT_START", message);

export async function restoreFolder(root: Bucket, options: RestoreOptions): Promise<RestoreReport> {
  const { dataDir, nodeId, url, endpoint, onProgress } = options;
  const bucket = within(root, nodePrefix(nodeId));
  const damage = new Set<string>();
  const onDamage = (file: string, error: ObjectDamaged): void => {
    const message = `${error.message}, and held a part of ${file}`;
    if (!options.skipDamaged) throw refusal(`${message}. To restore all else, add --skip-damaged`);
    damage.add(message);
  };
  let copy: FolderCopy | undefined;
  try {
    for (let { cut, newest } = await chooseCut(bucket, options); ; ) {
      if (cut.head.number !== newest) await findMissing(bucket, cut, onDamage);
      copy ??= await FolderCopy.open(dataDir, bucket, { onProgress, onDamage });
      try {
        await copy.follow(cut);
        if (options.all) await copy.fillIn(Number.POSITIVE_INFINITY, { coldToo: true });
      } catch (error) {
        // A node that still runs deletes what only earlier cuts need.
        const later = await chooseCut(bucket, options);
        if (later.cut.head.number === cut.head.number || !messageOf(error).includes("is missing"))
          throw error;
        ({ cut, newest } = later);
        continue;
      }
      const { missingBytes } = copy;
      await copy.finish({ url, endpoint, nodeId }, newest);
      const { number, writtenAt, sync } = cut.head;
      const mayLackTail = !sync || number !== newest;
      return {
        manifest: number,
        writtenAt,
        fileCount: cut.files.size,
        missingBytes,
        mayLackTail,
        damage: [...damage],
      };
    }
  } catch (error) {
    throw error instanceof BrokerError
      ? error
      : refusal(`The restore from ${bucket.url} failed: ${messageOf(error)}`);
  } finally {
    await copy?.close();
  }
}

/** An earlier cut's manifests can outlast its objects, and the node would put it in place of a whole one. */
async function findMissing(
  bucket: Bucket,
  { files }: StoredCut,
  onDamage: CopyListener["onDamage"],
): Promise<void> {
  const keys = new Set((await withRetries(() => listAll(bucket, DATA_FOLDER))).map(({ key }) => key));
  for (const [name, { extents, header }] of files) {
    for (const key of header ? extents.map(({ object }) => dataKey(object)) : [])
      if (!keys.has(key)) onDamage(name, new ObjectDamaged(key, true));
  }
}

async function chooseCut(
  bucket: Bucket,
  { manifest }: RestoreOptions,
): Promise<{ cut: StoredCut; newest: number }> {
  const numbers = await manifestNumbers(bucket);
  const newest = numbers.at(-1);
  if (newest === undefined)
    throw refusal(`${bucket.url} holds no mirror. Check the URL, and --node-id for a node other than 1`);
  const cut = await readCut(bucket, manifest ?? newest).catch(async (error) => {
    if (!(error instanceof ObjectDamaged)) throw error;
    const earlier = await readNewestWholeCut(bucket, numbers);
    if (!earlier || !isRestorable(earlier)) throw refusal(`${error.message}, and no other cut can be read`);
    const { number, writtenAt } = earlier.head;
    throw refusal(
      `${error.message}. The newest whole cut is from ${new Date(writtenAt).toISOString()}. To restore that, add --manifest ${number}`,
    );
  });
  if (!isRestorable(cut))
    throw refusal(`The node stopped before ${bucket.url} held a first whole copy of it`);
  return { cut, newest };
}
