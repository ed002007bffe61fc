import type { Marker } from "../../../records/marker";
import type { Broker } from "../../../types";
import type { GroupCoordinator } from "../groups/coordinator";
import { NOT_OPEN } from "./refusals";

const METHOD = "transactions.groupMarker";
const CALL_TIMEOUT_MS = 5_000;
/** Far longer than a confirmation is under way, or a coordinator goes on once it has been replaced. */
const REMEMBERED_MS = 10 * 60 * 1000;

/** A consumer group's part in transactions: its coordinator takes a marker as a partition's leader does. */
export class GroupMarkers {
  /** By producer id and group id, the highest number among its markers. Each map gathers for `REMEMBERED_MS`. */
  private ended = new Map<string, number>();
  private endedEarlier = new Map<string, number>();
  private turnsAt = 0;

  constructor(
    private readonly broker: Broker,
    private readonly groups: GroupCoordinator,
  ) {
    broker.cluster.serve(METHOD, ({ groupId, marker }: { groupId: string; marker: Marker }) => {
      this.remember(keyOf(marker.producerId, groupId), marker.number);
      return groups.run(groupId, ({ offsets }) => offsets.endTransaction(marker));
    });
  }

  async send(groupId: string, marker: Marker): Promise<void> {
    const { leader } = await this.groups.table.shardOf(groupId);
    await this.broker.cluster.call(leader, METHOD, { groupId, marker }, CALL_TIMEOUT_MS);
  }

  /**
   * Runs `act` with the number that `confirm` gets from the transaction's coordinator, unless its marker has
   * come: offsets after that would stay pending for ever. It can overtake the answer, or be from a successor.
   */
  async whileOpen<Result>(
    groupId: string,
    producerId: number,
    confirm: () => Promise<number>,
    act: (number: number) => Result,
  ): Promise<Result> {
    const number = await confirm();
    if (number <= this.lastEnded(keyOf(producerId, groupId))) throw NOT_OPEN;
    return act(number);
  }

  private lastEnded(key: string): number {
    return this.ended.get(key) ?? this.endedEarlier.get(key) ?? 0;
  }

  private remember(key: string, number: number): void {
    if (performance.now() >= this.turnsAt) {
      this.turnsAt = performance.now() + REMEMBERED_MS;
      this.endedEarlier = this.ended;
      this.ended = new Map();
    }
    this.ended.set(key, Math.max(number, this.lastEnded(key)));
  }
}

const keyOf = (producerId: number, groupId: string): string => `${producerId}:${groupId}`;
