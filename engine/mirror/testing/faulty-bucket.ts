import { Calls } from "../bucket/calls";
import { STALL_MS } from "../bucket/store";
import type { Bucket, CallOptions } from "../bucket/types";
import type { BucketCall, Faults } from "./faults";

/** `bucket` with `faults`, in this process. Several buckets may share them. */
export function withFaults(bucket: Bucket, faults: Faults, stallMs = STALL_MS): Bucket {
  const calls = new Calls(stallMs);
  const attempt = <Result>(
    call: BucketCall,
    options: CallOptions | undefined,
    work: (isConditional: boolean) => Promise<Result>,
  ) =>
    calls.run(options, async () => {
      const fault = await faults.admit(call);
      if (fault === "down") throw new Error(`Cannot reach ${bucket.url}: connect ECONNREFUSED`);
      if (fault === "failing") throw new Error(`Cannot use ${bucket.url}: the service answered 503 SlowDown`);
      const result = await work(fault !== "unconditional");
      if (fault === "answer-lost") throw new Error(`Cannot use ${bucket.url}: socket hang up`);
      return result;
    });

  return {
    url: bucket.url,
    put(key, parts, options) {
      // A hanging write may land after its caller has reused the parts.
      const sent = [Buffer.concat(parts)];
      return attempt({ kind: "put", key }, options, (isConditional) =>
        bucket.put(key, sent, { ifAbsent: isConditional && options?.ifAbsent === true }),
      );
    },
    get: (key, options) => attempt({ kind: "get", key }, options, () => bucket.get(key, options)),
    async *list(prefix, options) {
      await attempt({ kind: "list", key: prefix }, options, async () => {});
      yield* bucket.list(prefix, options);
    },
    delete: (keys, options) => attempt({ kind: "delete", key: keys[0] }, options, () => bucket.delete(keys)),
    close() {
      calls.close();
      bucket.close();
    },
  };
}
