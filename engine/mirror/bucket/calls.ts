import { setMaxListeners } from "node:events";
import type { CallOptions } from "./types";

const SETTLED = new Error("the call has ended");

export interface Call {
  readonly signal: AbortSignal;
  /** Starts the wait for a stall anew. */
  progressed(): void;
}

/** Ends a bucket's calls when their caller gives up, the service stalls or the bucket is closed. */
export class Calls {
  private readonly running = new Set<AbortController>();
  private closed = false;

  constructor(private readonly stallMs: number) {}

  /** Rejects at once then, whether or not `work` can be interrupted. */
  async run<Result>(
    options: CallOptions | undefined,
    work: (call: Call) => Promise<Result>,
  ): Promise<Result> {
    const { stallMs } = this;
    const outer = options?.signal;
    outer?.throwIfAborted();
    if (this.closed) throw closedError();
    const controller = new AbortController();
    const { signal } = controller;
    const follow = (): void => controller.abort(outer?.reason);
    const stall = (): void => controller.abort(new Error(`no answer for ${stallMs / 1000} s`));
    const timer = setTimeout(stall, stallMs);
    // One signal may end many calls.
    if (outer) setMaxListeners(0, outer);
    outer?.addEventListener("abort", follow);
    this.running.add(controller);
    try {
      return await new Promise<Result>((resolve, reject) => {
        signal.addEventListener("abort", () => reject(signal.reason));
        work({ signal, progressed: () => timer.refresh() }).then(resolve, reject);
      });
    } finally {
      clearTimeout(timer);
      // A service may answer before it has read a request, whose memory the caller is now free to reuse.
      controller.abort(SETTLED);
      outer?.removeEventListener("abort", follow);
      this.running.delete(controller);
    }
  }

  close(): void {
    this.closed = true;
    for (const controller of this.running) controller.abort(closedError());
  }
}

const closedError = (): Error => new Error("the bucket is closed");
