import { constants, getPriority, setPriority } from "node:os";

/** On Linux a priority belongs to one thread, so this lets an ack go ahead of the caller's work on a shared core. */
export function yieldCoresToEngine(): void {
  if (process.platform === "linux")
    setPriority(Math.max(getPriority(), constants.priority.PRIORITY_BELOW_NORMAL));
}
