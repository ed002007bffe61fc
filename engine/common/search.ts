/** The first index in [0, length) that passes `test`, which must hold from there on; else `length`. */
export function firstIndexWhere(length: number, test: (index: number) => boolean): number {
  let low = 0;
  for (let high = length; low < high; ) {
    const middle = (low + high) >>> 1;
    if (test(middle)) high = middle;
    else low = middle + 1;
  }
  return low;
}

/** The same for a test that reads the disk, and for a range that may pass 2^32. */
export async function firstWhere(
  from: number,
  to: number,
  test: (value: number) => Promise<boolean>,
): Promise<number> {
  let low = from;
  for (let high = to; low < high; ) {
    const middle = low + Math.floor((high - low) / 2);
    if (await test(middle)) high = middle;
    else low = middle + 1;
  }
  return low;
}
