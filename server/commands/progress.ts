import { formatBytes } from "../../engine/admin/words";

/** One line that rewrites itself on a terminal; elsewhere, a line for each tenth. */
export class ProgressLine {
  private printed = "";

  constructor(private readonly verb: string) {}

  show(percent: number, totalBytes: number): void {
    const total = formatBytes(totalBytes);
    const step = `${process.stderr.isTTY ? percent : Math.floor(percent / 10)} ${total}`;
    if (step === this.printed) return;
    this.printed = step;
    process.stderr.write(`${this.verb} ${percent}% of ${total}${process.stderr.isTTY ? "\x1b[K\r" : "\n"}`);
  }

  /** Prints `lines`, and waits for a pipe, which takes a long report bit by bit. */
  async end(lines: readonly string[]): Promise<void> {
    if (process.stderr.isTTY) process.stderr.write("\x1b[K");
    await new Promise((resolve) => process.stdout.write(`${lines.join("\n")}\n`, resolve));
  }
}
