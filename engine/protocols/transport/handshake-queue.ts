import { nextTick } from "node:process";
import { Pacer } from "../../common/pacer";

const waiting = new Set<() => void>();
let isRunning = false;

async function run(): Promise<void> {
  isRunning = true;
  const pacer = new Pacer(1);
  await pacer.rest();
  for (const begin of waiting) {
    waiting.delete(begin);
    begin();
    // Node passes the client's hello to OpenSSL in the next tick.
    await new Promise((resolve) => nextTick(resolve));
    if (pacer.due) await pacer.rest();
  }
  isRunning = false;
}

/**
 * Answering a hello takes a millisecond or two of this thread, and a fleet that reconnects sends thousands at once.
 * So all ports share one queue, which gets about half of a busy loop. Returns a function that leaves the queue.
 */
export function queueHandshake(begin: () => void): () => void {
  waiting.add(begin);
  if (!isRunning) void run();
  return () => waiting.delete(begin);
}
