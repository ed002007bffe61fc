/** What can go wrong with a bucket, for `startS3Proxy` and `withFaults` alike. A test changes the fields as it goes. */
import { setTimeout as sleep } from "node:timers/promises";

export interface BucketCall {
  readonly kind: "put" | "get" | "list" | "delete";
  /** The prefix of a list, and the first key of a delete. Through a proxy it is the request's path and query. */
  readonly key: string;
}

export type Fault =
  /** The connection is cut before the service sees the call. */
  | "down"
  /** The service answers 503. */
  | "failing"
  /** The call waits for as long as this is its fault, and then goes on, even if its caller has given up. */
  | "hanging"
  /** The service does the work, and its answer is lost. */
  | "answer-lost"
  /** A conditional write replaces what is there. */
  | "unconditional";

export class Faults {
  /** Of every call, or picked for each. */
  fault: Fault | ((call: BucketCall) => Fault | undefined) | undefined;
  /** Before each call. */
  delayMs = 0;
  /** All so far, failed ones too. */
  readonly calls: BucketCall[] = [];
  private ended = false;

  /** Notes the call, holds it up as long as it should be, and says what else is to befall it. */
  async admit(call: BucketCall): Promise<Exclude<Fault, "hanging"> | undefined> {
    this.calls.push(call);
    if (this.delayMs > 0) await sleep(this.delayMs);
    while (!this.ended) {
      const fault = typeof this.fault === "function" ? this.fault(call) : this.fault;
      if (fault !== "hanging") return fault;
      await sleep(10, undefined, { ref: false });
    }
    return "down";
  }

  end(): void {
    this.ended = true;
  }
}
