import fc from "fast-check";
import { expect, test } from "vitest";
import { FrameReader } from "./frame-reader";

const frameSize = (bytes, at, end) => (end - at < 4 ? 0 : 4 + bytes.readUInt32BE(at));

function frame(size, fill) {
  const bytes = Buffer.alloc(4 + size, fill);
  bytes.writeUInt32BE(size);
  return bytes;
}

test("frames arrive whole and in order, however reads cut them and whichever are refused at first", () => {
  const sizes = fc.array(fc.oneof(fc.nat(10), fc.nat(20_000)), { maxLength: 20 });
  const cuts = fc.infiniteStream(
    fc.oneof(fc.integer({ min: 1, max: 6 }), fc.integer({ min: 1, max: 30_000 })),
  );
  const property = fc.property(
    sizes,
    cuts,
    fc.infiniteStream(fc.boolean()),
    (frameSizes, readSizes, coin) => {
      const stream = Buffer.concat(frameSizes.map(frame));
      const taken = [];
      const reader = new FrameReader({
        frameSize,
        onFrame: (bytes, start, end) =>
          coin.next().value && taken.push(Buffer.from(bytes.subarray(start, end))) > 0,
      });
      const chunk = Buffer.alloc(30_000);
      for (let at = 0; at < stream.length; ) {
        const length = stream.copy(chunk, 0, at, Math.min(stream.length, at + readSizes.next().value));
        at += length;
        reader.push(chunk, length);
        chunk.fill(0xee);
        if (reader.stalled && coin.next().value) reader.retry();
      }
      while (reader.stalled) reader.retry();
      return taken.length === frameSizes.length && Buffer.concat(taken).equals(stream);
    },
  );
  fc.assert(property, { seed: 5, numRuns: 500 });
});

test("a frame within one read is passed on in place", () => {
  const chunk = Buffer.concat([frame(5, 1), frame(7, 2)]);
  const sources = [];
  new FrameReader({ frameSize, onFrame: (bytes) => sources.push(bytes === chunk) > 0 }).push(
    chunk,
    chunk.length,
  );
  expect(sources).toEqual([true, true]);
});

test("memory follows the bytes received, and a large frame is moved only a few times", () => {
  const buffers = new Set();
  const reader = new FrameReader({
    frameSize(bytes) {
      buffers.add(bytes);
      return 1e9;
    },
    onFrame: () => true,
  });
  const chunk = Buffer.alloc(4096);
  for (let read = 0; read < 2000; read++) reader.push(chunk, chunk.length);
  const allocatedBytes = [...buffers].reduce((sum, bytes) => sum + bytes.length, 0);
  expect(allocatedBytes).toBeLessThan(4 * 2000 * chunk.length);
});
