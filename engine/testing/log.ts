import type { Logger } from "../common/logger";

/** A logger that keeps its warnings and errors, each as one line of text. */
export function recordingLogger(): Logger & { readonly lines: string[] } {
  const lines: string[] = [];
  const keep = (fields: object, message: string) => void lines.push(`${message} ${JSON.stringify(fields)}`);
  return { lines, debug() {}, info() {}, warn: keep, error: keep };
}
