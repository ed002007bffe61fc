/** What a connection's node asks of a coordinator. Each may arrive twice. */
import type { ShardCall, ShardCalls } from "../../../topics/internal/shard-calls";
import type { Change } from "../../../topics/internal-table";
import type { Subscription } from "../subscriptions/types";
import type { Claim, Opened, RollCall, SessionShard } from "./session-shard";
import type { Arrival } from "./transitions";
import type { Closure } from "./types";

export interface SessionCalls {
  readonly connect: ShardCall<Arrival, Opened>;
  readonly disconnect: ShardCall<[Claim, Closure], void>;
  readonly write: ShardCall<[Claim, readonly Change[]], void>;
  readonly subscribe: ShardCall<[Claim, readonly Subscription[]], void>;
  readonly unsubscribe: ShardCall<[Claim, readonly string[]], void>;
  readonly reconcile: ShardCall<RollCall, number[]>;
}

export function defineSessionCalls(calls: ShardCalls<SessionShard>): SessionCalls {
  return {
    connect: calls.define("connect", (shard, arrival) => shard.connect(arrival)),
    disconnect: calls.define("disconnect", (shard, request) => shard.disconnect(...request)),
    write: calls.define("write", (shard, request) => shard.writeValues(...request)),
    subscribe: calls.define("subscribe", (shard, request) => shard.subscribe(...request)),
    unsubscribe: calls.define("unsubscribe", (shard, request) => shard.unsubscribe(...request)),
    reconcile: calls.define("reconcile", (shard, roll) => shard.reconcile(roll)),
  };
}
