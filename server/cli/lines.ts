/**
 * Cuts bytes at a delimiter, and gives the lines of each read together. With no delimiter, all is one line.
 * It throws a RangeError once a line has passed `maxBytes`, so that endless input is not held.
 */
export async function* linesOf(
  input: AsyncIterable<Buffer>,
  delimiter: Buffer | undefined,
  maxBytes: number,
): AsyncGenerator<Buffer[]> {
  // The start of a line, but for its last bytes, which may be the start of a delimiter and are in `tail`.
  let parts: Buffer[] = [];
  let partBytes = 0;
  let tail: Buffer = Buffer.alloc(0);
  for await (const read of input) {
    const chunk = tail.length > 0 ? Buffer.concat([tail, read]) : read;
    const lines: Buffer[] = [];
    let start = 0;
    while (delimiter) {
      const end = chunk.indexOf(delimiter, start);
      if (end < 0) break;
      const line = chunk.subarray(start, end);
      lines.push(parts.length > 0 ? Buffer.concat([...parts, line]) : line);
      parts = [];
      partBytes = 0;
      start = end + delimiter.length;
    }
    const tailStart = Math.max(start, chunk.length - (delimiter?.length ?? 1) + 1);
    if (tailStart > start) parts.push(chunk.subarray(start, tailStart));
    partBytes += tailStart - start;
    tail = chunk.subarray(tailStart);
    if (lines.length > 0) yield lines;
    if (partBytes > maxBytes) throw new RangeError(`it is over ${maxBytes} bytes`);
  }
  if (partBytes + tail.length > 0 || !delimiter) yield [Buffer.concat([...parts, tail])];
}
