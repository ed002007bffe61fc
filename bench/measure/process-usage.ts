/** What Linux reports of a process, over all its threads. */
import { readFileSync } from "node:fs";

const TICKS_PER_SECOND = 100;
/** Positions in `/proc/PID/stat` after the command's name. System time follows each. */
const USER_TICKS = 11;
const CHILDREN_USER_TICKS = 13;

export const MEGABYTE = 1e6;

function cpuSecondsAt(pid: number, field: number): number {
  const stat = readFileSync(`/proc/${pid}/stat`, "utf8");
  const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
  return (Number(fields[field]) + Number(fields[field + 1])) / TICKS_PER_SECOND;
}

/** One process, or those of a cluster, whose figures are added up. */
export type Pids = number | readonly number[];

const sumOver = (pids: Pids, figure: (pid: number) => number): number =>
  [pids].flat().reduce((sum, pid) => sum + figure(pid), 0);

export const cpuSeconds = (pids: Pids): number => sumOver(pids, (pid) => cpuSecondsAt(pid, USER_TICKS));

/** Of this process's children that have ended. */
export const childrenCpuSeconds = (): number => cpuSecondsAt(process.pid, CHILDREN_USER_TICKS);

export function residentMb(pids: Pids): number {
  const kibibytesOf = (pid: number): number =>
    Number(/VmRSS:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1]);
  return (sumOver(pids, kibibytesOf) * 1024) / MEGABYTE;
}

const ioCounter = (pid: number, pattern: RegExp): number =>
  Number(pattern.exec(readFileSync(`/proc/${pid}/io`, "utf8"))?.[1]);

/** From files and sockets alike, whether or not the page cache had them. */
export const bytesRead = (pid: number): number => ioCounter(pid, /rchar: (\d+)/);

export const bytesReadFromDisk = (pid: number): number => ioCounter(pid, /read_bytes: (\d+)/);
