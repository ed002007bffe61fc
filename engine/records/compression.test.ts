import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { compressSync as rawSnappy } from "snappy";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { CODECS, CodecMissing } from "./codecs";
import {
  BeyondReach,
  COMPRESSIONS,
  compress,
  compressSync,
  decompress,
  MAX_DECOMPRESSED_BYTES,
} from "./compression";

const text = (bytes) => Buffer.alloc(bytes, "a line of text that repeats, ");
const overLimit = { code: "CORRUPT_BATCH", message: expect.stringContaining("past the limit") };

describe.each(COMPRESSIONS.filter((name) => name !== "none"))("%s", (compression) => {
  test.each([0, 100, 5_000_000])("%d bytes come back the same", async (size) => {
    const plain = await decompress(compression, await compress(compression, text(size)));
    expect(plain.equals(text(size))).toBe(true);
  });

  test("input that expands past the limit is refused", async () => {
    const packed = await compress(compression, Buffer.alloc(MAX_DECOMPRESSED_BYTES + 1));
    const error = await decompress(compression, packed).catch((error) => error);
    expect(error).toMatchObject(overLimit);
    expect(error).toBeInstanceOf(BeyondReach);
  });

  test("input that is cut short or is noise does not pass for too large", async () => {
    const packed = compressSync(compression, text(2000));
    const noise = Buffer.from("ffffff7fffffff7f", "hex");
    for (const bad of [Buffer.concat([packed.subarray(0, -12), noise]), noise])
      await expect(decompress(compression, bad)).rejects.not.toBeInstanceOf(BeyondReach);
  });

  test("mangled input decodes or is reported as corrupt", async () => {
    const packed = compressSync(compression, text(2000));
    const position = fc.nat(packed.length - 1);
    const property = fc.asyncProperty(position, fc.nat(255), fc.option(position), (at, byte, cut) => {
      const mangled = Buffer.from(packed).fill(byte, at, at + 1);
      return decompress(compression, mangled.subarray(0, cut === null || at % 2 ? undefined : cut)).then(
        (plain) => Buffer.isBuffer(plain),
        (error) => error.code === "CORRUPT_BATCH",
      );
    });
    await fc.assert(property, { seed: 3, numRuns: 300 });
  });
});

test.each([new CodecMissing("no build"), new RangeError("Array buffer allocation failed")])(
  "%s is not blamed on the batch",
  async (failure) => {
    const decoder = vi.spyOn(CODECS.zstd, "decompress").mockRejectedValue(failure);
    onTestFinished(() => decoder.mockRestore());
    const packed = compressSync("zstd", text(500_000));
    await expect(decompress("zstd", packed)).rejects.toBeInstanceOf(BeyondReach);
  },
);

test("snappy is read as one raw block, and as several framed ones", async () => {
  expect(await decompress("snappy", rawSnappy(text(500)))).toEqual(text(500));
  const [first, second] = ["one ", "two"].map((part) => compressSync("snappy", Buffer.from(part)));
  expect(`${await decompress("snappy", Buffer.concat([first, second.subarray(16)]))}`).toBe("one two");
});

test("the limit holds for gzip whose last member is small", async () => {
  const members = (count) => Buffer.concat([...Array(count).fill(gzipSync(text(2 ** 20))), gzipSync("end")]);
  expect((await decompress("gzip", members(2))).length).toBe(2 * 2 ** 20 + 3);
  await expect(decompress("gzip", members(64))).rejects.toMatchObject(overLimit);
});

test("the limit holds across zstd frames", async () => {
  const frames = Buffer.concat(Array(65).fill(compressSync("zstd", text(2 ** 20))));
  await expect(decompress("zstd", frames)).rejects.toMatchObject(overLimit);
});

test("lz4 is written with independent blocks, the only kind that Java reads", () => {
  expect(compressSync("lz4", text(500_000))[4] & 0x20).toBe(0x20);
});
