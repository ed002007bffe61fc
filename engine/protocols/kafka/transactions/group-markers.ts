import type { Marker } from "../../../records/marker";
import type { Broker } from "../../../types";
import type { GroupCoordinator } from "../groups/coordinator";
import { NOT_OPEN } from "./refusals";

const METHOD = "transactions.groupMarker";
const CALL_TIMEOUT_MS = 5_000;

interface Watch {
  users: number;
  /** The highest number among the markers that came while it was used. */
  ended: number;
}

/** A consumer group's part in transactions: its coordinator takes a marker as a partition's leader does. */
export class GroupMarkers {
  /** By producer id and group id. */
  private readonly watches = new Map<string, Watch>();

  constructor(
    private readonly broker: Broker,
    private readonly groups: GroupCoordinator,
  ) {
    broker.cluster.serve(METHOD, ({ groupId, marker }: { groupId: string; marker: Marker }) => {
      const watch = this.watches.get(`${marker.producerId}:${groupId}`);
      if (watch) watch.ended = Math.max(watch.ended, marker.number);
      return groups.run(groupId, ({ offsets }) => offsets.endTransaction(marker));
    });
  }

  async send(groupId: string, marker: Marker): Promise<void> {
    const { leader } = await this.groups.table.shardOf(groupId);
    await this.broker.cluster.call(leader, METHOD, { groupId, marker }, CALL_TIMEOUT_MS);
  }

  /**
   * Runs `act` with the number that `confirm` gets from the transaction's coordinator, unless the marker has
   * overtaken that answer: offsets that came after it would stay pending for ever.
   */
  async whileOpen<Result>(
    groupId: string,
    producerId: number,
    confirm: () => Promise<number>,
    act: (number: number) => Result,
  ): Promise<Result> {
    const key = `${producerId}:${groupId}`;
    const watch = this.watches.get(key) ?? { users: 0, ended: 0 };
    this.watches.set(key, watch);
    watch.users++;
    try {
      const number = await confirm();
      if (number <= watch.ended) throw NOT_OPEN;
      return act(number);
    } finally {
      if (--watch.users === 0) this.watches.delete(key);
    }
  }
}
