import type { InternalTable, ShardState } from "../../../topics/internal-table";
import type { Handler } from "../context";
import type { Endpoint, NodeAddress } from "../endpoint";
import { ERROR, Refusal } from "../errors";
import { coordinatorRefusalOf } from "../groups/refusals";
import { startEach } from "./each";

export const KEY_TYPE = { group: 0, transaction: 1 } as const;

type Table = Pick<InternalTable<ShardState>, "shardOf">;

const NO_COORDINATOR = new Refusal(
  ERROR.COORDINATOR_NOT_AVAILABLE,
  "No running node coordinates this key yet",
);

async function locate(table: Table, key: string, endpoint: Endpoint): Promise<NodeAddress | Refusal> {
  try {
    return endpoint.addressOf((await table.shardOf(key)).leader) ?? NO_COORDINATOR;
  } catch (error) {
    // The only error that every client retries here.
    return new Refusal(ERROR.COORDINATOR_NOT_AVAILABLE, coordinatorRefusalOf(error).errorMessage);
  }
}

/** A key's coordinator is the leader of its shard, in the table of its key type. */
export function findCoordinator(tables: Readonly<Record<number, Table>>): Handler<"FindCoordinator"> {
  return async ({ keyType, key, keys }, { endpoint, version }) => {
    const table = tables[keyType];
    const find = async (each: string): Promise<NodeAddress | Refusal> =>
      table
        ? locate(table, each, endpoint)
        : new Refusal(ERROR.INVALID_REQUEST, `There are no coordinators for keys of type ${keyType}`);
    if (version < 4) return find(key);
    return { coordinators: await startEach(keys, async (each) => ({ key: each, ...(await find(each)) })) };
  };
}
