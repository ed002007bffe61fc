import { FolderStore } from "./folder-store";
import { type Location, locate } from "./location";
import { bucketOver, STALL_MS, type Store } from "./store";
import type { Bucket, BucketOptions } from "./types";

/** Refuses only bad options. It asks the service nothing, so that a node starts during an outage. */
export async function openBucket(options: BucketOptions): Promise<Bucket> {
  const location = locate(options);
  return bucketOver(await openStore(location), location.url, options.stallMs ?? STALL_MS);
}

async function openStore(location: Location): Promise<Store> {
  if ("folder" in location) return new FolderStore(location.folder);
  const { S3Store } = await import("./s3-store");
  return new S3Store(location.s3);
}
