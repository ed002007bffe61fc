import { setImmediate as nextTurn } from "node:timers/promises";
import { expect, test } from "vitest";
import { WindowCache } from "./window-cache";

const MIB = 2 ** 20;
const CONTENT = Buffer.from(Uint32Array.from({ length: 10 * MIB }, (_, at) => at).buffer);

function source() {
  const fetched = [];
  return {
    fetched,
    length: CONTENT.length,
    boundsAt(position, bytes) {
      const start = position - (position % MIB);
      return { start, end: Math.min(CONTENT.length, start + Math.max(1, Math.round(bytes / MIB)) * MIB) };
    },
    async fetch(start, end, room = Buffer.alloc(end - start)) {
      fetched.push(end - start);
      CONTENT.copy(room, 0, start, end);
      await nextTurn();
      return [room.subarray(0, 100), room.subarray(100, end - start)];
    },
  };
}

async function readAll(cache, file) {
  const into = Buffer.alloc(700_001);
  // Each read begins a little before the last one ended, as one does after a batch that did not fit.
  for (let position = 0; position + into.length <= file.length; position += into.length - 5_000) {
    await cache.read(file, file, into, position);
    expect(into.equals(CONTENT.subarray(position, position + into.length))).toBe(true);
  }
}

const total = ({ fetched }) => fetched.reduce((sum, bytes) => sum + bytes, 0);

test("a lookup fetches one block, and a reader in order each byte once, in few requests", async () => {
  const cache = new WindowCache(256 * MIB);
  const [looked, read] = [source(), source()];
  await cache.read(looked, looked, Buffer.alloc(100), 7 * MIB + 5);
  expect(looked.fetched).toEqual([MIB]);
  await readAll(cache, read);
  expect(total(read)).toBe(CONTENT.length);
  expect(read.fetched.length).toBeLessThan(10);
});

test("many readers share a small cache without fetching much twice", async () => {
  const cache = new WindowCache(64 * MIB);
  const files = Array.from({ length: 16 }, source);
  await Promise.all(files.map((file) => readAll(cache, file)));
  for (const file of files) expect(total(file)).toBeLessThan(1.5 * CONTENT.length);
});

test.each([0, 3 * MIB])("with %i bytes for four readers, reads are still right", async (limitBytes) => {
  const cache = new WindowCache(limitBytes);
  await Promise.all(Array.from({ length: 4 }, () => readAll(cache, source())));
});
