import { randomBytes } from "node:crypto";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { build } from "esbuild";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { listAll } from "../../engine/mirror/bucket/list-all";
import type { OpenBucket } from "../../engine/mirror/types";

const folder = mkdtempSync(join(tmpdir(), "braidmq-thread-"));
afterAll(() => rmSync(folder, { recursive: true }));

// A worker runs no TypeScript.
writeFileSync(join(folder, "package.json"), '{ "type": "module" }');
await build({
  entryPoints: ["thread-bucket.ts", "bucket.thread.ts"].map((name) => join(import.meta.dirname, name)),
  outdir: folder,
  bundle: true,
  splitting: true,
  external: ["@aws-sdk/*"],
  platform: "node",
  format: "esm",
});
const openThreadBucket: OpenBucket = createRequire(import.meta.url)(
  join(folder, "thread-bucket.js"),
).openThreadBucket;

async function open(name: string) {
  const bucket = await openThreadBucket({ url: `file://${folder}/${name}` });
  onTestFinished(() => bucket.close());
  return bucket;
}

test("sends shared and private parts, and leaves both to the caller", async () => {
  const bucket = await open("parts");
  const shared = Buffer.from(new SharedArrayBuffer(1 << 20));
  randomBytes(shared.length).copy(shared);
  const parts = [shared.subarray(5), Buffer.from("pooled"), randomBytes(100_000)];
  await bucket.put("a", parts, { ifAbsent: true });
  expect((await bucket.get("a"))?.equals(Buffer.concat(parts))).toBe(true);
  expect(await bucket.get("a", { range: { start: 1, end: 4 } })).toEqual(Buffer.from(shared.subarray(6, 9)));
  expect(await bucket.get("none")).toBeUndefined();
  const refusal = await bucket.put("a", parts, { ifAbsent: true }).catch((error) => error);
  expect(refusal.constructor.name).toBe("KeyTaken");
});

test("lists in pages, and deletes", async () => {
  const bucket = await open("pages");
  const keys = Array.from({ length: 1_002 }, (_, index) => `${index}`.padStart(4, "0"));
  mkdirSync(join(folder, "pages"));
  for (const key of keys) writeFileSync(join(folder, "pages", key), "");
  expect((await listAll(bucket, "", { after: keys[0] })).map(({ key }) => key)).toEqual(keys.slice(1));
  await bucket.delete(keys);
  expect(await listAll(bucket, "")).toEqual([]);
});

test("passes on failures, an abort and its closing", async () => {
  await expect(openThreadBucket({ url: "ftp://a" })).rejects.toThrow("A mirror is s3://");
  const bucket = await open("absent/mirror");
  await expect(bucket.get("a")).rejects.toThrow("Is it mounted?");
  const caller = new AbortController();
  const given = bucket.get("a", { signal: caller.signal });
  caller.abort(new Error("gave up"));
  await expect(given).rejects.toThrow("gave up");
  const cut = bucket.get("a");
  bucket.close();
  await expect(cut).rejects.toThrow("Cannot");
  await expect(bucket.get("a")).rejects.toThrow("the bucket is closed");
});

test("can be closed amid its calls", async () => {
  for (let round = 0; round < 5; round++) {
    const bucket = await open("busy");
    await bucket.get("a");
    const calls = Array.from({ length: 200 }, () => bucket.get("a"));
    await calls[0];
    bucket.close();
    await Promise.allSettled(calls);
    await expect(bucket.get("a")).rejects.toThrow("the bucket is closed");
  }
});
