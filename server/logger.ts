import { isatty } from "node:tty";
import pino from "pino";

const STDOUT = 1;

/** Fields are shown as JSON, so users' text cannot move the cursor or forge a line. */
export function readable(line: string): string {
  const { time, level, msg, ...fields } = JSON.parse(line) as { time: number; level: string; msg: string };
  const details = Object.entries(fields).map(([key, value]) => ` ${key}=${JSON.stringify(value)}`);
  return `${new Date(time).toTimeString().slice(0, 8)} ${level.padEnd(5)} ${msg}${details.join("")}\n`;
}

/** JSON lines unless on a terminal. Each thread makes its own, and writes at once so that a crash loses none. */
export function createLogger(level: pino.LevelWithSilent): pino.Logger {
  const output = pino.destination({ dest: STDOUT, sync: true });
  return pino(
    { level, base: undefined, formatters: { level: (label) => ({ level: label }) } },
    isatty(STDOUT) ? { write: (line) => output.write(readable(line)) } : output,
  );
}
