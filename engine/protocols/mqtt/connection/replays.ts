/**
 * The subscriptions that are owed retained messages, in order. Each is in its session until it has had them all. A
 * connection that ends stores how far it came, and after a crash they begin again:
 *
 *   replay:<filter>   the last topic that was sent, in UTF-8, or empty
 */
import { Fifo } from "../../../common/fifo";
import type { Change } from "../../../topics/internal-table";
import type { Session } from "../sessions/types";

const REPLAY = "replay:";

export interface Replay {
  readonly filter: string;
  /** The last topic that was sent. */
  after: string | undefined;
}

export function inheritedReplays(values: ReadonlyMap<string, Buffer>): Replay[] {
  const replays: Replay[] = [];
  for (const [key, value] of values) {
    if (key.startsWith(REPLAY))
      replays.push({
        filter: key.slice(REPLAY.length),
        after: value.toString() || undefined,
      });
  }
  return replays;
}

export class Replays {
  private readonly owed = new Fifo<Replay>();

  /** With no `store`, the session ends with its connection. */
  constructor(private readonly store: Pick<Session, "write"> | undefined) {}

  get count(): number {
    return this.owed.length;
  }

  get first(): Replay | undefined {
    return this.owed.at(0);
  }

  /** Before their SUBACK, since a client whose session is present does not subscribe again. */
  async promise(filters: readonly string[]): Promise<void> {
    if (filters.length > 0)
      await this.store?.write(filters.map((filter) => [REPLAY + filter, Buffer.alloc(0)]));
  }

  add(replay: Replay): void {
    this.owed.push(replay);
  }

  finishFirst(): void {
    const replay = this.owed.shift();
    if (replay) this.write([[REPLAY + replay.filter, null]]);
  }

  /** The session's close follows this write. */
  bequeath(): void {
    const changes: Change[] = [];
    for (let replay = this.owed.shift(); replay; replay = this.owed.shift())
      changes.push([REPLAY + replay.filter, Buffer.from(replay.after ?? "")]);
    if (changes.length > 0) this.write(changes);
  }

  /** It fails only where the session is no longer this connection's, or cannot be reached. */
  private write(changes: readonly Change[]): void {
    this.store?.write(changes).catch(() => {});
  }
}
