/** Results go to standard output, and all else to standard error. */
import { visible, visibleJson } from "./visible";

export type Cell = string | number | boolean | null | undefined;

/** Resolves once nothing is left that an exit would cut off. A failure ends the process, in `runCommand`. */
export const write = (data: string | Buffer): Promise<void> =>
  new Promise((resolve) => process.stdout.write(data, (error) => error || resolve()));

export const printJson = (value: unknown): Promise<void> => write(`${visibleJson(value, 2)}\n`);

export const printLines = (lines: readonly string[]): Promise<void> =>
  write(lines.map((line) => `${visible(line)}\n`).join(""));

export function note(text: string): void {
  process.stderr.write(`${visible(text, "\n")}\n`);
}

export function warn(warnings: readonly string[]): void {
  for (const warning of warnings) note(`Warning: ${visible(warning)}`);
}

export function tableOf(rows: readonly (readonly Cell[])[]): string[] {
  const texts = rows.map((row) => row.map((cell) => visible(`${cell ?? ""}`) || "-"));
  const widths: number[] = [];
  for (const row of texts)
    for (const [at, text] of row.entries()) widths[at] = Math.max(widths[at] ?? 0, text.length);
  return texts.map((row) =>
    row.map((text, at) => (at < row.length - 1 ? text.padEnd(widths[at] ?? 0) : text)).join("  "),
  );
}

export function sizeOf(bytes: number): string {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(1, bytes)) / 10));
  return power === 0 ? `${bytes}B` : `${(bytes / 1024 ** power).toFixed(1)}${" KMGT"[power]}iB`;
}

export const counted = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? "" : "s"}`;

export const lossOf = ({ messages, bytes }: { messages: number; bytes: number }): string =>
  `${counted(messages, "message")}${bytes > 0 ? ` (${sizeOf(bytes)})` : ""}`;

/** Acts on each name in turn. JSON has one answer for one name, and a list for several. */
export async function forEachName<Answer>(
  names: readonly string[],
  { json }: { json?: boolean },
  act: (name: string) => Promise<[answer: Answer, line: string]>,
): Promise<void> {
  const answers: Answer[] = [];
  const lines: string[] = [];
  // Printed last, since a reader that leaves ends the process, and must not end the work halfway.
  try {
    for (const name of names) {
      const [answer, line] = await act(name);
      answers.push(answer);
      lines.push(line);
    }
  } catch (error) {
    for (const line of lines) note(line);
    throw error;
  }
  await (json ? printJson(names.length === 1 ? answers[0] : answers) : printLines(lines));
}
