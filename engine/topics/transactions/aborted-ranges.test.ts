import { expect, test } from "vitest";
import { FrameType } from "../../storage/files/frame";
import { seeded, seeds } from "../../testing/random";
import { AbortedRanges } from "./aborted-ranges";
import { StoredTransactions } from "./stored-transactions";

const all = (ranges) => [...ranges.within(0, Number.POSITIVE_INFINITY)];

function read(frames) {
  const stored = new StoredTransactions();
  for (const [type, payload] of frames) {
    if (type === FrameType.abortedPage) stored.readPage(payload);
    else stored.readHead(JSON.parse(payload));
  }
  return stored;
}

test.each(seeds(10))("searches, drops and stored copies agree with a plain list, seed %i", (seed) => {
  const random = seeded(seed);
  const stored = new StoredTransactions();
  const frames = [];
  const open = new Map();
  let ranges = new AbortedRanges();
  let model = [];
  for (let offset = 0; offset < 4_000; offset++) {
    // Producer 0 has long transactions.
    const producerId = random.chance(0.002) ? 0 : 1 + random.below(5);
    const firstOffset = open.get(producerId);
    if (!open.delete(producerId)) open.set(producerId, offset);
    else if (random.chance(0.8)) {
      model.push({ producerId, firstOffset, endOffset: offset });
      ranges.push(model.at(-1), Math.min(offset, ...open.values()));
    }
    if (!random.chance(0.02)) continue;
    const start = random.below(offset);
    const end = start + 1 + random.below(100);
    const expected = model.filter((each) => each.firstOffset < end && each.endOffset > start);
    expect([...ranges.within(start, end)]).toEqual(expected);
    if (random.chance(0.1)) {
      ranges = ranges.after(start);
      model = model.filter(({ endOffset }) => endOffset > start);
    }
    const before = stored.of(1)?.aborted;
    const added = stored.set(1, { offset, open: [], aborted: ranges.frozen() });
    // A crash may keep the pages and lose the frame after them.
    if (before && random.chance(0.2))
      expect(all(read([...frames, ...added.slice(0, -1)]).of(1).aborted)).toEqual(all(before));
    frames.push(...added);
    if (random.chance(0.1)) frames.splice(0, frames.length, ...stored.frames());
    if (!random.chance(0.2)) continue;
    ranges = read(frames).of(1).aborted.fork();
    expect(all(ranges)).toEqual(model);
  }
});

test("with a million aborts, a snapshot writes only the new ones and a search reads few pages", () => {
  const ranges = new AbortedRanges();
  const abort = (at) =>
    ranges.push({ producerId: 7, firstOffset: 2 * at, endOffset: 2 * at + 1 }, 2 * at + 1);
  for (let at = 0; at < 1_000_000; at++) abort(at);
  const stored = new StoredTransactions();
  const bytesOfSnapshot = () =>
    stored
      .set(1, { offset: 0, open: [], aborted: ranges.frozen() })
      .reduce((sum, [, { length }]) => sum + length, 0);
  expect(bytesOfSnapshot()).toBeLessThan(33_000_000);
  abort(1_000_000);
  expect(bytesOfSnapshot()).toBeLessThan(5_000);

  let pageReads = 0;
  const counting = { get: (number) => ++pageReads && ranges.pages.get(number) };
  expect([...new AbortedRanges(counting, 0, ranges.end).within(1_000, 1_004)]).toHaveLength(2);
  expect(pageReads).toBeLessThan(50);
  expect(ranges.after(1_999_990).pages.size).toBe(1);
});
