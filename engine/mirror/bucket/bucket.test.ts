import { randomBytes } from "node:crypto";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { forEachConcurrently } from "../../common/serial";
import { startS3Proxy } from "../testing/s3-proxy";
import { startS3, type TestS3 } from "../testing/s3-server";
import { listAll } from "./list-all";
import { openBucket } from "./open";
import { type Bucket, type BucketOptions, KeyTaken, type ListOptions } from "./types";
import { within } from "./within";

const parent = mkdtempSync(join(tmpdir(), "braidmq-bucket-"));
// The tests with a folder run while it warms up.
const startingS3 = startS3();
let s3: TestS3;
const awaitS3 = () =>
  beforeAll(async () => {
    s3 = await startingS3;
  }, 600_000);
afterAll(async () => {
  await (await startingS3).stop();
  rmSync(parent, { recursive: true });
});

async function open(options: BucketOptions) {
  const bucket = await openBucket(options);
  onTestFinished(() => bucket.close());
  return bucket;
}

const text = (value: string) => [Buffer.from(value)];
const read = async (bucket: Bucket, key: string, range?: { start: number; end: number }) =>
  (await bucket.get(key, range && { range }))?.toString();
const keysOf = async (bucket: Bucket, prefix = "", options?: ListOptions) =>
  (await listAll(bucket, prefix, options)).map(({ key }) => key);

let folderCount = 0;
describe.each([
  ["a folder", () => ({ url: `file://${parent}/${folderCount++}` })],
  ["S3", () => s3.newMirror()],
])("a bucket in %s", (kind, newMirror) => {
  if (kind === "S3") awaitS3();

  test("starts empty", async () => {
    const bucket = await open(newMirror());
    expect(await bucket.get("a/b")).toBeUndefined();
    expect(await keysOf(bucket)).toEqual([]);
    await bucket.delete(["a/b"]);
    await bucket.delete(["a/b", "c"]);
  });

  test("stores parts from shared memory as one object, and gives memory that can be transferred", async () => {
    const bucket = await open(newMirror());
    const shared = Buffer.from(new SharedArrayBuffer(5 << 20));
    randomBytes(shared.length).copy(shared);
    const parts = [
      shared.subarray(7, 3 << 20),
      Buffer.alloc(0),
      new Uint8Array([1, 2]),
      shared.subarray(3 << 20),
    ];
    await bucket.put("big", parts);
    const whole = Buffer.concat(parts);
    expect((await bucket.get("big"))?.equals(whole)).toBe(true);
    const piece = await bucket.get("big", { range: { start: 4_000_000, end: 4_000_100 } });
    expect(piece).toEqual(whole.subarray(4_000_000, 4_000_100));
    expect(piece?.buffer.byteLength).toBe(100);
    expect(await listAll(bucket, "")).toEqual([{ key: "big", sizeBytes: whole.length }]);
  });

  test("gives what there is of a range", async () => {
    const bucket = await open(newMirror());
    await bucket.put("a", text("0123456789"));
    await bucket.put("empty", []);
    expect(await read(bucket, "a", { start: 8, end: 99 })).toBe("89");
    expect(await read(bucket, "a", { start: 3, end: 3 })).toBe("");
    expect(await read(bucket, "a", { start: 10, end: 20 })).toBe("");
    expect(await read(bucket, "empty")).toBe("");
    expect(await read(bucket, "empty", { start: 0, end: 5 })).toBe("");
    expect(await read(bucket, "none", { start: 0, end: 5 })).toBeUndefined();
  });

  test("lets exactly one of many conditional writes win, and a plain write replace it", async () => {
    const options = newMirror();
    const buckets = await Promise.all(Array.from({ length: 3 }, () => open(options)));
    await forEachConcurrently([0, 1, 2, 3, 4], 5, async (round) => {
      const key = `claims/${round}`;
      const outcomes = await Promise.allSettled(
        buckets.map((bucket, index) => bucket.put(key, text(`${index}`), { ifAbsent: true })),
      );
      const refusals = outcomes.filter((one) => one.status === "rejected" && one.reason instanceof KeyTaken);
      expect(refusals).toHaveLength(2);
      expect(await read(buckets[0], key)).toBe(
        `${outcomes.findIndex(({ status }) => status === "fulfilled")}`,
      );
    });
    await buckets[0].put("claims/0", text("new"));
    expect(await read(buckets[1], "claims/0")).toBe("new");
    await expect(buckets[0].put("claims/0", [randomBytes(8 << 20)], { ifAbsent: true })).rejects.toThrow(
      KeyTaken,
    );
  });

  test("lists and deletes more than 1,000 objects", async () => {
    const bucket = await open(newMirror());
    const keys = Array.from({ length: 1_030 }, (_, index) => `many/${`${index}`.padStart(5, "0")}`);
    await forEachConcurrently([...keys, "other/a"], 8, (key) => bucket.put(key, []));
    expect(await keysOf(bucket, "many/")).toEqual(keys);
    expect(await keysOf(bucket, "many/", { after: keys[9] })).toEqual(keys.slice(10));
    expect(await keysOf(bucket, "many/0102")).toEqual(keys.slice(1_020));
    await bucket.delete([...keys, "absent"]);
    expect(await keysOf(bucket)).toEqual(["other/a"]);
  });

  test("keeps keys as they are written, and inside their prefix", async () => {
    const root = await open(newMirror());
    const [one, ten] = [within(root, "node-1"), within(root, "node-10/")];
    const keys = ["lake/topic=a%2Fb c+d&<é>/date=1/x.parquet", "lake/z"];
    for (const key of keys) await one.put(key, text(key));
    await ten.put("lake/y", []);
    expect(await keysOf(one)).toEqual(keys);
    expect(await keysOf(one, "lake/", { after: "lake/u" })).toEqual(["lake/z"]);
    expect(await read(root, `node-1/${keys[0]}`)).toBe(keys[0]);
    for (const key of ["../a", "a//b", "/a", "", ".incoming/a"]) {
      await expect(one.put(key, [])).rejects.toThrow("is not a valid key");
    }
    await one.delete(keys);
    expect(await keysOf(root)).toEqual(["node-10/lake/y"]);
  });

  test("ends a call when its caller gives up or it is closed", async () => {
    const bucket = await open(newMirror());
    const caller = new AbortController();
    const given = bucket.get("a", { signal: caller.signal });
    caller.abort(new Error("gave up"));
    await expect(given).rejects.toThrow("gave up");
    const cut = bucket.get("a");
    bucket.close();
    await expect(cut).rejects.toThrow("the bucket is closed");
  });
});

describe("S3", () => {
  awaitS3();

  test("names a missing bucket, and does not take it for an empty one", async () => {
    const bucket = await open({ url: "s3://no-such-bucket/a", endpoint: s3.endpoint });
    await expect(bucket.get("a")).rejects.toThrow(/NoSuchBucket.*Create the bucket/);
    await expect(keysOf(bucket)).rejects.toThrow(/Cannot list s3:\/\/no-such-bucket\/a: .*NoSuchBucket/);
  });

  test.each([
    ["a wrong secret", "not-the-secret", /SignatureDoesNotMatch.*Check AWS_ACCESS_KEY_ID/],
    ["no credentials", "", /found no AWS credentials/],
  ])("names %s", async (_, secret, message) => {
    process.env.AWS_SECRET_ACCESS_KEY = secret;
    onTestFinished(() => void Object.assign(process.env, s3.env));
    const error = await (await open(s3.newMirror())).put("a", text("a")).catch((thrown) => thrown);
    expect(error.message).toMatch(message);
    expect(error.message).not.toContain("not-the-secret");
  });

  test("tries each call once, and gives up on one that stalls", async () => {
    const { endpoint, faults, stop } = await startS3Proxy(s3);
    onTestFinished(stop);
    const options = s3.newMirror(endpoint);
    const bucket = await open(options);
    faults.fault = "failing";
    await expect(bucket.put("a", [randomBytes(1 << 20)])).rejects.toThrow(
      /Cannot write a to .* 503 SlowDown/,
    );
    faults.fault = "down";
    await expect(bucket.get("a")).rejects.toThrow("socket hang up");
    faults.fault = "answer-lost";
    await expect(bucket.put("a", text("a"), { ifAbsent: true })).rejects.toThrow("socket hang up");
    expect(faults.calls.map(({ kind }) => kind)).toEqual(["put", "get", "put"]);
    faults.fault = "hanging";
    await expect((await open({ ...options, stallMs: 100 })).get("a")).rejects.toThrow("no answer for 0.1 s");
    faults.fault = undefined;
    await expect(bucket.put("a", text("a"), { ifAbsent: true })).rejects.toThrow(KeyTaken);
  });
});
