import { BrokerError } from "../common/errors";
import type { LeaderCalls } from "./peers";

/** The calls of a single node, whose only peer is itself. */
export class OwnCalls implements LeaderCalls {
  /** Nothing is elected, but a table may be loading. */
  readonly failoverMs = 6_000;
  private readonly methods = new Map<string, (request: never) => unknown>();

  constructor(private readonly nodeId: number) {}

  serve<Request>(method: string, handler: (request: Request) => unknown): void {
    this.methods.set(method, handler);
  }

  async call<Result>(nodeId: number, method: string, request: unknown): Promise<Result> {
    const handler = nodeId === this.nodeId ? this.methods.get(method) : undefined;
    if (!handler) throw new BrokerError("NODE_UNREACHABLE", `Node ${nodeId} does not serve ${method}`);
    return (await handler(request as never)) as Result;
  }
}
