import type { Partition } from "../types";
import { asReadFailure, rideOutFailover } from "./failover";
import { LeaderMethod, type Routing, requireTerm, termOf } from "./leader-method";

const READ_TIMEOUT_MS = 30_000;

/** A look at the log of a partition's leader, from any node. It waits for a failover to end. */
export class LeaderRead<Request, Result> {
  private readonly method: LeaderMethod<Request, Result>;

  /** `beforeSending` is for results that go to another node. */
  constructor(
    private readonly routing: Routing,
    name: string,
    read: (partition: Partition, request: Request) => Promise<Result>,
    beforeSending = (result: Result, _request: Request): Result => result,
  ) {
    // A deposed leader's log may be cut or removed under the read, which must not pass for its end.
    const readAsLeader = (partition: Partition, request: Request): Promise<Result> => {
      const term = termOf(partition);
      return read(partition, request).finally(() => requireTerm(partition, term));
    };
    this.method = new LeaderMethod(routing, name, READ_TIMEOUT_MS, readAsLeader, async (partition, request) =>
      beforeSending(await readAsLeader(partition, request), request),
    );
  }

  call(partition: Partition, request: Request): Promise<Result> {
    return rideOutFailover(this.routing.cluster.failoverMs, () =>
      this.method.call(partition, request).catch((error) => {
        throw asReadFailure(partition, error);
      }),
    );
  }
}
