import type { Logger } from "../../common/logger";
import type { StandbyStatus } from "../types";
import type { Ledger, Member } from "./ledger";

interface Sighting {
  readonly member: Member | undefined;
  /** When its beat last changed, or it was first seen: on the monotonic clock, and for people. */
  readonly changedAt: number;
  readonly seenAt: number;
  readonly hasBeaten: boolean;
}

/** What a primary knows of its standbys. */
export class Roster {
  private readonly sightings = new Map<string, Sighting>();

  constructor(
    private readonly ledger: Ledger,
    private readonly logger: Logger,
    private readonly now: () => number,
  ) {}

  async refresh(ids: readonly string[]): Promise<void> {
    const { sightings, logger } = this;
    for (const standby of sightings.keys()) {
      if (ids.includes(standby)) continue;
      sightings.delete(standby);
      logger.info({ standby }, "A standby is no longer registered");
    }
    for (const standby of ids) {
      const member = await this.ledger.member(standby);
      const before = sightings.get(standby);
      if (before && before.member?.beat === member?.beat) continue;
      if (!before) logger.info({ standby, host: member?.host }, "A standby is registered");
      const hasBeaten = before !== undefined && member !== undefined;
      sightings.set(standby, { member, changedAt: performance.now(), seenAt: this.now(), hasBeaten });
    }
  }

  /** It is known to run and to keep up. A registration alone may be one that a dead standby has left. */
  canSucceed(id: string): boolean {
    const sighting = this.sightings.get(id);
    return sighting?.hasBeaten === true && this.isAlive(sighting) && !sighting.member?.failure;
  }

  status(): StandbyStatus[] {
    return Array.from(this.sightings, ([id, sighting]) => ({
      id,
      host: String(sighting.member?.host ?? ""),
      seenAt: sighting.seenAt,
      isAlive: this.isAlive(sighting),
      manifest: Number(sighting.member?.manifest) || 0,
      missingBytes: Number(sighting.member?.missingBytes) || 0,
      failure: sighting.member?.failure ? String(sighting.member.failure) : undefined,
    }));
  }

  private isAlive({ changedAt }: Sighting): boolean {
    return performance.now() - changedAt < 1.5 * this.ledger.leaseMs;
  }
}
