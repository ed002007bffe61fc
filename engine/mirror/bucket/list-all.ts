import type { Bucket, ListOptions, ObjectInfo } from "./types";

/** For a listing that is known to fit in memory. */
export async function listAll(bucket: Bucket, prefix: string, options?: ListOptions): Promise<ObjectInfo[]> {
  const objects: ObjectInfo[] = [];
  for await (const object of bucket.list(prefix, options)) objects.push(object);
  return objects;
}
