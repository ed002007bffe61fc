import type { Bucket } from "./types";

/** The part of `bucket` under the folder `prefix`, named with or without its last `/`. Closing it closes `bucket`. */
export function within(bucket: Bucket, prefix: string): Bucket {
  const folder = prefix.endsWith("/") ? prefix : `${prefix}/`;
  return {
    url: `${bucket.url.replace(/\/$/, "")}/${folder.slice(0, -1)}`,
    put: (key, parts, options) => bucket.put(folder + key, parts, options),
    get: (key, options) => bucket.get(folder + key, options),
    async *list(start, options) {
      const inner = options?.after === undefined ? options : { ...options, after: folder + options.after };
      for await (const { key, sizeBytes } of bucket.list(folder + start, inner)) {
        yield { key: key.slice(folder.length), sizeBytes };
      }
    },
    delete: (keys, options) =>
      bucket.delete(
        keys.map((key) => folder + key),
        options,
      ),
    close: () => bucket.close(),
  };
}
