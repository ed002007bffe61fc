import type { Logger } from "../../common/logger";
import { forEachConcurrently } from "../../common/serial";
import type { GroupWrite } from "../coordinator";
import { failedAs, unavailable } from "./etcd-error";
import { groupKey, putGroup } from "./layout";
import type { Mirror } from "./mirror";
import type { Store, Swap } from "./store";

/** etcd allows 128 operations, less those of the largest nested transaction, and 1.5 MiB. */
const MAX_SWAPS = 120;
const MAX_VALUE_BYTES = 1024 * 1024;
const CONCURRENT_REQUESTS = 4;

/** Cuts swaps into the fewest runs that each fit a request. */
export function inRequests<Item extends { readonly swap: Swap }>(items: readonly Item[]): Item[][] {
  const requests: Item[][] = [];
  let bytes = 0;
  for (const item of items) {
    const size = item.swap.apply.reduce(
      (sum, step) => sum + ("put" in step ? Buffer.byteLength(step.value) : 0),
      0,
    );
    const last = requests.at(-1);
    bytes += size;
    if (last && last.length < MAX_SWAPS && bytes <= MAX_VALUE_BYTES) last.push(item);
    else {
      requests.push([item]);
      bytes = size;
    }
  }
  return requests;
}

interface Queued {
  readonly write: GroupWrite;
  readonly swap: Swap;
  resolve(applied: boolean): void;
  reject(error: unknown): void;
}

/** Sends writes in rounds. Those made in one turn, or during the round before, share their requests. */
export class GroupWriter {
  private queue: Queued[] = [];
  private isRunning = false;
  private isRefused = false;

  constructor(
    private readonly store: Store,
    private readonly mirror: Mirror,
    private readonly logger: Logger,
  ) {}

  write(write: GroupWrite): Promise<boolean> {
    const { id, version, state, guard } = write;
    const swap = {
      expect: { ...(guard && { [groupKey(guard.id)]: guard.version }), [groupKey(id)]: version },
      apply: [state ? putGroup(id, state) : { delete: groupKey(id) }],
    };
    if (!this.isRunning) setImmediate(() => void this.run());
    this.isRunning = true;
    return new Promise((resolve, reject) => this.queue.push({ write, swap, resolve, reject }));
  }

  private async run(): Promise<void> {
    while (this.queue.length > 0) {
      const unsent = new Set(inRequests(this.takeRound()));
      try {
        await forEachConcurrently([...unsent], CONCURRENT_REQUESTS, (request) => {
          unsent.delete(request);
          return this.send(request);
        });
      } catch (error) {
        // The rest would only wait out the same timeout, one round after another.
        rejectAll([...[...unsent].flat(), ...this.queue.splice(0)], error);
      }
    }
    this.isRunning = false;
  }

  /** A write waits for the next round if an earlier one writes what it reads, or reads what it writes. */
  private takeRound(): Queued[] {
    const written = new Set<number | undefined>();
    const guards = new Set<number | undefined>();
    const round: Queued[] = [];
    for (const queued of this.queue.splice(0)) {
      const { id, guard } = queued.write;
      const mustWait = written.has(id) || guards.has(id) || written.has(guard?.id);
      (mustWait ? this.queue : round).push(queued);
      written.add(id);
      guards.add(guard?.id);
    }
    return round;
  }

  private async send(request: readonly Queued[]): Promise<void> {
    try {
      const { revision, applied } = await this.store.swap(request.map(({ swap }) => swap));
      this.isRefused = false;
      this.mirror.reach(revision).then(
        () => {
          for (const [index, { resolve }] of request.entries()) resolve(applied[index] as boolean);
        },
        (error) => rejectAll(request, error),
      );
    } catch (error) {
      rejectAll(request, error);
      if (!failedAs(error, "refused")) throw error;
      // An etcd at its quota still answers reads, so nothing else would show this.
      if (!this.isRefused)
        this.logger.error({ reason: error.message }, "etcd refuses to store a replica group");
      this.isRefused = true;
    }
  }
}

function rejectAll(writes: readonly Queued[], cause: unknown): void {
  const error = unavailable(cause);
  for (const { reject } of writes) reject(error);
}
